package container

import (
	"container/heap"
	"math"
	"time"
)

// A Timer calls Fire when the Timers that it is set on reach its time.
type Timer struct {
	Fire func()

	at       int64
	order    uint64 // timers that are due together fire in the order in which they were set
	position int    // in the heap, from 1; 0 when the timer is not set
}

// IsSet reports whether the timer is waiting to fire.
func (t *Timer) IsSet() bool { return t.position != 0 }

// At returns the time for which the timer was last set.
func (t *Timer) At() int64 { return t.at }

// Timers is a clock in milliseconds and the timers on it. The clock moves only
// when it is set, and timers fire only in RunDue.
type Timers struct {
	now   int64
	heap  timerHeap
	order uint64
}

// Now returns the time that SetNow last set.
func (ts *Timers) Now() int64 { return ts.now }

// SetNow moves the clock, in either direction.
func (ts *Timers) SetNow(now int64) { ts.now = now }

// Set sets or moves a timer.
func (ts *Timers) Set(t *Timer, at int64) {
	ts.order++
	t.at, t.order = at, ts.order
	if t.IsSet() {
		heap.Fix(&ts.heap, t.position-1)
	} else {
		heap.Push(&ts.heap, t)
	}
}

// After sets a timer for d from now. It adds a millisecond for the part of the
// present millisecond that has passed, so a wait of whole milliseconds is never cut short.
func (ts *Timers) After(d time.Duration, t *Timer) { ts.Set(t, ts.now+d.Milliseconds()+1) }

// Stop unsets a timer, if it is set.
func (ts *Timers) Stop(t *Timer) {
	if t.IsSet() {
		heap.Remove(&ts.heap, t.position-1)
	}
}

// RunDue fires at most limit timers that are due.
func (ts *Timers) RunDue(limit int) {
	for n := 0; n < limit && ts.UntilNext() == 0; n++ {
		heap.Pop(&ts.heap).(*Timer).Fire()
	}
}

// UntilNext returns the time left until the first timer is due.
func (ts *Timers) UntilNext() int64 {
	if len(ts.heap) == 0 {
		return math.MaxInt64
	}
	return max(ts.heap[0].at-ts.now, 0)
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *timerHeap) Push(t any) {
	*h = append(*h, t.(*Timer))
	t.(*Timer).position = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.position = nil, 0
	*h = Shrink((*h)[:last])
	return t
}
