package adapter_test

import (
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

var failingOver = openwire.ConnectionInfo{FaultTolerant: true}

// reconnect does what a client with a failover: URL does first on each new socket.
func (b *broker) reconnect(lost *openwiretest.Client) *openwiretest.Client {
	c := b.dial().Negotiate()
	c.Write(&openwire.ConnectionControl{FaultTolerant: true})
	return c.Open(lost.ID, openwire.ConnectionInfo{FaultTolerant: true, FailoverReconnect: true})
}

func TestASendThatIsRepeatedAfterARestartIsStoredOnce(t *testing.T) {
	b := start(t, `<queues><queue name="full" max-messages="1"/></queues>`)
	c := b.connectWith(failingOver)
	c.Send(queue("full"), "fits")
	refused, first, second := c.Text(queue("full"), "refused"), c.Text(q, "first"), c.Text(q, "second")
	c.ExpectRefusal(refused, "ResourceAllocationException", "queue-full")
	c.Call(first)
	b.Restart()

	c = b.reconnect(c)
	c.ExpectRefusal(refused, "JMSException", "not stored now") // and never a confirmation
	c.Call(first, second, first, second)
	c.ExpectQueue("q", "first", "second")
}

func TestAClientThatReconnectsTakesOverAllThatItsOldSocketHeld(t *testing.T) {
	b := start(t, "")
	old := b.connectWith(failingOver)
	temporary := createTemporary(old, openwire.TemporaryQueue, "1")
	durable := old.Consumer(topic("t"), 10)
	durable.Subscription = "s"
	old.Call(durable)
	old.Send(topic("t"), "a", "b")
	before := old.Receive("a", "b")

	c := b.reconnect(old)
	old.ExpectClosed()
	durable.Prefetch = 0
	c.Call(&openwire.DestinationInfo{Destination: temporary}, &openwire.DestinationInfo{Destination: temporary}, durable, durable)
	c.Call(ack(openwire.AckStandard, before[0])) // which the new consumer has not been sent
	c.ExpectNothing()
	c.Write(&openwire.ConsumerControl{Consumer: durable.ID, Prefetch: 10})
	expectRedeliveries(t, c.Receive("a", "b"), 1, 1)

	// A transaction that spans the reconnection acknowledges with the ids that it had before.
	begin(c, 1)
	begin(c, 1).ack(before...).commit()
	c.Call(remove(durable.ID, -2), durable, &openwire.MessagePull{Consumer: durable.ID, Timeout: -1})
	c.ExpectNoMessage()
}

func TestAnotherUserCannotTakeAConnectionOver(t *testing.T) {
	b := start(t, user("ann", `send="q"`)+user("bob", `send="q"`))
	ann, bob := b.connectWith(login("ann")), b.dial().Negotiate()
	info := login("bob")
	info.ID, info.ClientID, info.FailoverReconnect = &openwire.ConnectionID{Value: ann.ID}, ann.ID, true
	bob.ExpectRefusal(&info, "InvalidClientIDException", "is held")
	bob.ExpectError("is held")
	bob.ExpectClosed()
	ann.Send(q, "still connected")
}

func TestOnlyAClientThatDoesNotFailOverIsToldOfAShutdown(t *testing.T) {
	b := start(t, "")
	plain, tolerant := b.connect(), b.connectWith(failingOver)
	for _, c := range []*openwiretest.Client{plain, tolerant} {
		c.Call(&openwire.MessagePull{Consumer: c.Consume(q, 0).ID})
	}
	b.Restart()
	plain.ExpectError("shutting-down")
	tolerant.ExpectClosed()
}
