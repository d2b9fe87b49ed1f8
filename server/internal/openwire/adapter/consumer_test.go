package adapter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

func TestAnAckSettlesItsRangeAndNoMore(t *testing.T) {
	b := start(t, "")
	c := b.connect()
	texts := openwiretest.Numbered(8)
	c.Send(q, texts...)
	c.Consume(q, 10)
	d := c.Receive(texts...)

	c.Call(ack(openwire.AckIndividual, d[0], d[3]))
	c.ExpectQueue("q", "0", "1", "2", "4", "5", "6", "7")
	c.Call(ack(openwire.AckStandard, d[2], d[4], d[5]))
	c.ExpectQueue("q", "0", "1", "6", "7")
	c.ExpectRefusal(ack(openwire.AckStandard, d[0], d[7]), "JMSException", "acknowledged 2 messages, but its consumer holds 4")
	fromOldest := ack(openwire.AckStandard, d[0], d[1], d[6])
	fromOldest.First = nil
	c.Call(fromOldest, fromOldest, ack(openwire.AckRedelivered, d[7]))
	b.Restart()
	b.connect().ExpectQueue("q", "7")
}

func TestADeliveredAckWidensTheWindowOnce(t *testing.T) {
	c := start(t, "").connect()
	for _, text := range openwiretest.Numbered(6) {
		m := c.Text(q, text)
		m.Group = "one group"
		c.Call(m)
	}
	c.Consume(q, 2)
	d := c.Receive("0", "1")
	c.ExpectNothing()
	c.Write(ack(openwire.AckDelivered, d[0]), ack(openwire.AckDelivered, d[0]))
	d = append(d, c.Receive("2")...)
	c.ExpectNothing()
	c.Write(ack(openwire.AckDelivered, d[2], d[0], d[1])) // as a client that orders by priority may
	c.Receive("3", "4")
	c.ExpectNothing()
	c.ExpectQueue("q", openwiretest.Numbered(6)...)
}

func TestAPoisonAckMakesDeadLettersWithItsCause(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "a", "b", "c")
	c.Consume(q, 10)
	poison := ack(openwire.AckPoison, c.Receive("a", "b", "c")[:2]...)
	poison.PoisonCause = &openwire.Exception{Class: "org.example.Anything", Text: "six retries\x01"}
	c.Call(poison)
	c.ExpectQueue("q", "c")
	c.Consume(queue("DLQ.q"), 10)
	dead := c.Receive("a", "b")
	expectRedeliveries(t, dead, 0, 0) // or a transacted consumer would give up on them unseen
	cause, _ := property(dead[0].Message, "dlqDeliveryFailureCause").(string)
	if !strings.Contains(cause, "org.example.Anything: six retries") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestAMessageThatExpiredOnlyByItsConsumersClockFreesItsPlaceAndIsKept(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "early", "next")
	c.Consume(q, 1)
	c.Write(ack(openwire.AckExpired, c.Receive("early")...))
	c.Write(ack(openwire.AckStandard, c.Receive("next")...))
	expectRedeliveries(t, c.Receive("early"), 0)
}

func TestOnlyWhatTheProgramSawCountsAsRedelivered(t *testing.T) {
	b := start(t, `<queues><queue name="q" max-failures="1"/></queues>`)
	b.connect().Send(q, "a", "b", "c")
	consume := func(want ...int32) (*openwiretest.Client, []*openwire.MessageDispatch) {
		c := b.connect()
		c.Consume(q, 10)
		d := c.Receive("a", "b", "c")
		expectRedeliveries(t, d, want...)
		return c, d
	}
	c, d := consume(0, 0, 0)
	c.Call(remove(d[0].Consumer, -1))
	c, d = consume(0, 0, 0)
	c.Call(remove(d[0].Consumer, d[0].Message.ID.BrokerSequence))
	c, d = consume(1, 0, 0)
	c.Call(remove(&openwire.SessionID{Value: 2}, -2), remove(&openwire.SessionID{Value: 1}, d[1].Message.ID.BrokerSequence))
	c, _ = consume(2, 1, 0)
	c.Call(closing(c, -2))
	c, _ = consume(3, 2, 1)
	c.Drop() // which counts no failure, or else "a" would be a dead letter
	consume(4, 3, 2)
}

