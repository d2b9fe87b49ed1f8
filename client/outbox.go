package client

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

const windowBytes = 64 << 20

// outbox holds each send, which is a PUT or a whole transaction, until its outcome is
// known, and decides what is transmitted. It does no I/O.
//
// The server remembers the last sequence number that it accepted from a producer. A
// number up to that one is a duplicate, and a number that skips ahead is out of
// sequence. Resending is therefore safe as long as this invariant holds:
//
//	A number that may still reach the server is never given to another send.
//
// A refused send leaves a gap in the numbers. Renumbering the later sends would break
// the invariant: their first copies may still arrive over a broken connection, and
// would be stored in place of the sends that now have those numbers. Instead the
// refused send becomes a filler, which is an empty transaction that uses up the number,
// and the later sends are transmitted again unchanged.
type outbox struct {
	window int
	queue  container.FIFO[*Pending]
	bytes  int
	room   condition

	producer     string
	lastSequence uint64 // the last number given out
	epoch        uint64 // replies to the transmissions of earlier epochs are ignored
	cursor       int    // queue[:cursor] was transmitted in this epoch
	// burst bounds cursor. It starts small again after a refusal and grows with each
	// success. Otherwise a full queue would cause the whole window to be resent once
	// for every message in the window.
	burst int

	failure error // the first failure of a PutAsync since the last Flush
}

// form says which frames a send is transmitted as.
type form uint8

const (
	asPut         form = iota
	asTransaction      // BEGIN, its ACKs and PUTs, COMMIT
	asCommit           // only COMMIT, because the transaction is already open on this connection
	asFiller           // BEGIN, COMMIT
)

// transmission is one attempt to transmit a send.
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

func (o *outbox) hasRoom() bool { return o.queue.Len() < o.window && o.bytes < windowBytes }

func (o *outbox) hasNext() bool { return o.cursor < min(o.queue.Len(), o.burst) }

func (o *outbox) add(send *Pending) {
	o.queue.Push(send)
	o.bytes += send.bytes
}

// next returns the next transmission, if there is one to write now.
func (o *outbox) next() (transmission, bool) {
	if !o.hasNext() {
		return transmission{}, false
	}
	send := o.queue.Items()[o.cursor]
	o.cursor++
	if send.sequence == 0 {
		o.lastSequence++
		send.sequence = o.lastSequence
	}
	send.transmitted = true

	t := transmission{send: send, producer: o.producer, sequence: send.sequence, epoch: o.epoch, replies: 1}
	switch {
	case send.sendFiller:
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

// handleReply processes one reply to a transmission, and reports whether that reply was
// the last. Replies come in order, so a reply in the current epoch is about the send at
// the head of the queue.
func (o *outbox) handleReply(t *transmission, reply *protocol.Reply) (last bool) {
	t.replies--
	switch {
	case t.epoch != o.epoch:
		if t.replies == 0 && reply.Err == nil {
			t.send.inDoubt = true
		}
	case reply.Err != nil:
		o.handleRefusal(t, reply.Err)
	case t.replies == 0:
		o.handleSuccess(t, reply)
	}
	return t.replies == 0
}

func (o *outbox) handleSuccess(t *transmission, reply *protocol.Reply) {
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

func (o *outbox) handleRefusal(t *transmission, refusal *protocol.Error) {
	send := t.send
	o.rewind()
	switch {
	case t.form == asFiller, refusal.Code == protocol.OutOfSequence && t.sequence > 1:
		o.restartProducer()
	case t.form == asCommit && refusal.Code == protocol.NotFound:
		send.open = false // the server rolled the transaction back, so all of it is sent again
	case !send.inDoubt && t.sequence == o.lastSequence:
		// Every copy with this number has been refused, and no later send has a number.
		o.lastSequence--
		o.finish(o.pop(), Receipt{}, refusal)
	default:
		o.burst = 2
		send.sendFiller, send.refusal = true, refusal
		if !send.inDoubt { // for a send in doubt, the filler's reply tells whether an earlier copy was stored
			o.finish(send, Receipt{}, refusal)
		}
	}
}

// restartProducer continues under a new producer id when the server cannot accept the
// number of the first send. That happens when the server has forgotten the producer, or
// the numbers of non-persistent messages. No later send can have been stored.
func (o *outbox) restartProducer() {
	o.producer, o.lastSequence, o.bytes = newProducerID(), 0, 0
	for _, send := range o.queue.Drain() {
		if send.sendFiller {
			o.finish(send, Receipt{}, send.refusal)
			continue
		}
		send.sequence, send.inDoubt = 0, false
		o.add(send)
	}
}

// connectionLost arranges for every send to be transmitted again.
func (o *outbox) connectionLost() {
	o.rewind()
	for _, send := range o.queue.Items() {
		send.inDoubt = send.inDoubt || send.sequence != 0
		send.open = false
	}
}

func (o *outbox) rewind() {
	o.epoch++
	o.cursor = 0
}

// abandon ends a send that its caller no longer waits for. The send is not transmitted
// again. If it already has a number, a filler uses that number up.
func (o *outbox) abandon(send *Pending, cause error) {
	switch {
	case send.finished:
	case send.sequence != 0:
		send.sendFiller = true
		o.finish(send, Receipt{}, unknownOutcome(cause))
	default:
		o.queue.Delete(slices.Index(o.queue.Items(), send))
		o.bytes -= send.bytes
		o.room.broadcast()
		o.finish(send, Receipt{}, cause)
	}
}

// abandonAll ends every send, when there will be no further connection.
func (o *outbox) abandonAll(cause error) {
	for _, send := range o.queue.Drain() {
		if send.sequence == 0 {
			o.finish(send, Receipt{}, cause)
		} else {
			o.finish(send, Receipt{}, unknownOutcome(cause))
		}
	}
}

func (o *outbox) pop() *Pending {
	send, _ := o.queue.Pop()
	o.bytes -= send.bytes
	return send
}

// finish records the outcome of a send, unless the send already has an outcome.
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

// encode writes a transmission's frames. The fields that encode reads from the send
// never change, so it needs no lock.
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
		// Each ACK has its own frame, so that one stale id cannot keep the other
		// deliveries out of the rollback.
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
