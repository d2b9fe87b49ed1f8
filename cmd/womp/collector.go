package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector bounds the garbage that a server holds at half of --memory, or a
// fifth of the live heap if that is more. Go's default lets garbage equal the
// live heap: a small heap is then collected too often, and a large backlog takes
// twice its size. A fixed memory limit would make a backlog past it thrash.
// GOGC overrides this.
func paceCollector(memoryBytes int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const leastHeapBytes, leastPercent = 4 << 20, 20 // the runtime scales the first by the percentage too
	garbageBytes := min(max(memoryBytes/2, leastHeapBytes), 256<<20)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(live)
		debug.SetGCPercent(int(max(100*garbageBytes/max(int64(live[0].Value.Uint64()), leastHeapBytes), leastPercent)))
		runtime.AddCleanup(new(*byte), adjust, struct{}{}) // runs after the next collection
	}
	adjust(struct{}{})
}
