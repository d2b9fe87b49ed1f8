package broker

import (
	"strconv"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/quantum"
	"github.com/wompmq/womp/server/internal/record"
)

// entriesPerStep is as many entries as fit in a share of the quantum, whatever is done to each.
const entriesPerStep = 256

// Effects is the work that a step leaves for its driver, outside the lock.
type Effects struct {
	Writes  []Write
	Jobs    []*Job
	Resumed []*Conn // may be read from again
	Closed  []*Conn
}

// Reset empties e and keeps its capacity.
func (e *Effects) Reset() {
	clear(e.Writes)
	clear(e.Jobs)
	clear(e.Resumed)
	clear(e.Closed)
	e.Writes, e.Jobs, e.Resumed, e.Closed = e.Writes[:0], e.Jobs[:0], e.Resumed[:0], e.Closed[:0]
}

// workLists is the work that a step finishes before it ends. Code that makes work only
// notes it here, so no function is re-entered, and a run of requests shares one dispatch.
type workLists struct {
	dispatch dispatchLists
	retries  container.FIFO[*consumer] // have a GET whose message went before it could be sent
	runnable container.FIFO[*Conn]     // can go on with their requests
	writable container.FIFO[*Conn]     // may have outputs to write, or be ready to close
	staged   container.FIFO[*consumer] // have staged deliveries and no job

	outputsPerWrite int // 0 until the step's first write
}

func (b *Broker) setTime(now Time) {
	b.wall.SetNow(now.Wall)
	b.steady.SetNow(now.Steady)
}

// Begin starts a step.
func (b *Broker) Begin(now Time) {
	b.setTime(now)
	b.meter.Start()
	b.work.outputsPerWrite = 0
	if advanced := b.journal.Begin(b.ids.Next()); advanced {
		b.flushAwaitingSync()
		b.resumeSyncedTasks()
	}
	b.endThrottle()
}

// End finishes a step, and swaps its effects into e, which must be empty.
func (b *Broker) End(e *Effects) {
	b.meter.Enter(quantum.Dispatch)
	for !b.meter.Exhausted() && b.doNextWork() {
	}
	// What is left of the dispatch and the requests is postponed, but the outboxes have a share of their own.
	b.meter.Enter(quantum.Output)
	for b.postponeRequestsAndDispatch(); b.doNextOutput(); b.postponeRequestsAndDispatch() {
	}
	// These records depend on everything above, and must be in the step's batch.
	b.producers.Save()
	if ceiling, raised := b.ids.RaiseCeiling(); raised {
		b.journal.Batch.Set(record.KeyIDCeiling, strconv.FormatUint(ceiling, 10))
		b.journal.RequestSync()
	}
	b.journal.End()
	*e, b.effects = b.effects, *e
}

// doNextWork does one piece of the step's work, and reports whether there was any. Any piece
// may make work of any kind, so each call starts again from the top. The order is this:
//
//  1. Dispatch, so that whatever follows finds no message waiting beside a consumer that could take it.
//  2. GETs that lost their message, before later requests on their connections can take another.
//  3. Requests that had to wait. They add to the step's records, frames and outputs.
//  4. Links, which can now send one frame for all that the step's requests did.
//  5. Outboxes, which are now as full as they will get, so that each connection needs one write.
//  6. Jobs for staged deliveries. They come last so that one job takes as many as it can,
//     including those that the room made in step 5 allowed.
func (b *Broker) doNextWork() bool {
	b.dispatchAll()
	if b.meter.Exhausted() {
		return false
	}
	if c, ok := b.work.retries.Pop(); ok {
		b.serveGets(c)
		return true
	}
	if c, ok := b.work.runnable.Pop(); ok {
		b.runWaiting(c)
		return true
	}
	return b.doNextOutput()
}

// doNextOutput is the last three parts of doNextWork.
func (b *Broker) doNextOutput() bool {
	if b.links.FlushOne() {
		return true
	}
	if c, ok := b.work.writable.Pop(); ok {
		b.startWrite(c)
		return true
	}
	if c, ok := b.work.staged.Pop(); ok {
		b.queueStagedJob(c)
		return true
	}
	return false
}

// postponeRequestsAndDispatch empties the work lists of the first three parts of doNextWork.
func (b *Broker) postponeRequestsAndDispatch() {
	b.postponeDispatchLists()
	for c, ok := b.work.retries.Pop(); ok; c, ok = b.work.retries.Pop() {
		b.postponeConsumer(c)
	}
	for c, ok := b.work.runnable.Pop(); ok; c, ok = b.work.runnable.Pop() {
		b.postponeConn(c)
	}
}

// postponeConn has a later step go on with a connection's requests and outputs.
func (b *Broker) postponeConn(c *Conn) {
	b.postpone(c, func() {
		b.runWaiting(c)
		b.startWrite(c)
	})
}

// Tick does a share of what has come due, and of what earlier steps have postponed.
func (b *Broker) Tick() {
	b.meter.ShortenInput()
	b.buffers.forgetMessages()
	for b.steady.UntilNext() == 0 && !b.meter.Exhausted() {
		b.meter.Charge(1)
		b.steady.RunDue(1)
	}
	if b.wall.UntilNext() == 0 && !b.postponed.expiring {
		b.startTask(b.runWallTimers)
	}
	b.doPostponed()
}

// runWallTimers is a task, because a mass expiry writes many records.
func (b *Broker) runWallTimers(t *task) {
	b.postponed.expiring = true
	for t.pause(); b.wall.UntilNext() == 0; t.pause() {
		b.meter.Charge(1)
		b.wall.RunDue(1)
	}
	b.postponed.expiring = false
}

// Deadline is the Steady time at which Tick next has work, if nothing else happens first.
func (b *Broker) Deadline() int64 {
	const longest = 1000 // so that a change of the wall clock is noticed
	wait := min(b.steady.UntilNext(), longest)
	switch {
	case b.postponed.turns.Len() > 0:
		wait = 0
	case !b.postponed.expiring:
		wait = min(wait, b.wall.UntilNext())
	}
	return b.steady.Now() + wait
}
