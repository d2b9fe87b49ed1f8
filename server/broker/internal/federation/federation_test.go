package federation_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/internal/linkwire"
)

const forward = `<forward to="127.0.0.1:1, 127.0.0.1:2" mode="store" destinations="orders"/>`

func ticket(serial uint64) string { return string(ids.AppendAckID(nil, serial, 1)) }

func result(verb linkwire.Verb, serial uint64) linkwire.Control {
	return linkwire.Control{Verb: verb, Tickets: []string{ticket(serial)}}
}

// transfer sends the deliveries with the serials 1 to count.
func (c *conn) transfer(count uint64) (deliveries []*delivery) {
	h := c.host
	h.t.Helper()
	for serial := uint64(1); serial <= count; serial++ {
		d := h.newDelivery(serial)
		f, ok := c.link.Prepare(federation.Outgoing{Verb: linkwire.Transfer, Delivery: d.id})
		if !ok || d.state != "in doubt" || f.RequiredSequence != h.journal.Sequence() {
			h.t.Fatalf("a transfer that is %q waits for the sequence %d, and is recorded in %d", d.state, f.RequiredSequence, h.journal.Sequence())
		}
		h.endStep()
		deliveries = append(deliveries, d)
	}
	return deliveries
}

func expectStates(t *testing.T, deliveries []*delivery, want ...string) {
	t.Helper()
	var got []string
	for _, d := range deliveries {
		got = append(got, d.state)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the transfers are %q, want %q", got, want)
	}
}

func TestATransferStaysInDoubtUntilAMarkDecidesIt(t *testing.T) {
	h := newHost(t, forward)
	first := h.open(0)
	channel := first.expectSent(linkwire.Hello, linkwire.Reckon).Name
	first.receive(result(linkwire.Mark, 0))
	deliveries := first.transfer(4)
	deliveries[3].written = false
	first.receive(result(linkwire.Stored, 1))
	first.Close()
	expectStates(t, deliveries, "acknowledged", "in doubt", "in doubt", "requeued")

	second := h.open(1) // another address of the same broker
	if got := second.expectSent(linkwire.Hello, linkwire.Reckon).Name; got != channel || !second.sender.stopped {
		t.Fatalf("the new link must ask for the mark of %q before it transfers; it asked for %q", channel, got)
	}
	second.receive(result(linkwire.Mark, 2))
	expectStates(t, deliveries, "acknowledged", "acknowledged", "requeued", "requeued")
	if second.sender.stopped {
		t.Error("transfers did not resume after the mark")
	}
}

func TestOnlyTransfersWithoutALinkCanBeAbandoned(t *testing.T) {
	h := newHost(t, forward)
	c := h.open(0)
	c.receive(result(linkwire.Mark, 0))
	deliveries := c.transfer(2)
	c.Close()
	listed := h.links.Describe()
	inDoubt := listed[len(listed)-1]
	if inDoubt.State != "in-doubt" || inDoubt.Broker != "other" || inDoubt.InFlight != 2 {
		t.Fatalf("the links are %+v", listed)
	}

	c = h.open(0)
	if h.links.AbandonTransfers(inDoubt.Connection, "operator") {
		t.Error("transfers were abandoned while a link could decide them")
	}
	c.Close()
	if h.links.AbandonTransfers("another id", "operator") || !h.links.AbandonTransfers(inDoubt.Connection, "operator") {
		t.Error("only the id that Describe lists may abandon the transfers")
	}
	expectStates(t, deliveries, "requeued", "requeued")
}

func TestOneConnectionAtATimeCarriesTheTransfersToABroker(t *testing.T) {
	h := newHost(t, forward)
	first, second := h.open(0), h.open(1)
	second.expectSent()
	if listed := h.links.Describe(); first.closed || !second.closed || listed[0].State != "up" || listed[1].State != "standby" {
		t.Errorf("the links are %+v", listed)
	}
	if h.links.CheckOpen(first.link.Key()) == nil {
		t.Error("a link that is up may be opened again")
	}
}

func TestAMessageAboveTheTargetsMaxFrameIsDeadLettered(t *testing.T) {
	c := newHost(t, forward).open(0)
	d := c.host.newDelivery(1)
	if _, ok := c.link.Prepare(federation.Outgoing{Verb: linkwire.Transfer, Delivery: d.id, Content: strings.Repeat("x", maxFrameBytes)}); ok || d.state != "dead" {
		t.Errorf("Prepare reported %v, and the delivery is %q", ok, d.state)
	}
}

var reckon = linkwire.Control{Verb: linkwire.Reckon, Name: "channel"}

// acceptChannel takes a link that opens a channel, and checks the mark that the link is told.
func (h *host) acceptChannel(mark string) *conn {
	h.t.Helper()
	c := h.accept()
	c.receive(linkwire.Control{Verb: linkwire.Hello, Name: "other"})
	c.receive(reckon)
	if f := c.expectSent(linkwire.Mark); f.Ticket() != mark {
		h.t.Fatalf("the mark is %q, want %q", f.Ticket(), mark)
	}
	return c
}

