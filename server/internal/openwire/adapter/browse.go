package adapter

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/openwire"
)

const (
	// maxBrowsers bounds a connection's browsers, which the broker does not count.
	maxBrowsers = 100
	// maxPageMessages bounds a page, whatever the browser's prefetch.
	maxPageMessages = 500
)

// A browser lists a queue page by page, as its client acknowledges the messages.
type browser struct {
	page           protocol.Request // for the next page
	prefetch       int
	unacknowledged int
	waitsForCredit bool
}

func (c *connection) addBrowser(added *consumer, info *openwire.ConsumerInfo) *protocol.Error {
	b := &browser{page: protocol.Request{Command: protocol.Browse, Selector: strings.Clone(info.Selector)}, prefetch: max(int(info.Prefetch), 1)}
	b.page.Destination = c.destinationToWOMP(added.destination)
	if err := b.page.Validate(&c.limits.Limits); err != nil {
		return err
	}
	if b.page.Destination == sharedDeadLetterQueue {
		c.server.WarnOfInstruction(b.page.Destination, foreign.SharedDeadLetterQueue, "a browser lists one queue, and dead letters go to DLQ.NAME")
	}
	c.mu.Lock()
	if c.browserCount == maxBrowsers {
		c.mu.Unlock()
		return protocol.Errorf(protocol.TooLarge, "a connection may have %d browsers open", maxBrowsers)
	}
	added.browser = b
	c.register(added)
	first := c.nextPage(added, info.Header)
	c.mu.Unlock()
	*c.add(protocol.Browse) = first
	return nil
}

// nextPage returns the request for as many messages as a browser has credit for. Its reply answers a command. mu is held.
func (c *connection) nextPage(to *consumer, command openwire.Header) protocol.Request {
	b := to.browser
	b.waitsForCredit = false
	r := b.page
	r.Limit = min(b.prefetch-b.unacknowledged, maxPageMessages)
	c.onReplyLocked(&r, func(reply *protocol.Reply) {
		c.writeAnswer(command, reply.Err)
		if reply.Err != nil && command.ResponseRequired {
			c.unregister(to)
		}
		if c.bySubscription[to.subscription] != nil && !c.conn.OutputLost() {
			c.writePage(to, reply)
		}
	})
	return r
}

func (c *connection) writePage(to *consumer, page *protocol.Reply) {
	b := to.browser
	for i := range page.Messages {
		m := &page.Messages[i]
		if m.State == protocol.StateDelayed {
			continue
		}
		if _, err := c.dispatch(to, m); err != nil {
			c.writeAnswer(openwire.Header{}, protocol.Errorf(protocol.TooLarge, "the browser cannot show the message %s: %v", m.MessageID, err))
			continue
		}
		b.unacknowledged++
	}
	b.page.After = page.Next
	switch {
	case page.Next == "":
		c.writeNoMessage(to)
	case b.hasCredit():
		c.submitAside(c.nextPage(to, openwire.Header{}))
	default:
		b.waitsForCredit = true
	}
}

// hasCredit counts on a client to acknowledge when its program has taken half of the prefetch.
func (b *browser) hasCredit() bool { return b.unacknowledged <= b.prefetch/2 }

func (c *connection) creditBrowser(to *consumer, count int) {
	c.changeBrowser(to, func(b *browser) { b.unacknowledged = max(b.unacknowledged-max(count, 0), 0) })
}

// changeBrowser calls change with mu held, and asks for the next page if the change has given the browser credit.
func (c *connection) changeBrowser(to *consumer, change func(*browser)) {
	c.mu.Lock()
	b := to.browser
	change(b)
	if !b.waitsForCredit || !b.hasCredit() {
		c.mu.Unlock()
		return
	}
	next := c.nextPage(to, openwire.Header{})
	c.mu.Unlock()
	*c.add(protocol.Browse) = next
}
