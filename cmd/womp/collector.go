package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector bounds the garbage that a server holds at half of --memory, or if
// that is more, at what a collection must scan, or a twentieth of the
// live heap. Go's default lets garbage equal the live heap: a small heap is then
// collected too often, and a large backlog, which holds no pointers and is cheap to
// collect, takes twice its size. A fixed memory limit would make a backlog past it
// thrash. Without this pacing, the benchmark W3 is about 15% slower. GOGC overrides this.
func paceCollector(memoryBytes int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const leastHeapBytes, leastPercent = 4 << 20, 5 // the runtime scales the first by the percentage too
	garbageBytes := min(max(memoryBytes/2, leastHeapBytes), 256<<20)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(samples)
		live, scanned := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
		debug.SetGCPercent(int(max(100*max(garbageBytes, scanned)/max(live, leastHeapBytes), leastPercent)))
		runtime.AddCleanup(new(*byte), adjust, struct{}{}) // runs after the next collection
	}
	adjust(struct{}{})
}

// returnMemory calls free when a load of large messages has passed, until ctx ends. A server that has gone
// quiet allocates too little to start a collection, and would keep the load's memory for minutes.
// takePeak returns the most that was in transit since it was last called.
func returnMemory(ctx context.Context, takePeak func() int64, free func()) {
	const interval, worthBytes = 2 * time.Second, 8 << 20
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var highest int64
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		peak := takePeak()
		highest = max(highest, peak)
		if highest-peak >= worthBytes && peak <= highest/2 {
			free()
			highest = peak
		}
	}
}

// freeMemory collects twice, because a sync.Pool keeps its buffers through one collection.
func freeMemory() {
	runtime.GC()
	debug.FreeOSMemory()
}