// receiveTransfer does not end the step.
func (c *conn) receiveTransfer(serial uint64, destination, content string) {
	c.host.t.Helper()
	var r protocol.Request
	r.Destination, r.AckID = destination, ticket(serial)
	arrival, err := c.link.Receive(linkwire.Transfer, &r, content)
	if err != nil {
		c.host.t.Fatal(err)
	}
	if arrival != nil {
		c.host.stored = append(c.host.stored, arrival.Content)
		arrival.Stored()
	}
}

func TestATargetConfirmsAStepsTransfersOnceTheirMarkIsSynced(t *testing.T) {
	h := newHost(t, "")
	c := h.acceptChannel("")
	c.receiveTransfer(1, "orders", "one")
	c.receiveTransfer(2, "orders", "two")
	c.expectSent()
	sequence := h.journal.Sequence()
	h.endStep()
	if f := c.expectSent(linkwire.Stored); f.Ticket() != ticket(2) || f.requiredSequence != sequence {
		t.Errorf("got %+v, want the second ticket after the sequence %d", f, sequence)
	}
	h.restart()
	h.acceptChannel(ticket(2))
}

func TestATargetStopsAtTheFirstTransferThatItRefuses(t *testing.T) {
	h := newHost(t, "")
	c := h.acceptChannel("")
	c.receiveTransfer(1, "orders", "one")
	c.receiveTransfer(2, "orders.*", "two")
	c.receiveTransfer(3, "orders", "three")
	c.receive(reckon)
	if refused := c.sent[0]; refused.Ticket() != ticket(2) || c.expectSent(linkwire.Refused, linkwire.Mark, linkwire.Stored).Ticket() != ticket(1) {
		t.Errorf("the refusal is %+v; it must name the second ticket, and the mark must stay at the first", refused)
	}
	c.receiveTransfer(4, "orders", "four")
	if !slices.Equal(h.stored, []string{"one", "four"}) {
		t.Errorf("the target stored %q", h.stored)
	}
}

func TestOneConnectionAtATimeMovesTheMarkOfAChannel(t *testing.T) {
	h := newHost(t, "")
	first := h.acceptChannel("")
	first.receiveTransfer(1, "orders", "one")
	h.endStep()
	if second := h.acceptChannel(ticket(1)); !first.closed || second.closed {
		t.Error("opening a channel must close the connection that had the channel, and no other")
	}
}

func TestHomeHearsOfForwardedConsumersWhenAStepEnds(t *testing.T) {
	h := newHost(t, "")
	newConsumer := func(queue string) federation.ConsumerState {
		return federation.ConsumerState{
			Consumer: federation.Consumer{Handle: &queue}, Waits: true, Credit: federation.Credit{Prefetch: 5},
			Selection: federation.Selection{Sources: []protocol.Destination{{Kind: protocol.Queue, Name: queue}}},
		}
	}
	early := newConsumer("*")
	h.consumers = []federation.ConsumerState{early, newConsumer("invoices")}
	c := h.accept()
	c.receive(linkwire.Control{Verb: linkwire.Hello, Name: "other", Flags: linkwire.OnDemand, Destinations: []protocol.Destination{orders}})
	want := c.expectSent(linkwire.Keep, linkwire.Want)
	if want.Prefetch != 5 || !slices.Equal(want.Destinations, []protocol.Destination{orders}) {
		t.Errorf("got %+v", want)
	}

	brief := newConsumer("orders") // comes and goes within one step
	h.links.ConsumerChanged(brief)
	brief.Ended, brief.Waits = true, false
	h.links.ConsumerChanged(brief)
	early.Prefetch = 9
	h.links.ConsumerChanged(early)
	c.expectSent()
	h.endStep()
	if f := c.expectSent(linkwire.Credit); f.Name != want.Name || f.Prefetch != 9 {
		t.Errorf("got %+v", f)
	}

	early.Ended, early.Waits = true, false
	h.links.ConsumerChanged(early)
	h.endStep()
	if f := c.expectSent(linkwire.Unwant); f.Name != want.Name {
		t.Errorf("got %+v", f)
	}
}

func TestALinkMustBeginWithAnotherBrokersHello(t *testing.T) {
	h := newHost(t, "")
	for _, c := range []struct {
		frame linkwire.Control
		want  protocol.Code
	}{
		{reckon, protocol.BadFrame},
		{linkwire.Control{Verb: linkwire.Hello}, protocol.BadFrame},
		{linkwire.Control{Verb: linkwire.Hello, Name: "local"}, protocol.InUse},
	} {
		r := c.frame.Request()
		if _, err := h.accept().link.Receive(c.frame.Verb, &r, ""); err == nil || err.Code != c.want {
			t.Errorf("%+v: got %v", c.frame, err)
		}
	}
}
