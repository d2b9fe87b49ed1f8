package broker

import (
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// Producers wait while the log is behind with its syncs or its compaction. Light producers are not
// the cause of that, so they go on until they have used up an allowance that they all share.
//
// A request is checked by its size before it runs, and by its price once it is planned. Routes and subscribers can make
// the price far larger than the size, and other requests can use the allowance up while a job or a task plans this one.
const (
	// A producer is light while it has stored less than lightBytes in the current lightInterval.
	lightBytes    = 1 << 20
	lightInterval = time.Second

	// The allowance is at most a quarter of one of the log's segments, which are smaller on a small disk.
	maxLightAllowance     = 4 << 20
	roomPerLightAllowance = 256
)

// throttle is the state of holding producers back.
type throttle struct {
	waiting     []*Conn
	passedBytes int64 // that light producers have stored while the log has been behind
}

// A storeRate is the price of what a connection has stored in its current lightInterval.
type storeRate struct {
	bytes   int64
	since   int64 // on the steady clock
	passing bool  // the log was behind when its current request began, or came back from a job
}

// recentBytes starts a new interval if the last one is over.
func (c *Conn) recentBytes() int64 {
	if now := c.broker.steady.Now(); now-c.stored.since >= lightInterval.Milliseconds() {
		c.stored.bytes, c.stored.since = 0, now
	}
	return c.stored.bytes
}

// price is the most that the plan writes.
func (p *plan) price() int64 { return p.messagePrice + p.valuePrice }

// countStored follows the storing of a connection's messages, which have that price.
func (c *Conn) countStored(price int64) {
	c.stored.bytes = c.recentBytes() + price
	if c.stored.passing {
		c.broker.throttle.passedBytes += price
	}
}

// mustWait reports whether a connection must wait for the log before it stores that many bytes.
func (c *Conn) mustWait(bytes int64) bool {
	b := c.broker
	if !c.stored.passing || b.stopping || !b.journal.Behind() {
		return false
	}
	allowance := min(maxLightAllowance, b.journal.LogRoom()/roomPerLightAllowance)
	return c.recentBytes()+bytes >= lightBytes || b.throttle.passedBytes+bytes > allowance
}

// noteLog records whether the log is behind as the connection's request begins or goes on.
func (c *Conn) noteLog() { c.stored.passing = c.broker.journal.Behind() }

func (c *Conn) startThrottle() {
	c.throttled = true
	c.broker.throttle.waiting = append(c.broker.throttle.waiting, c)
}

// throttleIfAhead holds back a producer whose next request would take it too far ahead of the disk.
func (b *Broker) throttleIfAhead(c *Conn, r *protocol.Request, content string) {
	stores := r.Command == protocol.Put && r.Transaction == "" || r.Command == protocol.Commit || linkwire.VerbOf(r).HasMessage()
	if !stores || b.stopping || !c.mayRun(r) {
		return
	}
	c.noteLog()
	if !c.stored.passing {
		return
	}
	bytes := int64(max(len(content), len(r.Body)))
	if tx, _ := c.transaction(r.Transaction); tx != nil {
		bytes += tx.bytes
	}
	if c.mustWait(bytes) {
		c.startThrottle()
	}
}

// awaitLog has a planned request go on in the function then, once the log has caught up. The connection's later requests wait.
func (req *request) awaitLog(then func() *protocol.Error) {
	c := req.conn
	c.suspended, c.afterThrottle = true, then
	c.startThrottle()
}

// runWaiting goes on with a connection's requests, beginning with the one that awaitLog has held back.
func (b *Broker) runWaiting(c *Conn) {
	then := c.afterThrottle
	switch {
	case then == nil || c.throttled:
	case c.released:
		c.suspended, c.afterThrottle = false, nil
	case b.journal.Behind() && !b.stopping:
		c.startThrottle() // without being planned again, so that it keeps its place among the waiting producers
	default:
		c.suspended, c.afterThrottle, c.stored.passing = false, nil, false
		if err := then(); err != nil {
			c.current.refuse(err)
		}
	}
	b.runPending(c)
}

// endThrottle lets all producers go on if the log has caught up.
func (b *Broker) endThrottle() {
	if b.journal.Behind() {
		return
	}
	for _, c := range b.throttle.waiting {
		c.throttled = false
		b.work.runnable.Push(c)
	}
	b.throttle = throttle{}
}