func TestEachPullGetsOneDispatch(t *testing.T) {
	c := start(t, "").connect()
	consumer := c.Consume(q, 0).ID
	for _, timeout := range []int64{-1, 1} {
		c.Write(&openwire.MessagePull{Consumer: consumer, Timeout: timeout})
		c.ExpectNoMessage()
	}
	c.Write(&openwire.MessagePull{Consumer: consumer})
	c.ExpectNothing()
	c.Send(q, "a", "b") // which a waiting pull does not hold up
	c.Write(ack(openwire.AckStandard, c.Receive("a")...))
	c.ExpectNothing()
	c.Write(&openwire.MessagePull{Consumer: consumer, Timeout: -1}, &openwire.MessagePull{Consumer: consumer})
	c.Receive("b")
	c.Call(remove(consumer, -1))
	c.ExpectNothing()
	c.ExpectQueue("q", "b")
}

func TestABrowserIsSentOnlyWhatItHasCreditFor(t *testing.T) {
	c := start(t, "").connect()
	texts := openwiretest.Numbered(7)
	delayed := c.Text(q, "delayed")
	delayed.Properties = must(openwire.EncodeMap(openwire.Map{{Name: "AMQ_SCHEDULED_DELAY", Value: int64(3_600_000)}}))
	c.Call(delayed)
	c.Send(q, texts...)
	for _, prefetch := range []int32{0, 1} {
		browser := c.Consumer(q, prefetch)
		browser.Browser = true
		c.Call(browser)
		for _, text := range texts[:6] {
			d := c.Receive(text)
			c.ExpectNothing()
			c.Write(&openwire.MessagePull{Consumer: browser.ID, Timeout: -1}, ack(openwire.AckStandard, d...))
		}
		c.Receive("6")
		c.ExpectNoMessage()
	}
}

func TestAConnectionHasALimitOfBrowsers(t *testing.T) {
	c := start(t, "").connect()
	browser := func() *openwire.ConsumerInfo {
		info := c.Consumer(q, 1)
		info.Browser = true
		return info
	}
	first := browser()
	c.Call(first)
	for range 99 {
		c.Call(browser())
	}
	c.ExpectRefusal(browser(), "JMSException", "100 browsers")
	c.Call(remove(first.ID, -1), browser())
}

func TestADurableSubscriptionKeepsMessagesUntilItChangesOrIsRemoved(t *testing.T) {
	b := start(t, "")
	subscribe := func(selector string) (*openwiretest.Client, *openwire.ConsumerInfo) {
		c := b.connectWith(openwire.ConnectionInfo{ClientID: "app"})
		info := c.Consumer(topic("t"), 10)
		info.Subscription, info.Selector = "s", selector
		c.Call(info)
		return c, info
	}
	c, _ := subscribe("")
	c.Call(closing(c, -1))
	b.connect().Send(topic("t"), "while away")
	b.Restart()

	c, _ = subscribe("")
	c.Receive("while away")
	unsubscribe := &openwire.RemoveSubscriptionInfo{Subscription: "s", ClientID: "app"}
	c.ExpectRefusal(unsubscribe, "JMSException", "has a consumer")
	c.Call(closing(c, -1))

	c, info := subscribe("a IS NULL")
	c.Send(topic("t"), "after the change")
	c.Receive("after the change")
	c.Call(remove(info.ID, -1), unsubscribe)
	c.ExpectRefusal(unsubscribe, "InvalidDestinationException", "no subscription")
}

