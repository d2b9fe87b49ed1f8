package client

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

const windowBytes = 64 << 20

// outbox holds the sends, PUTs and whole transactions, until each has its
// verdict, and decides what is transmitted. It does no I/O.
//
// The server keeps the last number that it took from a producer. A number at or
// below that is a duplicate, and one past the next is out of sequence. So
// resending is safe as long as this holds:
//
//	A number that may still reach the server never passes to another send.
//
// That rules out closing the gap that a refusal leaves by renumbering the sends
// behind it: their first copies may yet arrive over a broken connection, and
// would be stored in their successors' place. Instead the refused send becomes a
// filler, an empty transaction that uses up its number, and the rest are
// transmitted again as they were.
type outbox struct {
	window int
	queue  fifo[*Pending]
	bytes  int
	room   condition

	producer string
	last     uint64 // the last number given out
	epoch    uint64 // replies to the transmissions of earlier epochs are ignored
	cursor   int    // queue[:cursor] was transmitted in this epoch
	// burst bounds cursor. It restarts at a refusal and grows with each success,
	// or a full queue would have the whole window resent for every message in it.
	burst int

	failure error // of a PutAsync: the first since the last Flush
}

// form is the shape in which a send is transmitted.
type form uint8

const (
	asPut         form = iota
	asTransaction      // BEGIN, its ACKs and PUTs, COMMIT
	asCommit           // COMMIT alone: the rest is open on this connection
	asFiller           // BEGIN, COMMIT
)

// transmission is one copy of a send.
type transmission struct {
	send     *Pending
	producer string
	sequence uint64
	epoch    uint64
	replies  int // still to come
	form     form
}

func newOutbox(window int) outbox {
	return outbox{window: window, burst: window, producer: newProducerID()}
}

func newProducerID() string { return rand.Text()[:16] }

func (o *outbox) hasRoom() bool { return o.queue.len() < o.window && o.bytes < windowBytes }

func (o *outbox) hasNext() bool { return o.cursor < min(o.queue.len(), o.burst) }

func (o *outbox) add(send *Pending) {
	o.queue.push(send)
	o.bytes += send.bytes
}

// next returns the next thing to transmit.
func (o *outbox) next() (transmission, bool) {
	if !o.hasNext() {
		return transmission{}, false
	}
	send := o.queue.all()[o.cursor]
	o.cursor++
	if send.sequence == 0 {
		o.last++
		send.sequence = o.last
	}
	send.transmitted = true

	t := transmission{send: send, producer: o.producer, sequence: send.sequence, epoch: o.epoch, replies: 1}
	switch {
	case send.void:
		t.form, t.replies = asFiller, 2
		send.fillers++
	case send.tx == nil:
		t.form = asPut
	case send.open:
		t.form = asCommit
	default:
		t.form, t.replies = asTransaction, 2+len(send.tx.acks)+len(send.tx.puts)
		send.open = true
	}
	return t, true
}

// answered takes one reply to a transmission, and reports whether it was the
// last. Replies come in order, so one of this epoch is about the queue's head.
func (o *outbox) answered(t *transmission, reply *protocol.Reply) (last bool) {
	t.replies--
	switch {
	case t.epoch != o.epoch:
		if t.replies == 0 && reply.Err == nil {
			t.send.doubt = true
		}
	case reply.Err != nil:
		o.refused(t, reply.Err)
	case t.replies == 0:
		o.accepted(t, reply)
	}
	return t.replies == 0
}

func (o *outbox) accepted(t *transmission, reply *protocol.Reply) {
	send := o.pop()
	o.cursor--
	o.burst = min(o.burst+1, o.window)

	switch {
	case t.form != asFiller:
		receipt := Receipt{ID: reply.MessageID, Duplicate: reply.Duplicate}
		if reply.Timestamp != 0 {
			receipt.Timestamp = time.UnixMilli(reply.Timestamp)
		}
		o.finish(send, receipt, nil)
	case !reply.Duplicate:
		o.finish(send, Receipt{}, send.refusal)
	case send.fillers == 1:
		// Only a copy on an earlier connection can have taken the number.
		o.finish(send, Receipt{Duplicate: true}, nil)
	default:
		o.finish(send, Receipt{}, unknownOutcome(errors.New("the connection was lost twice, and a copy in between was refused")))
	}
}

