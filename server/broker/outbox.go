package broker

import (
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	// Past maxOutboxBytes a connection is given no deliveries, and its requests wait.
	maxOutboxBytes = 1 << 20
	maxWriteBytes  = 256 << 10
	// outputBytes is about what an output costs beyond its content.
	outputBytes = 256
	// See gathers.
	maxGathered   = 16
	gatherTime    = 2 * time.Millisecond
	maxGatherTime = 10 * time.Millisecond
	// lingerTime is how long a closing connection may leave its last outputs unread.
	lingerTime = time.Minute
)

// An Output is a reply or a delivery, in a form that is cheap to make under the
// lock. A Renderer turns it into the real thing.
type Output struct {
	need  uint64 // the log sequence that must be committed first
	bytes int

	command      protocol.Command
	status       protocol.Status
	classic      bool
	acknowledges bool
	priority     uint8
	handle       uint32
	tag          uint64
	requestID    string
	subscription string
	reply        *protocol.Reply // whatever the other fields cannot say
	errands      *[]*errand      // that must be over first

	likeness // with no content, the id and timestamp that a PUT is told
	delivery deliveryRef
	sentFrom *queue // the entry is settled once this is written
}

// A Write is a connection's next outputs. No more follow until Written is called.
type Write struct {
	Conn    *Conn
	Outputs []Output
}

func (c *Conn) congested() bool { return c.outboxBytes >= c.share(maxOutboxBytes) }

func (b *Broker) send(c *Conn, o *Output) {
	if c.closed {
		return
	}
	o.bytes += outputBytes + len(o.content) + len(o.requestID)
	c.outboxBytes += o.bytes
	if c.outbox.buffer == nil {
		c.outbox.buffer = b.spareOutputs.take()
	}
	c.outbox.push(*o)
	if !c.awaiting || o.command != protocol.Deliver {
		b.flush(c)
	}
}

// flushAwaiting follows a commit.
func (b *Broker) flushAwaiting() {
	b.awaiting = slices.DeleteFunc(b.awaiting, func(c *Conn) bool {
		if c.awaiting = b.gathers(c); !c.awaiting {
			b.flush(c)
		} else if !b.gathering.isSet() {
			b.after(maxGatherTime, &b.gathering)
		}
		return !c.awaiting
	})
}

// gathers reports whether a few pushes should wait for those of the next sync.
// Where syncs follow each other quickly, a write for each costs more than the
// sync does, and so a consumer then gets one write in each gatherTime.
func (b *Broker) gathers(c *Conn) bool {
	return b.now.Steady-c.wroteAt < gatherTime.Milliseconds() && b.journal.syncing() && c.outbox.len() < maxGathered &&
		!slices.ContainsFunc(c.outbox.items(), func(o Output) bool { return o.command != protocol.Deliver })
}

// flush notes that a connection may have something to write, or be ready to close.
func (b *Broker) flush(c *Conn) {
	if !c.flushing {
		c.flushing = true
		b.writable.push(c)
	}
}

