package broker

import (
	"slices"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/quantum"
)

const (
	// Past maxOutboxBytes a connection is given no deliveries, and its requests wait: see mayRun.
	maxOutboxBytes = 1 << 20
	maxWriteBytes  = 256 << 10
	// outputBytes is about what an output costs beyond its content.
	outputBytes = 256

	// See shouldBatchWrites.
	maxBatchedOutputs = 16
	batchInterval     = 2 * time.Millisecond
	maxBatchDelay     = 10 * time.Millisecond
)

// An Output is a reply or a delivery, in a form that is cheap to make under the
// lock. A Renderer turns it into a protocol.Reply.
type Output struct {
	requiredSequence uint64                  // that the log must commit first
	pendingAcks      *federation.PendingAcks // that other brokers must sync first
	bytes            int
	held             *heldBodies // nil for a small output

	command      protocol.Command
	status       protocol.Status
	classic      bool
	needsAck     bool
	priority     uint8
	handle       uint32
	tag          uint64
	requestID    string
	subscription string
	reply        *protocol.Reply // whatever the other fields cannot say

	messageView // for the reply to a PUT, only the message's number and timestamp
	delivery    deliveryRef
	sentFrom    *queue // the entry is removed from this queue once the output is written
}

// A Write is a connection's next outputs. No more follow until Written is called.
type Write struct {
	Conn    *Conn
	Outputs []Output
}

// An outbox holds a connection's outputs, in order, until the log has committed what
// each depends on. This one gate is why nothing is confirmed or delivered before its sync.
type outbox struct {
	outputs        container.FIFO[Output]
	bytes          int
	writing        []Output // that the driver has
	wroteAt        int64
	staging        staging
	full           bool // see congested
	lateReplyBytes int  // of the outputs, other than deliveries, that have come since the outbox became full

	writable     bool                     // the connection is on the work list
	awaitingSync bool                     // the connection is in connTable.awaitingSync
	blocked      container.List[consumer] // wait for room here
}

// congested changes only as outputs enter and leave the outbox, so whatever it holds back is woken by a write.
func (c *Conn) congested() bool { return c.outbox.full }

func (c *Conn) send(o *Output) {
	if c.closed {
		return
	}
	box := &c.outbox
	o.bytes += outputBytes + len(o.content) + len(o.requestID)
	box.bytes += o.bytes
	if box.full && o.command != protocol.Deliver {
		box.lateReplyBytes += o.bytes
	}
	box.full = box.full || box.bytes >= c.outboxLimit()
	c.holdOutput(o)
	if cap(box.outputs.Items()) == 0 {
		box.outputs = container.NewFIFO(c.broker.buffers.outputs.take())
	}
	box.outputs.Push(*o)
	if !box.awaitingSync || o.command != protocol.Deliver {
		c.markWritable()
	}
}

// markWritable notes that a connection may have something to write, or be ready to close.
func (c *Conn) markWritable() {
	if !c.outbox.writable {
		c.outbox.writable = true
		c.broker.work.writable.Push(c)
	}
}

// flushAwaitingSync follows a commit.
func (b *Broker) flushAwaitingSync() {
	conns := &b.conns
	conns.awaitingSync = slices.DeleteFunc(conns.awaitingSync, func(c *Conn) bool {
		c.outbox.awaitingSync = b.shouldBatchWrites(&c.outbox)
		if !c.outbox.awaitingSync {
			c.markWritable()
		} else if !conns.batchTimer.IsSet() {
			b.steady.After(maxBatchDelay, &conns.batchTimer)
		}
		return !c.outbox.awaitingSync
	})
}

// shouldBatchWrites reports whether a few deliveries should wait for those of the next sync.
// Where syncs follow each other quickly, a write for each costs more than the sync does. A
// consumer then gets one write in each batchInterval.
func (b *Broker) shouldBatchWrites(box *outbox) bool {
	return b.steady.Now()-box.wroteAt < batchInterval.Milliseconds() && b.journal.Syncing() && box.outputs.Len() < maxBatchedOutputs &&
		!slices.ContainsFunc(box.outputs.Items(), func(o Output) bool { return o.command != protocol.Deliver })
}

