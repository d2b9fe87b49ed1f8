package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// sequenceSimulation holds an outbox, a model server that knows only the rule for
// sequence numbers, and connections between them that break. A frame on a broken
// connection may still reach the server at any later time.
type sequenceSimulation struct {
	random *rand.Rand
	outbox outbox
	sends  []*Pending

	connections [][]*transmission // the last connection is the live one
	replies     []simulatedReply

	lastSequence map[string]uint64
	stored       []*Pending
}

type simulatedReply struct {
	to    *transmission
	reply protocol.Reply
}

func (sim *sequenceSimulation) transmit() {
	if t, ok := sim.outbox.next(); ok {
		live := len(sim.connections) - 1
		sim.connections[live] = append(sim.connections[live], &t)
	}
}

// serve runs the next transmission on a connection. The server may refuse it before
// checking the number, as for a missing permission, or afterwards, as for a full queue.
func (sim *sequenceSimulation) serve(connection, refusalsIn10 int) {
	if len(sim.connections[connection]) == 0 {
		return
	}
	t := sim.connections[connection][0]
	sim.connections[connection] = sim.connections[connection][1:]

	var reply protocol.Reply
	refuse := t.form != asFiller && sim.random.IntN(10) < refusalsIn10
	switch last := sim.lastSequence[t.producer]; {
	case refuse && sim.random.IntN(2) == 0:
		reply.Err = protocol.Errorf(protocol.Forbidden, "no")
	case t.sequence <= last:
		reply.Duplicate = true
	case t.sequence > last+1:
		reply.Err = protocol.Errorf(protocol.OutOfSequence, "a gap")
	case refuse:
		reply.Err = protocol.Errorf(protocol.QueueFull, "full")
	default:
		sim.lastSequence[t.producer]++
		if t.form != asFiller {
			sim.stored = append(sim.stored, t.send)
		}
	}
	if connection == len(sim.connections)-1 {
		if t.form == asFiller {
			sim.replies = append(sim.replies, simulatedReply{to: t}) // to its BEGIN
		}
		sim.replies = append(sim.replies, simulatedReply{t, reply})
	}
}

func (sim *sequenceSimulation) read() {
	if len(sim.replies) > 0 {
		sim.outbox.handleReply(sim.replies[0].to, &sim.replies[0].reply)
		sim.replies = sim.replies[1:]
	}
}

func (sim *sequenceSimulation) step() {
	switch n := sim.random.IntN(100); {
	case n < 15 && sim.outbox.hasRoom():
		sim.sends = append(sim.sends, new(Pending))
		sim.outbox.add(sim.sends[len(sim.sends)-1])
	case n < 40:
		sim.transmit()
	case n < 60:
		sim.serve(len(sim.connections)-1, 3)
	case n < 68:
		sim.serve(sim.random.IntN(len(sim.connections)), 1)
	case n < 95:
		sim.read()
	case n < 97 && len(sim.sends) > 0:
		sim.outbox.abandon(sim.sends[max(len(sim.sends)-1-sim.random.IntN(6), 0)], context.Canceled)
	case n >= 97:
		sim.connections, sim.replies = append(sim.connections, nil), nil
		sim.outbox.connectionLost()
	}
}

// runToCompletion stops injecting faults, and runs until nothing is in flight on any
// connection.
func (sim *sequenceSimulation) runToCompletion(t *testing.T) {
	for steps := 0; sim.outbox.queue.Len() > 0; steps++ {
		if steps > 10000 {
			t.Fatal("the outbox is stuck")
		}
		sim.transmit()
		sim.serve(len(sim.connections)-1, 0)
		sim.read()
	}
	for connection := range sim.connections {
		for len(sim.connections[connection]) > 0 {
			sim.serve(connection, 0)
		}
	}
}

func newSequenceSimulation(seed uint64) *sequenceSimulation {
	return &sequenceSimulation{
		random:       rand.New(rand.NewPCG(seed, 0)),
		outbox:       newOutbox(8),
		connections:  make([][]*transmission, 1),
		lastSequence: map[string]uint64{},
	}
}

func TestEverySendsOutcomeIsTrueThroughRefusalsBreaksAndLateFrames(t *testing.T) {
	var confirmed, refused, unknown int
	for seed := range uint64(1500) {
		sim := newSequenceSimulation(seed)
		for range 400 {
			sim.step()
		}
		sim.runToCompletion(t)

		var want []*Pending
		for i, send := range sim.sends {
			switch {
			case !send.finished:
				t.Fatalf("seed %d: send %d has no outcome", seed, i)
			case send.err == nil:
				confirmed++
				want = append(want, send)
			case errors.Is(send.err, ErrUnknownOutcome):
				unknown++
				if slices.Contains(sim.stored, send) {
					want = append(want, send)
				}
			case errors.Is(send.err, protocol.OutOfSequence):
				t.Fatalf("seed %d: send %d failed because another send was refused", seed, i)
			default:
				refused++
			}
		}
		if !slices.Equal(sim.stored, want) {
			t.Fatalf("seed %d: the server stored %d messages, which are not the %d confirmed, once each and in order", seed, len(sim.stored), len(want))
		}
		if len(sim.lastSequence) > 1 || sim.outbox.bytes != 0 {
			t.Fatalf("seed %d: %d producer ids were used, and %d bytes are still counted", seed, len(sim.lastSequence), sim.outbox.bytes)
		}
	}
	if min(confirmed, refused, unknown) < 100 {
		t.Errorf("too little was tried: %d confirmed, %d refused, %d unknown", confirmed, refused, unknown)
	}
}

func TestAForgottenProducerStartsAfresh(t *testing.T) {
	sim := newSequenceSimulation(1)
	for range 2 {
		for range 5 {
			sim.sends = append(sim.sends, new(Pending))
			sim.outbox.add(sim.sends[len(sim.sends)-1])
			sim.transmit()
		}
		sim.runToCompletion(t)
		clear(sim.lastSequence)
	}
	if !slices.Equal(sim.stored, sim.sends) || slices.ContainsFunc(sim.sends, func(p *Pending) bool { return p.err != nil }) {
		t.Errorf("%d of %d were stored, or one failed", len(sim.stored), len(sim.sends))
	}
}

func TestAFullQueueCostsAFewTransmissionsForEachSend(t *testing.T) {
	const window = 500
	sim := newSequenceSimulation(1)
	sim.outbox = newOutbox(window)
	for range window {
		sim.outbox.add(new(Pending))
	}
	transmissions := 0
	for sim.outbox.queue.Len() > 0 {
		for ; sim.outbox.hasNext(); transmissions++ {
			sim.transmit()
		}
		sim.serve(0, 10)
		sim.read()
	}
	if transmissions > 5*window {
		t.Errorf("%d transmissions for %d refused sends", transmissions, window)
	}
}
