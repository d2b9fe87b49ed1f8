package stomp

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// maxBrowsers bounds a connection's browsers, which the broker does not count.
const maxBrowsers = 100

// browsedAck stands in the ack header of a browsed message. Clients acknowledge
// those as any other, which does nothing.
const browsedAck = "browsed"

// browse lists a queue page by page, on a goroutine of its own, so that the
// client's frames are still read meanwhile.
func (c *connection) browse(s *subscription, destination string, f *stompwire.Frame) *protocol.Error {
	if c.browserCount == maxBrowsers {
		return protocol.Errorf(protocol.TooLarge, "a connection may have %d browsers; UNSUBSCRIBE ends one", maxBrowsers)
	}
	page := protocol.Request{Command: protocol.Browse, Tag: s.tag(tagBrowse)}
	readSelection(&page, destination, f)
	if err := page.Validate(&c.limits.Limits); err != nil {
		return err
	}
	s.pages = make(chan result, 1)
	c.browserCount++
	c.register(s)

	// The first page keeps the frame's place in the order, and brings its receipt.
	first := c.add(protocol.Browse, page.Tag)
	readSelection(c.withReceipt(first, f), destination, f)
	first.Flags = 0
	c.submitBatch()

	c.conn.Go(func() {
		for {
			page.After = c.await(s.pages).value
			if page.After == "" {
				return
			}
			c.submit([]protocol.Request{page})
		}
	})
	return nil
}

// writePage writes a page, and returns where the next one starts, or "".
func (c *connection) writePage(s *subscription, r *protocol.Reply) (next string) {
	if s.ended || c.hasFinalFrame || c.conn.OutputLost() {
		return ""
	}
	for i := range r.Messages {
		if m := &r.Messages[i]; m.State != protocol.StateDelayed {
			c.writeMessage(s, m)
		}
	}
	if r.Next == "" {
		e := &c.encoder
		e.Begin("MESSAGE")
		e.Header("subscription", s.id)
		e.Header("destination", s.destination)
		e.Header("message-id", "0")
		e.Header("browser", "end")
		if s.mode != ackAuto && e.Version == stompwire.V12 {
			e.Header("ack", browsedAck)
		}
		e.End("")
	}
	return r.Next
}
