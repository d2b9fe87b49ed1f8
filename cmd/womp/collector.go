package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector bounds the garbage that a server holds at half of --memory, or if
// that is more, at a quarter of what a collection must scan, or a twentieth of the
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
		debug.SetGCPercent(int(max(100*max(garbageBytes, scanned/4)/max(live, leastHeapBytes), leastPercent)))
		runtime.AddCleanup(new(*byte), adjust, struct{}{}) // runs after the next collection
	}
	adjust(struct{}{})
}
