package openwiretest

import (
	"fmt"

	"github.com/wompmq/womp/server/internal/openwire"
)

// Queue returns the queue with a name.
func Queue(name string) *openwire.Destination {
	return &openwire.Destination{Kind: openwire.Queue, Name: name}
}

// Topic returns the topic with a name.
func Topic(name string) *openwire.Destination {
	return &openwire.Destination{Kind: openwire.Topic, Name: name}
}

// Text returns a persistent TextMessage with the next id of the connection's one producer.
func (c *Client) Text(to *openwire.Destination, text string) *openwire.Message {
	c.sent++
	producer := &openwire.ProducerID{Connection: c.ID, Session: 1, Value: 1}
	return &openwire.Message{
		Kind: openwire.TextMessage, Destination: to, Producer: producer, ID: &openwire.MessageID{Producer: producer, ProducerSequence: c.sent},
		Persistent: true, Priority: 4, Content: openwire.EncodeText(text),
	}
}

// Send sends a TextMessage for each text, and waits for each response.
func (c *Client) Send(to *openwire.Destination, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		c.Call(c.Text(to, text))
	}
}

// Consumer returns the ConsumerInfo of a new consumer in session 1, without sending it.
func (c *Client) Consumer(from *openwire.Destination, prefetch int32) *openwire.ConsumerInfo {
	c.consumers++
	return &openwire.ConsumerInfo{ID: &openwire.ConsumerID{Connection: c.ID, Session: 1, Value: c.consumers}, Destination: from, Prefetch: prefetch}
}

// Consume adds a consumer.
func (c *Client) Consume(from *openwire.Destination, prefetch int32) *openwire.ConsumerInfo {
	c.t.Helper()
	info := c.Consumer(from, prefetch)
	c.Call(info)
	return info
}

// Receive takes the next frames, which must be dispatches of messages with these texts.
func (c *Client) Receive(texts ...string) (dispatches []*openwire.MessageDispatch) {
	c.t.Helper()
	for _, want := range texts {
		dispatch := Expect[*openwire.MessageDispatch](c)
		if dispatch.Message == nil || dispatch.Message.Content != openwire.EncodeText(want) {
			c.t.Fatalf("got %s; want the text %.100q", describe(dispatch), want)
		}
		dispatches = append(dispatches, dispatch)
	}
	return dispatches
}

// ExpectNoMessage takes the next frame, which must be the dispatch that ends a browse or a pull.
func (c *Client) ExpectNoMessage() {
	c.t.Helper()
	if dispatch := Expect[*openwire.MessageDispatch](c); dispatch.Message != nil {
		c.t.Fatalf("got %s; want a dispatch with no message", describe(dispatch))
	}
}

// ExpectQueue browses a queue, which must hold exactly the messages with these texts.
func (c *Client) ExpectQueue(name string, texts ...string) {
	c.t.Helper()
	browser := c.Consumer(Queue(name), int32(2*len(texts)+2))
	browser.Browser = true
	c.Call(browser)
	c.Receive(texts...)
	c.ExpectNoMessage()
	c.Call(&openwire.RemoveInfo{ID: browser.ID})
}

// Ack returns the MessageAck for a range of one consumer's dispatches.
func Ack(kind openwire.AckKind, dispatches ...*openwire.MessageDispatch) *openwire.MessageAck {
	first, last := dispatches[0], dispatches[len(dispatches)-1]
	return &openwire.MessageAck{
		Kind: kind, Consumer: last.Consumer, Destination: last.Destination, First: first.Message.ID, Last: last.Message.ID, Count: int32(len(dispatches)),
	}
}

// Numbered returns the texts "0", "1" and so on.
func Numbered(count int) []string {
	var texts []string
	for i := range count {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func describe(object openwire.Object) string {
	switch object := object.(type) {
	case nil:
		return "the end of the socket"
	case *openwire.ExceptionResponse:
		return fmt.Sprint("the exception ", *object.Exception)
	case *openwire.ConnectionError:
		return fmt.Sprint("the ConnectionError ", *object.Exception)
	case *openwire.MessageDispatch:
		if object.Message != nil {
			return fmt.Sprintf("a message from %s with the content %.100q", object.Destination.Name, object.Message.Content)
		}
	}
	return fmt.Sprintf("%#v", object)
}