// startWrite hands the driver the outputs that may be written now, or closes a connection that is finished.
func (b *Broker) startWrite(c *Conn) {
	box := &c.outbox
	box.writable = false
	if c.closed || box.writing != nil {
		return
	}
	if b.meter.Exhausted() {
		b.postponeConn(c)
		return
	}
	if c.outputLost && c.finishing && c.idle() {
		b.Close(c) // nobody waits for the remaining outputs
		return
	}
	wasCongested := c.congested()
	waiting := box.outputs.Len()
	box.writing = b.takeOutputs(c)
	box.full = box.bytes >= c.outboxLimit()
	if !box.full {
		box.lateReplyBytes = 0
	}
	c.chargeOutputs()
	b.startStagedJobs(c)
	if left := box.outputs.Len(); box.writing == nil && left > 0 && (left < waiting || b.meter.Exhausted()) {
		b.postponeConn(c)
	}
	if wasCongested && !c.congested() {
		for blocked := box.blocked.Front(); blocked != nil; blocked = box.blocked.Front() {
			blocked.inBlocked.Remove()
			blocked.markCredited()
		}
		b.work.runnable.Push(c)
	}
	switch {
	case box.writing != nil:
		b.effects.Writes = append(b.effects.Writes, Write{c, box.writing})
		box.wroteAt = b.steady.Now()
		if c.finishing {
			b.steady.After(c.closeTimeout(), &c.linger)
		}
	case c.finishing && box.outputs.Len() == 0 && c.idle():
		b.Close(c)
	}
}

// outputsPerWrite divides part of the quantum evenly among the connections that the step's first write finds writable.
// A topic's subscribers then get the same messages in the same round of writes, which encodes each message once.
// The part is small enough for the step that follows a round, which charges three units for each output: it ends one
// delivery, hands the next over, and dispatches a third.
func (b *Broker) outputsPerWrite() int {
	const fewest, unitsPerOutput = 16, 3
	if b.work.outputsPerWrite == 0 {
		b.work.outputsPerWrite = max(int(quantum.Dispatch)*b.meter.Share()/unitsPerOutput/(1+b.work.writable.Len()), fewest)
	}
	return b.work.outputsPerWrite
}

// takeOutputs removes the first outputs that wait for nothing, and returns those that are still worth writing.
func (b *Broker) takeOutputs(c *Conn) (taken []Output) {
	box, pool := &c.outbox, &b.buffers.outputs
	outputs := box.outputs.Items()
	bytes, n, kept := 0, 0, 0
	outputs = outputs[:min(len(outputs), b.outputsPerWrite())]
	for ; n < len(outputs) && bytes < maxWriteBytes && !b.meter.Exhausted(); n++ {
		o := &outputs[n]
		if o.needsAck || o.command != protocol.Deliver { // the others change their entry's state, which is charged
			b.meter.Charge(1)
		}
		ready := b.resolveDependencies(c, o)
		if !ready {
			break
		}
		box.bytes -= o.bytes
		worthWriting := b.handOver(c, o)
		if !worthWriting {
			c.dropOutput(o)
			continue
		}
		bytes += o.bytes
		if kept < n {
			outputs[kept] = *o
		}
		kept++
	}
	if kept > 0 && kept == box.outputs.Len() {
		return box.outputs.Drain() // all of them, as is usual
	}
	if kept > 0 {
		taken = append(pool.take(), outputs[:kept]...)
	}
	box.outputs.Skip(n)
	if box.outputs.Len() == 0 {
		pool.put(box.outputs.Drain())
	}
	return taken
}

