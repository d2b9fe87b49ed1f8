package broker

import "github.com/wompmq/womp/internal/container"

// Work that a step's quantum has no room for is postponed. Only Tick does postponed work, in
// turns, so a step that brings a client's request has its whole quantum for that request.

// postponedWork is the work that waits for a later step.
type postponedWork struct {
	turns container.FIFO[postponement]
	keys  map[any]struct{} // of the postponements in turns, and of those that wait for a locked queue

	tasks        int     // that have not ended
	awaitingSync []*task // have written their share, and wait for the log
	expiring     bool    // a task is running the timers of the wall clock
}

// A postponement is one turn of postponed work. Its key is the queue, consumer or other thing that it works on.
type postponement struct {
	key  any
	work func()
}

// postpone has work done in a later step, unless work with the same key is waiting already.
func (b *Broker) postpone(key any, work func()) {
	if added := b.postponed.addKey(key); added {
		b.postponed.turns.Push(postponement{key, work})
	}
}

func (b *Broker) isPostponed(key any) bool {
	_, waiting := b.postponed.keys[key]
	return waiting
}

func (p *postponedWork) addKey(key any) (added bool) {
	if _, waiting := p.keys[key]; waiting {
		return false
	}
	if p.keys == nil {
		p.keys = map[any]struct{}{}
	}
	p.keys[key] = struct{}{}
	return true
}

// doPostponed gives turns to the postponed work until the meter is exhausted.
func (b *Broker) doPostponed() {
	p := &b.postponed
	for p.turns.Len() > 0 && !b.meter.Exhausted() {
		turn, _ := p.turns.Pop()
		delete(p.keys, turn.key)
		b.meter.Charge(1)
		turn.work()
	}
	if len(p.keys) == 0 {
		p.turns, p.keys = container.FIFO[postponement]{}, nil
	}
}

// Busy reports whether work that has begun is still to be finished by Tick.
func (b *Broker) Busy() bool { return b.postponed.tasks > 0 || b.postponed.turns.Len() > 0 }
