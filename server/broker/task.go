package broker

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// maxTaskBytes is how many bytes of records a task writes before it waits for their sync. Other
// clients' records are synced behind the task's, so this bounds how much longer their syncs take.
const maxTaskBytes = 512 << 10

// A task is work that may need many steps, written as an ordinary loop that calls pause.
//
// It is a coroutine: it runs only within a step, and never beside other code of the broker. Any state
// may have changed when pause returns, so a task keeps no *backlog.Entry and no place in a list across a
// pause. Starting a task costs about as much as a PUT does.
type task struct {
	broker *Broker
	next   func() (struct{}, bool)
	yield  func(struct{}) bool

	turns        int    // that it has begun
	earlierBytes int    // of the records of its earlier turns
	batchBytes   int    // the size of the step's batch when its turn began
	syncedBytes  int    // of the records that it has waited for
	sequence     uint64 // that it waits for, while it is in awaitingSync
	onEnd        []postponement

	locked []*queue
	wanted container.FIFO[*queue] // those of the locked queues that somebody has begun to wait for
}

// startTask runs work at once, and after each of its pauses in a later step.
func (b *Broker) startTask(work func(*task)) {
	t := &task{broker: b}
	t.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		defer keepPanicStack()
		t.yield = yield
		work(t)
		t.unlockAll()
		for _, p := range t.onEnd {
			b.postponed.turns.Push(p)
		}
		b.postponed.tasks--
	})
	b.postponed.tasks++
	t.takeTurn()
}

// keepPanicStack adds a task's stack to its panic, because iter.Pull passes on only the value.
func keepPanicStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
	}
}

// awaitTask runs work as a task, after which the request goes on in the function then, unless its connection has closed. The
// connection's later requests wait. Neither function may use the protocol.Request after a pause, because the driver reuses that.
func (req *request) awaitTask(work func(*task), then func() *protocol.Error) {
	c := req.conn
	c.suspended = true
	c.broker.startTask(func(t *task) {
		work(t)
		t.unlockAll()
		if c.closed {
			return
		}
		c.resume()
		if err := then(); err != nil {
			req.refuse(err)
		}
	})
}

// confirmAfterTask is awaitTask for a request whose answer is an OK that waits for the task's records.
func (req *request) confirmAfterTask(work func(*task) *protocol.Error) {
	var err *protocol.Error
	var wrote bool
	req.awaitTask(func(t *task) {
		err = work(t)
		wrote = t.bytes() > 0
	}, func() *protocol.Error {
		if wrote {
			req.awaitRecords()
		}
		if err == nil {
			req.ok()
		}
		return err
	})
}

func (t *task) takeTurn() {
	t.turns++
	t.batchBytes = t.broker.journal.Batch.Len()
	t.next()
	t.earlierBytes = t.bytes()
}

// bytes returns the size of the records that the task has written.
func (t *task) bytes() int { return t.earlierBytes + t.broker.journal.Batch.Len() - t.batchBytes }

// pause goes on in a later step if the meter is exhausted.
func (t *task) pause() {
	if t.broker.meter.Exhausted() {
		t.endTurn()
	}
}

// spend is pause before work that does not charge the meter itself.
func (t *task) spend(units int) {
	t.pause()
	t.broker.meter.Charge(units)
}

// endTurn goes on in a later step.
func (t *task) endTurn() {
	if t.bytes()-t.syncedBytes > maxTaskBytes {
		t.awaitSync(t.broker.journal.Barrier())
		return
	}
	t.broker.postpone(t, t.takeTurn)
	t.yield(struct{}{})
}

// awaitSync goes on in a later step, once the log has committed that sequence or the broker is stopping.
func (t *task) awaitSync(sequence uint64) {
	b := t.broker
	t.syncedBytes, t.sequence = t.bytes(), sequence
	b.postponed.awaitingSync = append(b.postponed.awaitingSync, t)
	b.resumeSyncedTasks()
	t.yield(struct{}{})
}

// resumeSyncedTasks gives their turns back to the tasks whose records are synced. A stopping broker lets no task wait.
func (b *Broker) resumeSyncedTasks() {
	b.postponed.awaitingSync = slices.DeleteFunc(b.postponed.awaitingSync, func(t *task) bool {
		synced := t.sequence <= b.journal.Committed() || b.stopping
		if synced {
			b.postpone(t, t.takeTurn)
		}
		return synced
	})
}

// awaitEnd goes on once another task has ended.
func (t *task) awaitEnd(other *task) {
	t.broker.postponed.addKey(t)
	other.onEnd = append(other.onEnd, postponement{t, t.takeTurn})
	t.yield(struct{}{})
}

// finishTasks does all postponed work in this step, whatever the quantum.
func (b *Broker) finishTasks() {
	for b.resumeSyncedTasks(); b.postponed.turns.Len() > 0; b.resumeSyncedTasks() {
		b.meter.Start()
		b.doPostponed()
	}
}
