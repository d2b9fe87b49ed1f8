package broker

import "iter"

// These helpers take a loop over many queues, consumers or connections through bounded steps.

// itemsAtOnce is how many items a loop does even if the meter is exhausted, so that the usual few take one step.
const itemsAtOnce = 4

// paced charges that many units for each item, and pauses between the items. An item is therefore as
// current as the sequence makes it, which must be one that may change meanwhile. With no task, paced does nothing.
func paced[T any](t *task, units int, items iter.Seq[T]) iter.Seq[T] {
	if t == nil {
		return items
	}
	return func(yield func(T) bool) {
		n := 0
		for item := range items {
			t.broker.meter.Charge(units)
			if !yield(item) {
				return
			}
			n++
			if n > itemsAtOnce {
				t.pause()
			}
		}
	}
}

// repeatInSteps calls next for as long as remaining reports that there is more. What does not fit
// in this step is left to a task, which keeps a queue locked meanwhile unless that is nil.
func (b *Broker) repeatInSteps(locked *queue, remaining func() bool, next func()) {
	for n := 0; remaining() && (n < itemsAtOnce || !b.meter.Exhausted()); n++ {
		b.meter.Charge(1)
		next()
	}
	if !remaining() {
		return
	}
	b.startTask(func(t *task) {
		if locked != nil {
			t.lock(locked)
		}
		for t.pause(); remaining(); t.pause() {
			b.meter.Charge(1)
			next()
		}
	})
}

// startForDriver starts a task whose end the driver waits for. A stopping broker may have
// no further step, so that broker does the work at once, and passes it no task.
func (b *Broker) startForDriver(work func(*task)) {
	if b.stopping {
		work(nil)
	} else {
		b.startTask(work)
	}
}

// startSearch starts a task that may find messages for a consumer. The consumer's GETs are not answered with EMPTY meanwhile.
func (b *Broker) startSearch(c *consumer, work func(*task)) {
	c.postponed++
	b.startTask(func(t *task) {
		work(t)
		c.postponed--
		b.work.retries.Push(c)
	})
}
