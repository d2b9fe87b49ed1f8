package broker

import (
	"container/heap"
	"math"
	"time"
)

// timersPerTick keeps a mass expiry from holding the lock for long.
const timersPerTick = 256

type timer struct {
	at    int64
	order uint64 // timers that are due together fire in the order they were set
	place int    // in the heap, from 1; 0 when not set
	fire  func()
}

func (t *timer) isSet() bool { return t.place != 0 }

// timers is a heap of the timers on one clock.
type timers struct {
	heap  []*timer
	order uint64
}

func (ts *timers) set(t *timer, at int64) {
	ts.order++
	t.at, t.order = at, ts.order
	if t.isSet() {
		heap.Fix(ts, t.place-1)
	} else {
		heap.Push(ts, t)
	}
}

func (ts *timers) stop(t *timer) {
	if t.isSet() {
		heap.Remove(ts, t.place-1)
	}
}

func (ts *timers) run(now int64) {
	for n := 0; n < timersPerTick && ts.until(now) == 0; n++ {
		heap.Pop(ts).(*timer).fire()
	}
}

// until is the time left to the first timer.
func (ts *timers) until(now int64) int64 {
	if len(ts.heap) == 0 {
		return math.MaxInt64
	}
	return max(ts.heap[0].at-now, 0)
}

func (ts *timers) Len() int { return len(ts.heap) }

func (ts *timers) Less(i, j int) bool {
	a, b := ts.heap[i], ts.heap[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (ts *timers) Swap(i, j int) {
	ts.heap[i], ts.heap[j] = ts.heap[j], ts.heap[i]
	ts.heap[i].place, ts.heap[j].place = i+1, j+1
}

func (ts *timers) Push(t any) {
	ts.heap = append(ts.heap, t.(*timer))
	t.(*timer).place = len(ts.heap)
}

func (ts *timers) Pop() any {
	last := len(ts.heap) - 1
	t := ts.heap[last]
	ts.heap[last], ts.heap, t.place = nil, ts.heap[:last], 0
	return t
}

// after sets a timer on the steady clock. The extra millisecond is the part of
// the present one that has passed: a wait is never cut short.
func (b *Broker) after(d time.Duration, t *timer) {
	b.steady.set(t, b.now.Steady+d.Milliseconds()+1)
}
