package adapter_test

import (
	"bytes"
	"compress/zlib"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/convert"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

func TestEachBodyTypeOutlivesARestartWithItsSendersID(t *testing.T) {
	b := start(t, "")
	c := b.connect()
	var sent []*openwire.Message
	for kind, content := range map[openwire.MessageKind]string{
		openwire.PlainMessage:  "",
		openwire.TextMessage:   openwire.EncodeText(strings.Repeat("péars ", 50_000)),
		openwire.BytesMessage:  strings.Repeat("\x00\xff", 100_000),
		openwire.MapMessage:    must(openwire.EncodeMap(openwire.Map{{Name: "crates", Value: int32(2)}})),
		openwire.StreamMessage: must(openwire.EncodeStream(openwire.List{true, 1.5})),
		openwire.ObjectMessage: "\xac\xed\x00\x05",
	} {
		m := c.Text(q, "")
		m.Kind, m.Content = kind, content
		c.Call(m)
		sent = append(sent, m)
	}
	b.Restart()
	c = b.connect()
	c.Consume(q, 10)
	for _, want := range sent {
		got := openwiretest.Expect[*openwire.MessageDispatch](c).Message
		if got.Kind != want.Kind || got.Content != want.Content || convert.IDText(got.ID) != convert.IDText(want.ID) {
			t.Errorf("the message %s of kind %d came as %s of kind %d, with %.40q",
				convert.IDText(want.ID), want.Kind, convert.IDText(got.ID), got.Kind, got.Content)
		}
	}
}

func TestASelectorSeesTheSendersHeaders(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "other")
	wanted := c.Text(q, "wanted")
	wanted.Timestamp, wanted.Type = 1234, "order"
	c.Call(wanted)
	consumer := c.Consumer(q, 10)
	consumer.Selector = "JMSMessageID = '" + convert.IDText(wanted.ID) + "' AND JMSTimestamp = 1234 AND JMSType = 'order'"
	c.Call(consumer)
	c.Receive("wanted")
	c.ExpectNothing()

	malformed := c.Consumer(q, 10)
	malformed.Selector = "a = "
	c.ExpectRefusal(malformed, "InvalidSelectorException", "bad-selector")
	malformed.Selector = ""
	c.Call(malformed) // the refusal has left the id free
	c.Receive("other")
}

func TestPipelinedSendsAreAnsweredInOrder(t *testing.T) {
	c := start(t, "").connect()
	texts := openwiretest.Numbered(3000)
	var sends []openwire.Object
	for i, text := range texts {
		m := c.Text(q, text)
		m.Header = openwire.Header{CommandID: int32(i), ResponseRequired: true}
		sends = append(sends, m)
	}
	c.Write(sends...)
	for i := range sends {
		if id := openwiretest.Expect[*openwire.Response](c).CorrelationID; id != int32(i) {
			t.Fatalf("response %d answers command %d", i, id)
		}
	}
	c.ExpectQueue("q", texts...)
}

func TestARefusedSendLeavesTheConnectionOpen(t *testing.T) {
	c := start(t, `<queues><queue name="q" max-messages="1"/></queues><limits max-frame="64KiB"/>`).connect()
	c.Send(q, "fits")
	c.ExpectRefusal(c.Text(q, "x"), "ResourceAllocationException", "queue-full")
	c.ExpectRefusal(c.Text(queue("a..b"), "x"), "InvalidDestinationException", "empty part")
	c.ExpectRefusal(c.Text(queue("r"), strings.Repeat("x", 300_000)), "JMSException", "max-frame is 65536")
	c.ExpectRefusal(compressed(c.Text(queue("r"), strings.Repeat("x", 300_000))), "JMSException", "max-frame")
	c.Write(c.Text(q, "not awaited"))
	c.ExpectError("queue-full")

	c.Call(compressed(c.Text(queue("r"), "inflated")))
	c.ExpectQueue("r", "inflated")
	c.ExpectQueue("q", "fits")
}

func compressed(m *openwire.Message) *openwire.Message {
	var content bytes.Buffer
	w := zlib.NewWriter(&content)
	must(w.Write([]byte(m.Content)))
	must(0, w.Close())
	m.Content, m.Compressed = content.String(), true
	return m
}

func TestAProducersWindowComesBackWhetherItsMessageIsStoredOrRefused(t *testing.T) {
	c := start(t, "").connect()
	c.Write(c.Text(q, "before any producer has a window"))
	c.ExpectNothing()

	stored, refused := c.Text(q, "stored"), c.Text(queue(">"), "refused")
	stored.Properties = must(openwire.EncodeMap(openwire.Map{{Name: "n", Value: int32(1)}}))
	c.Call(&openwire.ProducerInfo{ID: stored.Producer, WindowBytes: 2048})
	for _, m := range []*openwire.Message{stored, refused} {
		c.Write(m)
		if m == refused {
			c.ExpectError("bad-destination")
		}
		got := openwiretest.Expect[*openwire.ProducerAck](c)
		if want := 1024 + len(m.Content) + len(m.Properties); int(got.Bytes) != want || *got.Producer != *m.Producer {
			t.Errorf("%v gets %d bytes back; want %d for %v", got.Producer, got.Bytes, want, m.Producer)
		}
	}
	c.Send(q, "awaited")
	c.ExpectNothing()
}

func TestCompositesAndWildcards(t *testing.T) {
	b := start(t, "")
	c, subscriber := b.connect(), b.connect()
	subscriber.Consume(topic("news.>"), 10)
	c.Send(queue("NL.a,NL.b,topic://news.x.y"), "to all")
	if from := subscriber.Receive("to all")[0].Message.Destination; *from != *topic("news.x.y") {
		t.Errorf("the message is from %v", from)
	}
	c.Consume(queue("NL.*"), 10)
	both := c.Receive("to all", "to all")
	c.Call(ack(openwire.AckIndividual, both[1])) // the two have one message id
	c.ExpectQueue(both[0].Destination.Name, "to all")
	c.ExpectQueue(both[1].Destination.Name)
}

func TestASendPastMaxFrameGivesItsWindowBack(t *testing.T) {
	c := start(t, `<limits max-frame="64KiB"/>`).connect()
	m := c.Text(q, strings.Repeat("x", 100_000))
	c.Call(&openwire.ProducerInfo{ID: m.Producer, WindowBytes: 2048})
	c.Write(m)
	c.ExpectError("max-frame")
	if got := openwiretest.Expect[*openwire.ProducerAck](c); int(got.Bytes) < 1024+len(m.Content) || *got.Producer != *m.Producer {
		t.Errorf("%v gets %d bytes back", got.Producer, got.Bytes)
	}
}

// halfSurrogate is how Java writes the first half of an emoji, which a program has cut in two.
const halfSurrogate = "\xED\xA0\xBD"

func TestAMalformedSendIsRefusedAndItsConnectionGoesOn(t *testing.T) {
	c := start(t, "").connect()
	m := c.Text(q, "refused")
	m.CorrelationID = "cut " + halfSurrogate
	c.ExpectRefusal(m, "JMSException", "surrogate")
	c.Send(q, "next")
	c.ExpectQueue("q", "next")
}

func TestAPoisonAckWithAMalformedCauseMakesItsDeadLetter(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "a")
	c.Consume(q, 1)
	poison := ack(openwire.AckPoison, c.Receive("a")...)
	poison.PoisonCause = &openwire.Exception{Class: "Failure", Text: "cut " + halfSurrogate}
	c.Call(poison)
	c.ExpectQueue("DLQ.q", "a")
}