func (o *outbox) refused(t *transmission, refusal *protocol.Error) {
	send := t.send
	o.rewind()
	switch {
	case t.form == asFiller, refusal.Code == protocol.OutOfSequence && t.sequence > 1:
		o.startAfresh()
	case t.form == asCommit && refusal.Code == protocol.NotFound:
		send.open = false // the server rolled it back, so it goes whole again
	case !send.doubt && t.sequence == o.last:
		// Every copy of the number has been refused, and none is behind it.
		o.last--
		o.finish(o.pop(), Receipt{}, refusal)
	default:
		o.burst = 2
		send.void, send.refusal = true, refusal
		if !send.doubt { // or else the filler's reply tells whether an earlier copy got in
			o.finish(send, Receipt{}, refusal)
		}
	}
}

// startAfresh goes on as a new producer, when the head's number cannot be taken:
// the server has forgotten the producer, or the numbers of non-persistent
// messages. Nothing behind the head can have been stored.
func (o *outbox) startAfresh() {
	o.producer, o.last, o.bytes = newProducerID(), 0, 0
	for _, send := range o.queue.drain() {
		if send.void {
			o.finish(send, Receipt{}, send.refusal)
			continue
		}
		send.sequence, send.doubt = 0, false
		o.add(send)
	}
}

// connectionLost has everything transmitted again.
func (o *outbox) connectionLost() {
	o.rewind()
	for _, send := range o.queue.all() {
		send.doubt = send.doubt || send.sequence != 0
		send.open = false
	}
}

func (o *outbox) rewind() {
	o.epoch++
	o.cursor = 0
}

// abandon ends a send that its caller no longer waits for. It is not transmitted
// again: if it has a number, a filler takes its place.
func (o *outbox) abandon(send *Pending, cause error) {
	switch {
	case send.finished:
	case send.sequence != 0:
		send.void = true
		o.finish(send, Receipt{}, unknownOutcome(cause))
	default:
		queue := &o.queue
		at := queue.head + slices.Index(queue.all(), send)
		queue.items = slices.Delete(queue.items, at, at+1)
		o.bytes -= send.bytes
		o.room.broadcast()
		o.finish(send, Receipt{}, cause)
	}
}

// abandonAll ends every send, when there will be no further connection.
func (o *outbox) abandonAll(cause error) {
	for _, send := range o.queue.drain() {
		if send.sequence == 0 {
			o.finish(send, Receipt{}, cause)
		} else {
			o.finish(send, Receipt{}, unknownOutcome(cause))
		}
	}
}

func (o *outbox) pop() *Pending {
	send := o.queue.pop()
	o.bytes -= send.bytes
	return send
}

// finish gives a send its verdict, unless it has one.
func (o *outbox) finish(send *Pending, receipt Receipt, err error) {
	if send.finished {
		return
	}
	send.finished, send.receipt, send.err = true, receipt, err
	if err != nil && send.async && o.failure == nil {
		o.failure = err
	}
	send.done.broadcast()
}

// encode writes a transmission's frames. What it reads of the send never
// changes, so it needs no lock.
func (t *transmission) encode(out *frameWriter) {
	r := &out.request
	if t.form == asPut {
		t.send.message.toRequest(r)
		r.ProducerID, r.Sequence = t.producer, t.sequence
		out.add(r)
		return
	}

	id := "filler"
	if t.form != asFiller {
		id = t.send.tx.id
	}
	if t.form != asCommit {
		*r = protocol.Request{Command: protocol.Begin, Transaction: id}
		out.add(r)
	}
	if t.form == asTransaction {
		// One to a frame: a stale id must not keep the others out of the rollback.
		for _, d := range t.send.tx.acks {
			*r = protocol.Request{Command: protocol.Ack, Transaction: id, AckIDs: []string{d.ackID}}
			out.add(r)
		}
		for i := range t.send.tx.puts {
			t.send.tx.puts[i].toRequest(r)
			r.Transaction = id
			out.add(r)
		}
	}
	*r = protocol.Request{Command: protocol.Commit, Transaction: id, ProducerID: t.producer, Sequence: t.sequence}
	out.add(r)
}
