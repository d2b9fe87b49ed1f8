package adapter_test

import (
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

func TestTheResponseThatAClientSendsAfterItsReplayIsNoError(t *testing.T) {
	b := start(t, "")
	c := b.reconnect(b.connectWith(failingOver))
	c.Write(&openwire.Response{})
	c.ExpectNothing()
}

func TestARepeatedTransactionCommitsUnlessItMayHaveLostAcknowledgements(t *testing.T) {
	for _, test := range []struct {
		name            string
		sends           bool
		consumerSession int64
		commitNumber    int32 // the begin has the number 100
		commits         bool
	}{
		{"no command is missing", true, 1, 102, true},
		{"a command is missing", true, 1, 103, false},
		{"only another session receives", true, 2, 103, true},
		{"it only received", false, 2, 102, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := start(t, "")
			c := b.reconnect(b.connectWith(failingOver))
			consumer := c.Consumer(queue("in"), 0)
			consumer.ID.Session = test.consumerSession
			c.Call(consumer)
			tx := local{c, &openwire.TransactionID{Value: 1}}
			begin, commit := tx.info(openwire.Begin), tx.info(openwire.CommitOnePhase)
			begin.CommandID, commit.Header = 100, openwire.Header{CommandID: test.commitNumber, ResponseRequired: true}
			c.Write(begin)
			if test.sends {
				tx.send(q, "result")
			}
			c.Write(&openwire.ConsumerControl{Consumer: consumer.ID, Prefetch: 10}, commit)
			if test.commits {
				openwiretest.Expect[*openwire.Response](c)
				c.ExpectQueue("q", "result")
				return
			}
			if e := openwiretest.Expect[*openwire.ExceptionResponse](c).Exception; e.Class != "javax.jms.TransactionRolledBackException" {
				t.Errorf("the commit fails with %v", e)
			}
			c.ExpectQueue("q")
		})
	}
}

// Before the reconnection, another consumer had every second message.
func TestARangeAfterAReconnectionFollowsTheOrderOfTheProgram(t *testing.T) {
	for name, includesNew := range map[string]bool{"only earlier deliveries": false, "a new delivery too": true} {
		t.Run(name, func(t *testing.T) {
			b := start(t, "")
			old := b.connectWith(failingOver)
			old.Send(q, "a", "x", "b", "y", "c")
			consumer := old.Consume(q, 10)
			before := old.Receive("a", "x", "b", "y", "c")

			c := b.reconnect(old)
			c.Call(consumer)
			again := c.Receive("a", "x", "b", "y", "c")
			var program []*openwire.MessageDispatch
			for _, i := range []int{0, 2, 4} {
				setAside := ack(openwire.AckDelivered, again[i])
				setAside.First = nil
				c.Write(setAside)
				program = append(program, before[i])
			}
			left := []string{"x", "y"}
			if includesNew {
				program, left = append(program, again[1]), left[1:]
			}
			begin(c, 1).ack(program...).commit()
			b.connect().ExpectQueue("q", left...)
		})
	}
}

// A client that rolled back before it reconnected delivers its old copies again. Here the program had a, b and c, and b is elsewhere.
func TestARangeOfEarlierDeliveriesNeverSettlesAMessageThatTheProgramHasNotSeen(t *testing.T) {
	b := start(t, "")
	old := b.connectWith(failingOver)
	old.Send(q, "b", "a", "x", "c")
	consumer := old.Consume(q, 10)
	before := old.Receive("b", "a", "x", "c")

	c, other := b.reconnect(old), b.connect()
	other.Consume(q, 1)
	other.Receive("b")
	c.Call(consumer)
	c.Receive("a", "x", "c")
	begin(c, 1).ack(before[1], before[0], before[3]).expectRolledBack("acknowledged 3 messages")
	other.ExpectQueue("q", "b", "a", "x", "c")
}

func TestACommitFailsIfItsRangeLacksAMessageThatTheProgramHad(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "a", "b", "c")
	c.Consume(q, 10)
	d := c.Receive("a", "b", "c")
	begin(c, 1).ack(d[1], d[0], d[2]).expectRolledBack("acknowledged 3 messages, but its consumer holds 2")
	c.ExpectQueue("q", "a", "b", "c")
}

func TestARepeatedProducerGetsBackTheWindowThatItsLostSendsHeld(t *testing.T) {
	const window, maxFrame = 2048, 64 << 10
	b := start(t, `<limits max-frame="64KiB"/>`)
	c := b.reconnect(b.connectWith(failingOver))
	producer := &openwire.ProducerInfo{ID: c.Text(q, "").Producer, WindowBytes: window}
	c.Call(producer)
	if got := openwiretest.Expect[*openwire.ProducerAck](c); got.Bytes < window+maxFrame || *got.Producer != *producer.ID {
		t.Errorf("%v gets %d bytes back", got.Producer, got.Bytes)
	}
	c.Send(q, "the replay is over")
	c.Call(producer)
	c.ExpectNothing()
}

func TestARepeatedBrowserGetsItsPrefetchBack(t *testing.T) {
	b := start(t, "")
	old := b.connectWith(failingOver)
	old.Send(q, "a", "b", "c")
	c := b.reconnect(old)
	browser := c.Consumer(q, 0)
	browser.Browser = true
	c.Call(browser)
	c.Receive("a")
	c.Write(&openwire.ConsumerControl{Consumer: browser.ID, Prefetch: 10})
	c.Receive("b", "c")
	c.ExpectNoMessage()
}

func TestTheExceptionListenerIsToldOfWhatAReplayCannotRestore(t *testing.T) {
	b := start(t, user("ann", `send="q"`))
	info := login("ann")
	info.FaultTolerant, info.FailoverReconnect = true, true
	c := b.connectWith(info)
	c.ExpectRefusal(c.Consumer(q, 0), "SecurityException", "forbidden")
	c.ExpectError("forbidden")
	c.ExpectRefusal(&openwire.DestinationInfo{Destination: &openwire.Destination{Kind: openwire.TemporaryQueue, Name: "no-colon"}}, "InvalidDestinationException", "no name")
	c.ExpectError("no name")

	c.Send(q, "the replay is over")
	c.ExpectRefusal(c.Consumer(q, 0), "SecurityException", "forbidden")
	c.ExpectNothing()
}

func TestAPullGoesOnIfTheClientKeepsItsMessageFromTheProgram(t *testing.T) {
	b := start(t, "")
	c := b.reconnect(b.connectWith(failingOver))
	c.Send(q, "duplicate", "in the transaction", "poison", "unasked")
	c.Write(&openwire.MessagePull{Consumer: c.Consume(q, 0).ID, Timeout: 60_000})
	duplicate := ack(openwire.AckPoison, c.Receive("duplicate")...)
	duplicate.PoisonCause = &openwire.Exception{Text: "Suppressing duplicate delivery on connection, consumer ID:test-1:1:1"}
	c.Write(duplicate)
	setAside := ack(openwire.AckDelivered, c.Receive("in the transaction")...)
	setAside.First = nil
	c.Write(setAside)
	c.Call(ack(openwire.AckPoison, c.Receive("poison")...))
	c.ExpectNothing()
}