func TestExclusiveAndNoLocalConsumers(t *testing.T) {
	b := start(t, "")
	c, other := b.connect(), b.connect()
	exclusive, noLocal := c.Consumer(q, 10), c.Consumer(topic("t"), 10)
	exclusive.Exclusive, noLocal.Exclusive, noLocal.NoLocal = true, true, true
	other.Consume(q, 10)
	c.Call(exclusive, noLocal)

	c.Send(topic("t"), "own")
	other.Send(topic("t"), "another's")
	c.Receive("another's")
	other.Send(q, "a", "b")
	c.Receive("a", "b")
	c.Call(remove(exclusive.ID, -1))
	other.Receive("a", "b")
}

func TestASubscriberThatAcknowledgesLazilyIsAskedToBeforeItReachesMaxBacklog(t *testing.T) {
	c := start(t, `<limits max-backlog="1MiB"/>`).connect()
	subscriber := c.Consume(topic("t"), 32767)
	text := strings.Repeat("x", 50<<10)
	for range 10 {
		c.Send(topic("t"), text, text, text)
		d := c.Receive(text, text, text)
		if control := openwiretest.Expect[*openwire.ConsumerControl](c); *control.Consumer != *subscriber.ID || control.Prefetch != 32767 {
			t.Fatalf("got %+v; want the subscriber's own prefetch", control)
		}
		c.Call(ack(openwire.AckStandard, d...))
	}
}

func TestAMessageThatOpenWireCannotCarryBecomesADeadLetter(t *testing.T) {
	b := start(t, `<limits max-header-bytes="1MiB"/>`)
	native, c := b.native(), b.connect()
	must(native.Put(t.Context(), "q", client.Message{CorrelationID: strings.Repeat("x", 70_000)}))
	c.Send(q, "next")
	c.Consume(q, 1)
	c.Receive("next")
	if reason := must(native.Get(t.Context(), "DLQ.q", nil)).DeadReason; !strings.Contains(reason, "cannot be delivered over OpenWire") {
		t.Errorf("the reason is %q", reason)
	}
}

// With jms.alwaysSessionAsync=false, a listener runs on the thread that reads the socket.
func TestAClientMaySendWhileItDoesNotReadItsDeliveries(t *testing.T) {
	c := start(t, "").connect()
	large := strings.Repeat("x", 1<<20)
	texts := slices.Repeat([]string{large}, 16)
	c.Send(q, texts...)
	c.Write(c.Consumer(q, 100))
	c.Receive(large)
	for range texts {
		c.Write(c.Text(topic("unheard"), large))
	}
	c.Receive(texts[1:]...)
}

func TestOnlyTheJavaClientGetsItsStringsInOrdinaryUTF8(t *testing.T) {
	const ordinary, modified = "\U0001F600", "\xED\xA0\xBD\xED\xB8\x80"
	java := must(openwire.EncodeMap(openwire.Map{{Name: "PlatformDetails", Value: "Java"}}))
	b := start(t, "")
	for want, offers := range map[string][]openwire.WireFormatInfo{
		ordinary: {{Version: 12}, {Version: 10, Options: java}},
		modified: {{Version: 10}, {Version: 11}},
	} {
		for _, offer := range offers {
			c := b.dial()
			c.Write(&offer)
			openwiretest.Expect[*openwire.WireFormatInfo](c)
			openwiretest.Expect[*openwire.BrokerInfo](c)
			c.Open(fmt.Sprint("ID:", offer.Version, offer.Options == ""), openwire.ConnectionInfo{})
			m := c.Text(topic("t"), "")
			m.Kind, m.Content = openwire.MapMessage, must(openwire.EncodeMap(openwire.Map{{Name: "face", Value: ordinary}}))
			m.Properties = m.Content
			c.Consume(topic("t"), 1)
			c.Call(m)
			got := openwiretest.Expect[*openwire.MessageDispatch](c).Message
			if !strings.HasSuffix(got.Content, want) || !strings.HasSuffix(got.Properties, want) {
				t.Errorf("the client that offers %+v gets the body %q and the properties %q", offer, got.Content, got.Properties)
			}
		}
	}
}
