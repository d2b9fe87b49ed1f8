package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/internal/budget"
)

// staging bounds what the jobs of all of a connection's consumers read ahead of its client. Large messages
// have their own turns, because they may wait for the budget and small ones must not wait behind them.
type staging struct {
	small, large stagingQueue
	largeRead    bool // a job for large messages has ended since the last write did
}

type stagingQueue struct {
	consumers container.FIFO[*consumer] // have staged deliveries, and wait for room
	bytes     int                       // that the running jobs count
}

// ruleJobBytes is what a job with a rule counts, whatever it reads. The size of a rule's result is not known, and a
// slow rule must leave room for the other consumers.
const ruleJobBytes = maxOutboxBytes / 16

func (d *delivery) isLarge() bool { return d.size >= budget.LargeBytes }

// queueStagedJob starts the job for a consumer's staged deliveries once its connection has room for them.
func (b *Broker) queueStagedJob(c *consumer) {
	first, staging := c.staged.Front(), &c.conn.outbox.staging
	switch {
	case first == nil:
		c.hasStagedJob = false
	case first.isLarge():
		staging.large.consumers.Push(c)
	default:
		staging.small.consumers.Push(c)
	}
	b.startStagedJobs(c.conn)
}

// startStagedJobs follows whatever may have made room: the end of a job, or the start of a write.
func (b *Broker) startStagedJobs(c *Conn) {
	staging := &c.outbox.staging
	for _, queue := range [...]*stagingQueue{&staging.small, &staging.large} {
		if queue == &staging.large && c.mustWriteBeforeReading() {
			return
		}
		for queue.consumers.Len() > 0 && queue.bytes+c.outbox.bytes < c.outboxLimit() {
			consumer, _ := queue.consumers.Pop()
			b.startStagedJob(consumer, queue)
		}
	}
}

// mustWriteBeforeReading reports that the next large message stays on disk until the client has taken the last one.
// A client may read nothing while it works on a message, and what is read ahead for it would keep idle clients waiting.
func (c *Conn) mustWriteBeforeReading() bool {
	box := &c.outbox
	return box.staging.largeRead && (box.writing != nil || box.bytes > 0) && c.transit.account.DeliveriesHalfUsed()
}
