package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// sequenceWorld is an outbox, a server that knows only the rule for sequences,
// and links between them that break. What is on a broken link may still reach the
// server, at any later time.
type sequenceWorld struct {
	random *rand.Rand
	outbox outbox
	sends  []*Pending

	links   [][]*transmission // the last is the live one
	replies []worldReply

	taken  map[string]uint64
	stored []*Pending
}

type worldReply struct {
	to    *transmission
	reply protocol.Reply
}

func (w *sequenceWorld) transmit() {
	if t, ok := w.outbox.next(); ok {
		live := len(w.links) - 1
		w.links[live] = append(w.links[live], &t)
	}
}

// serve runs the next transmission on a link. A refusal may come before the look
// at the number, as a missing permission does, or after it, as a full queue does.
func (w *sequenceWorld) serve(link, refusalsIn10 int) {
	if len(w.links[link]) == 0 {
		return
	}
	t := w.links[link][0]
	w.links[link] = w.links[link][1:]

	var reply protocol.Reply
	refuse := t.form != asFiller && w.random.IntN(10) < refusalsIn10
	switch last := w.taken[t.producer]; {
	case refuse && w.random.IntN(2) == 0:
		reply.Err = protocol.Errorf(protocol.Forbidden, "no")
	case t.sequence <= last:
		reply.Duplicate = true
	case t.sequence > last+1:
		reply.Err = protocol.Errorf(protocol.OutOfSequence, "a gap")
	case refuse:
		reply.Err = protocol.Errorf(protocol.QueueFull, "full")
	default:
		if w.taken[t.producer]++; t.form != asFiller {
			w.stored = append(w.stored, t.send)
		}
	}
	if link == len(w.links)-1 {
		if t.form == asFiller {
			w.replies = append(w.replies, worldReply{to: t}) // to its BEGIN
		}
		w.replies = append(w.replies, worldReply{t, reply})
	}
}

func (w *sequenceWorld) read() {
	if len(w.replies) > 0 {
		w.outbox.answered(w.replies[0].to, &w.replies[0].reply)
		w.replies = w.replies[1:]
	}
}

func (w *sequenceWorld) step() {
	switch n := w.random.IntN(100); {
	case n < 15 && w.outbox.hasRoom():
		w.sends = append(w.sends, new(Pending))
		w.outbox.add(w.sends[len(w.sends)-1])
	case n < 40:
		w.transmit()
	case n < 60:
		w.serve(len(w.links)-1, 3)
	case n < 68:
		w.serve(w.random.IntN(len(w.links)), 1)
	case n < 95:
		w.read()
	case n < 97 && len(w.sends) > 0:
		w.outbox.abandon(w.sends[max(len(w.sends)-1-w.random.IntN(6), 0)], context.Canceled)
	case n >= 97:
		w.links, w.replies = append(w.links, nil), nil
		w.outbox.connectionLost()
	}
}

// settle ends the faults, and runs until nothing is under way on any link.
func (w *sequenceWorld) settle(t *testing.T) {
	for steps := 0; w.outbox.queue.len() > 0; steps++ {
		if steps > 10000 {
			t.Fatal("the outbox is stuck")
		}
		w.transmit()
		w.serve(len(w.links)-1, 0)
		w.read()
	}
	for link := range w.links {
		for len(w.links[link]) > 0 {
			w.serve(link, 0)
		}
	}
}

func newSequenceWorld(seed uint64) *sequenceWorld {
	return &sequenceWorld{
		random: rand.New(rand.NewPCG(seed, 0)),
		outbox: newOutbox(8),
		links:  make([][]*transmission, 1),
		taken:  map[string]uint64{},
	}
}

func TestEverySendsVerdictIsTrueThroughRefusalsBreaksAndLateFrames(t *testing.T) {
	var confirmed, refused, unknown int
	for seed := range uint64(1500) {
		w := newSequenceWorld(seed)
		for range 400 {
			w.step()
		}
		w.settle(t)

		var want []*Pending
		for i, send := range w.sends {
			switch {
			case !send.finished:
				t.Fatalf("seed %d: send %d has no verdict", seed, i)
			case send.err == nil:
				confirmed++
				want = append(want, send)
			case errors.Is(send.err, ErrUnknownOutcome):
				if unknown++; slices.Contains(w.stored, send) {
					want = append(want, send)
				}
			case errors.Is(send.err, protocol.OutOfSequence):
				t.Fatalf("seed %d: send %d failed for another's refusal", seed, i)
			default:
				refused++
			}
		}
		if !slices.Equal(w.stored, want) {
			t.Fatalf("seed %d: the server stored %d messages, which are not the %d confirmed, once each and in order", seed, len(w.stored), len(want))
		}
		if len(w.taken) > 1 || w.outbox.bytes != 0 {
			t.Fatalf("seed %d: %d producer ids were used, and %d bytes are still counted", seed, len(w.taken), w.outbox.bytes)
		}
	}
	if min(confirmed, refused, unknown) < 100 {
		t.Errorf("too little was tried: %d confirmed, %d refused, %d unknown", confirmed, refused, unknown)
	}
}

func TestAForgottenProducerStartsAfresh(t *testing.T) {
	w := newSequenceWorld(1)
	for range 2 {
		for range 5 {
			w.sends = append(w.sends, new(Pending))
			w.outbox.add(w.sends[len(w.sends)-1])
			w.transmit()
		}
		w.settle(t)
		clear(w.taken)
	}
	if !slices.Equal(w.stored, w.sends) || slices.ContainsFunc(w.sends, func(p *Pending) bool { return p.err != nil }) {
		t.Errorf("%d of %d were stored, or one failed", len(w.stored), len(w.sends))
	}
}

func TestAFullQueueCostsAFewTransmissionsForEachSend(t *testing.T) {
	const window = 500
	w := newSequenceWorld(1)
	w.outbox = newOutbox(window)
	for range window {
		w.outbox.add(new(Pending))
	}
	transmissions := 0
	for w.outbox.queue.len() > 0 {
		for ; w.outbox.hasNext(); transmissions++ {
			w.transmit()
		}
		w.serve(0, 10)
		w.read()
	}
	if transmissions > 5*window {
		t.Errorf("%d transmissions for %d refused sends", transmissions, window)
	}
}