// resolveDependencies reports whether all that an output depends on has ended. If some of that failed, it turns
// the output into an error. If the output still needs a sync, it lists the connection as awaiting that.
func (b *Broker) resolveDependencies(c *Conn, o *Output) bool {
	if o.requiredSequence > b.journal.Committed() {
		if b.failure == nil {
			if !c.outbox.awaitingSync {
				c.outbox.awaitingSync = true
				b.conns.awaitingSync = append(b.conns.awaitingSync, c)
			}
			return false
		}
		o.failUnsynced(b.failure)
	}
	if o.pendingAcks == nil {
		return true
	}
	done, err := o.pendingAcks.Result()
	if err != nil {
		o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: err}
	}
	return done
}

// failUnsynced changes an output that depends on records which may never be committed. A reply becomes an error, and a delivery is dropped.
func (o *Output) failUnsynced(why *protocol.Error) {
	o.requiredSequence, o.delivery = 0, deliveryRef{}
	if o.command != protocol.Deliver {
		o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: why}
		o.messageView, o.needsAck, o.sentFrom = messageView{}, false, nil
	}
}

// handOver reports whether an output is still worth writing. A subscription's delivery is
// not if its message has been requeued or has expired meanwhile, or if its client has hung up.
func (b *Broker) handOver(c *Conn, o *Output) bool {
	d := o.delivery.resolve()
	if c.outputLost && (d != nil || o.sentFrom != nil) {
		b.requeueUnwritten(o, d)
		return false
	}
	if o.command == protocol.Deliver {
		if d == nil {
			return false
		}
		// A transfer must leave no gap in its tickets, so the target lets the message expire.
		if c.finishing || o.expires != 0 && o.expires <= b.wall.Now() && !d.consumer.transfers {
			b.requeueDelivery(d, backlog.Outcome{Unseen: true})
			return false
		}
	}
	if d != nil {
		d.written = true
		if !o.needsAck {
			b.markSent(o, d)
		}
	}
	return true
}

// requeueUnwritten requeues the message of an output that will not be written. The delivery d is nil if markSent has ended it.
func (b *Broker) requeueUnwritten(o *Output, d *delivery) {
	if d != nil {
		b.requeueDelivery(d, backlog.Outcome{Unseen: true})
	} else if q, e := o.sentEntry(); e != nil {
		b.requeueUnseen(q, e)
	}
}

// requeueUnseen takes back an automatically acknowledged delivery that never left the outbox, and does not count it.
func (b *Broker) requeueUnseen(q *queue, e *backlog.Entry) {
	e.Deliveries--
	b.requeue(q, e, backlog.Outcome{})
}

// Written ends a Write. If it failed, the connection closes, unless LoseOutput has been called.
func (b *Broker) Written(c *Conn, ok bool) {
	if c.broker != b {
		return // the write outlasted a change of leader
	}
	outputs := c.outbox.writing
	c.outbox.writing, c.outbox.staging.largeRead = nil, false
	for i := range outputs {
		c.dropOutput(&outputs[i])
		switch q, e := outputs[i].sentEntry(); {
		case e == nil:
		case ok:
			b.removeAcknowledged(c, q, e, false)
		default:
			b.requeue(q, e, backlog.Outcome{})
		}
	}
	c.chargeOutputs()
	clear(outputs)
	b.buffers.outputs.put(outputs)
	if ok || c.outputLost {
		c.markWritable()
	} else {
		b.Close(c)
	}
}

func (o *Output) sentEntry() (*queue, *backlog.Entry) {
	if o.sentFrom == nil {
		return nil, nil
	}
	return o.sentFrom, o.sentFrom.messages.Find(backlog.Ref{ID: o.id, Priority: o.priority})
}

// An outputPool holds the buffers that busy connections take, so that idle connections hold none.
type outputPool [][]Output

const maxPooledOutputs = 64

func (p *outputPool) take() []Output {
	n := len(*p)
	if n == 0 {
		return make([]Output, 0, 4)
	}
	buffer := (*p)[n-1]
	(*p)[n-1], *p = nil, (*p)[:n-1]
	return buffer
}

func (p *outputPool) put(buffer []Output) {
	if cap(buffer) > 0 && len(*p) < maxPooledOutputs {
		*p = append(*p, buffer[:0])
	}
}
