package broker

import (
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// Producers wait while the log is behind with its syncs or its compaction. Light producers are not
// the cause of that, so they go on until they have used up an allowance that they all share.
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
	passing bool  // its current request began while the log was behind
}

// recentBytes starts a new interval if the last one is over.
func (c *Conn) recentBytes() int64 {
	if now := c.broker.steady.Now(); now-c.stored.since >= lightInterval.Milliseconds() {
		c.stored.bytes, c.stored.since = 0, now
	}
	return c.stored.bytes
}

// countStored follows the storing of a connection's messages, which have that price.
func (c *Conn) countStored(price int64) {
	c.stored.bytes = c.recentBytes() + price
	if c.stored.passing {
		c.broker.throttle.passedBytes += price
	}
}

// throttleIfAhead holds back a producer whose next request would take it too far ahead of the disk.
func (b *Broker) throttleIfAhead(c *Conn, r *protocol.Request, content string) {
	stores := r.Command == protocol.Put && r.Transaction == "" || r.Command == protocol.Commit || linkwire.VerbOf(r).HasMessage()
	if !stores || b.stopping || !c.mayRun() {
		return
	}
	c.stored.passing = b.journal.Behind()
	if !c.stored.passing {
		return
	}
	bytes := int64(max(len(content), len(r.Body)))
	if tx, _ := c.transaction(r.Transaction); tx != nil {
		bytes += tx.bytes
	}
	allowance := min(maxLightAllowance, b.journal.LogRoom()/roomPerLightAllowance)
	if c.recentBytes()+bytes >= lightBytes || b.throttle.passedBytes+bytes > allowance {
		c.throttled = true
		b.throttle.waiting = append(b.throttle.waiting, c)
	}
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
