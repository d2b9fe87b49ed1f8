package container_test

import (
	"runtime"
	"testing"

	"github.com/wompmq/womp/internal/container"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheMemoryOfABurstComesBack(t *testing.T) {
	const burst, kept = 100_000, 10
	var (
		m       container.Map[int, int]
		set     container.OrderedSet[int]
		fifo    container.FIFO[int]
		slab    container.Slab[int]
		clock   container.Timers
		handles = make([]uint32, burst)
		timers  = make([]container.Timer, burst)
	)
	for _, c := range []struct {
		name        string
		add, remove func(i int)
	}{
		{"Map", func(i int) { m.Set(i, i) }, m.Delete},
		{"OrderedSet", func(i int) { set.Add(i + 1) }, func(i int) { set.Remove(i + 1) }},
		{"FIFO", fifo.Push, func(int) { fifo.Pop() }},
		{"Slab", func(i int) { handles[i] = slab.Add(i) }, func(i int) { slab.Remove(handles[i]) }},
		{"Timers", func(i int) { clock.Set(&timers[i], int64(i)) }, func(i int) { clock.Stop(&timers[i]) }},
	} {
		before := liveBytes()
		for i := range burst {
			c.add(i)
		}
		peak := liveBytes() - before
		for i := range burst - kept {
			c.remove(i)
		}
		if left := liveBytes() - before; left > peak/8 {
			t.Errorf("%s keeps %d of its %d bytes for %d items", c.name, left, peak, kept)
		}
		runtime.KeepAlive(c)
	}
}
