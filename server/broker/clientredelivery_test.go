package broker_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
)

// The harness fails each of these tests if a step does more than its quantum.

// redeliveringClient returns a client that can be taken over, and its deliveries of so many messages from the queue "q".
func redeliveringClient(r *harness, messages int) (*client, []*protocol.Reply) {
	c := r.connect()
	is(r.t, "the error", c.submit(protocol.Request{Command: protocol.Connect, Flags: extension.FlagTakeOver, ClientID: "app", Connection: "c"}).Err, nil)
	is(r.t, "the error", c.submit(protocol.Request{
		Command: protocol.Subscribe, Flags: extension.FlagClientRedelivery, Message: protocol.Message{Destination: "q"},
		Subscription: "s", AckMode: protocol.AckClient, Prefetch: protocol.Some(messages),
	}).Err, nil)
	r.settle()
	return c, c.gets(numbers(messages)...)
}

func fillQueue(r *harness, messages int) {
	r.connect().putMany("q", messages, func(i int) []string { return []string{fmt.Sprint("body=", i)} })
}

func TestALargeRollbackGoesBackToItsClientAndATakeoverKeepsTheOrder(t *testing.T) {
	const messages = 6000
	r := newHarness(t, "")
	fillQueue(r, messages)
	c, deliveries := redeliveringClient(r, messages)
	c.ok("BEGIN", "transaction=t")
	for part := range slices.Chunk(deliveries[:messages/2], 500) {
		ack := protocol.Request{Command: protocol.Ack, Transaction: "t"}
		for _, d := range part {
			ack.AckIDs = append(ack.AckIDs, d.AckID)
		}
		is(t, "the error", c.submit(ack).Err, nil)
	}
	c.ok("ROLLBACK", "transaction=t")
	c.gets()
	is(t, "in flight", r.stats("queue://q").InFlight, messages)

	_, again := redeliveringClient(r, messages)
	is(t, "the old connection is closed", c.closed, true)
	is(t, "the delivery count", again[0].DeliveryCount, 2)
}

func TestEachOfManyConnectionsIsAdvisedOfATemporaryQueue(t *testing.T) {
	const connections = 3000
	r := newHarness(t, "")
	advised := 0
	for range connections {
		c := r.connect()
		is(t, "the error", c.submit(protocol.Request{Command: protocol.Subscribe, Flags: extension.FlagAdvisories}).Err, nil)
		c.observe = func(*protocol.Reply) { advised++ }
	}
	owner := r.connect()
	create := protocol.Request{Command: protocol.Create, Flags: extension.FlagClientNamed}
	create.Destination = "temp-queue://" + r.broker.Name() + "-ID:c:1"
	is(t, "the error", owner.submit(create).Err, nil)
	is(t, "advisories", advised, connections)
	owner.hangUp()
	is(t, "advisories", advised, 2*connections)
}
