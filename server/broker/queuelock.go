package broker

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// A task locks a queue while it makes a change that must seem to happen at once, such as requeueing many deliveries
// in their order. A locked queue takes new messages, but whoever would read it or take from it waits.

// A queueLock is the tasks that have locked a queue, and the work that waits for them all.
type queueLock struct {
	tasks   []*task
	waiting []postponement
}

// lock locks a queue until unlock, or until the task ends.
func (t *task) lock(q *queue) {
	if q.lock == nil {
		q.lock = &queueLock{}
	}
	if slices.Contains(q.lock.tasks, t) {
		return
	}
	q.lock.tasks, t.locked = append(q.lock.tasks, t), append(t.locked, q)
	if len(q.lock.waiting) > 0 {
		t.wanted.Push(q)
	}
}

// unlock does nothing to a queue that the task has not locked.
func (t *task) unlock(q *queue) {
	if q.lock == nil {
		return
	}
	q.lock.tasks = container.Without(q.lock.tasks, t)
	if len(q.lock.tasks) == 0 {
		for _, p := range q.lock.waiting {
			t.broker.postponed.turns.Push(p)
		}
		q.lock = nil
	}
}

func (t *task) unlockAll() {
	for _, q := range t.locked {
		t.pause()
		t.broker.meter.Charge(1)
		t.unlock(q)
	}
	t.locked = nil
}

// postponeUntilUnlocked is postpone for work that must also wait until q is not locked.
func (q *queue) postponeUntilUnlocked(key any, work func()) {
	if q.lock == nil {
		q.broker.postpone(key, work)
		return
	}
	if added := q.broker.postponed.addKey(key); !added {
		return
	}
	if len(q.lock.waiting) == 0 {
		for _, t := range q.lock.tasks {
			t.wanted.Push(q)
		}
	}
	q.lock.waiting = append(q.lock.waiting, postponement{key, work})
}

// awaitUnlocked goes on once q is not locked. The task itself must hold no lock.
func (t *task) awaitUnlocked(q *queue) {
	for q.lock != nil {
		q.postponeUntilUnlocked(t, t.takeTurn)
		t.yield(struct{}{})
	}
}

// whenUnlocked goes on with a request that reads the queues which it names, once none of those is locked.
func (req *request) whenUnlocked(r *protocol.Request, then func(*request, *protocol.Request) *protocol.Error) *protocol.Error {
	b := req.conn.broker
	named, _ := dest.ParseNames(nil, r.Destination, &b.config.Limits.Limits) // the command itself refuses a bad name
	for _, d := range named {
		if q := b.findQueue(d); q != nil && q.lock != nil {
			r := cloneRequest(r)
			req.awaitTask(func(t *task) { t.awaitUnlocked(q) }, func() *protocol.Error { return req.whenUnlocked(r, then) })
			return nil
		}
	}
	return then(req, r)
}