// take hands the driver the part of an outbox that the log has committed.
func (b *Broker) take(c *Conn) {
	c.flushing = false
	if c.closed || c.writing != nil {
		return
	}
	outputs, congested := c.outbox.items(), c.congested()
	bytes, n, kept := 0, 0, 0
	for ; n < len(outputs) && bytes < maxWriteBytes; n++ {
		o := &outputs[n]
		if o.need > b.journal.committed && b.failure != nil {
			b.disavow(o)
		}
		if o.need > b.journal.committed {
			if !c.awaiting {
				c.awaiting = true
				b.awaiting = append(b.awaiting, c)
			}
			break
		}
		if o.errands != nil && !o.concludeErrands() {
			break
		}
		c.outboxBytes -= o.bytes
		if b.handOver(c, o) {
			if bytes += o.bytes; kept < n {
				outputs[kept] = *o
			}
			kept++
		}
	}
	if kept > 0 && kept == len(c.outbox.buffer) {
		c.writing, c.outbox.buffer = outputs, nil // all of it, as is usual
	} else {
		if kept > 0 {
			c.writing = append(b.spareOutputs.take(), outputs[:kept]...)
		}
		if c.outbox.drop(n); c.outbox.len() == 0 {
			b.spareOutputs.put(c.outbox.buffer)
			c.outbox.buffer = nil
		}
	}
	if congested && !c.congested() {
		for starved := c.starved.front(); starved != nil; starved = c.starved.front() {
			starved.starving.unlink()
			b.wake(starved)
		}
		b.runnable.push(c)
	}
	switch {
	case c.writing != nil:
		b.effects.Writes, c.wroteAt = append(b.effects.Writes, Write{c, c.writing}), b.now.Steady
		if c.finishing {
			b.after(c.patience(), &c.linger)
		}
	case c.finishing && c.outbox.len() == 0 && c.idle():
		b.Close(c)
	}
}

// disavow changes an output that rests on records which may never be committed.
func (b *Broker) disavow(o *Output) {
	o.need, o.delivery = 0, deliveryRef{}
	if o.command != protocol.Deliver {
		o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: b.failure}
		o.likeness, o.acknowledges, o.sentFrom = likeness{}, false, nil
	}
}

// handOver reports whether an output is still worth writing. A push is not if
// its message has gone back or expired meanwhile, or its client has hung up.
func (b *Broker) handOver(c *Conn, o *Output) bool {
	d := o.delivery.get()
	if o.command == protocol.Deliver {
		if d == nil {
			return false
		}
		// A transfer leaves no gap in its tickets: the target lets it expire.
		if c.finishing || o.expires != 0 && o.expires <= b.now.Wall && d.consumer.pledges == nil {
			b.giveBack(d, outcome{unseen: true})
			return false
		}
	}
	if d != nil {
		if d.written = true; !o.acknowledges {
			b.markSent(o, d)
		}
	}
	return true
}

// Written ends a Write. If it failed, the connection closes.
func (b *Broker) Written(c *Conn, ok bool) {
	if c.broker != b {
		return // the write outlasted a change of leader
	}
	outputs := c.writing
	c.writing = nil
	for i := range outputs {
		if q, e := outputs[i].sentEntry(); e != nil && ok {
			if q.loans != nil {
				b.settleSentLoan(q, e)
			}
			c.countMoved()
			q.totals.settled++
			b.totals.settled++
			b.remove(q, e)
		} else if e != nil {
			b.requeue(q, e, outcome{})
		}
	}
	clear(outputs)
	b.spareOutputs.put(outputs)
	if ok {
		b.flush(c)
	} else {
		b.Close(c)
	}
}

func (o *Output) sentEntry() (*queue, *entry) {
	if o.sentFrom == nil {
		return nil, nil
	}
	return o.sentFrom, o.sentFrom.find(ref{o.id, o.priority})
}

// discardOutbox returns the messages that a closed connection was never sent.
func (b *Broker) discardOutbox(c *Conn) {
	outputs := c.outbox.items()
	for i := range outputs {
		if q, e := outputs[i].sentEntry(); e != nil {
			e.deliveries--
			b.requeue(q, e, outcome{})
		}
	}
	c.outbox, c.outboxBytes = fifo[Output]{}, 0
}

// spareOutputs lends buffers to busy connections, so that idle ones hold none.
type spareOutputs [][]Output

const maxSpareOutputs = 64

func (s *spareOutputs) take() []Output {
	n := len(*s)
	if n == 0 {
		return make([]Output, 0, 4)
	}
	buffer := (*s)[n-1]
	(*s)[n-1], *s = nil, (*s)[:n-1]
	return buffer
}

func (s *spareOutputs) put(buffer []Output) {
	if buffer != nil && len(*s) < maxSpareOutputs {
		*s = append(*s, buffer[:0])
	}
}
