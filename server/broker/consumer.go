package broker

import (
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/selector"
)

// A consumer is one SUBSCRIBE on one connection, one GET, or a link's proxy.
type consumer struct {
	conn    *Conn
	id      string // empty for a GET
	sources []protocol.Destination
	classic bool
	tag     uint64

	selector      *selector.Selector
	filter        backlog.Filter
	messageID     string // that the filter's number is of
	rule          *rule
	needsAcks     bool
	ackTimeout    time.Duration
	prefetch      int
	groupPrefetch int
	exclusive     bool
	viewsOnly     bool   // see extension.FlagViewOnly
	topicQueue    *queue // if it takes from topics

	clientRedelivers bool // see extension.FlagClientRedelivery

	// Of a proxy:
	party      uint64 // which connection on the other broker it stands for
	remoteGets int    // deliveries that it may take beyond its prefetch
	transfers  bool   // its deliveries move messages to the other broker for good

	bindings        container.List[binding]
	bindingsByQueue *container.Map[*queue, *binding] // nil while it has few
	search          *wildcardSearch                  // if it has a wildcard
	starting        *task                            // that binds it eagerly
	parked          container.List[binding]          // wait for the consumer to have credit
	gets            container.List[pendingGet]
	overdueGets     container.List[pendingGet] // whose wait is over
	evaluations     int                        // of its selector, that jobs are running
	postponed       int                        // searches for its messages that a later step goes on with
	horizon         uint64                     // a GET whose wait is over does not look at ids from this one on; 0 for none
	pause           *pause                     // nil unless it waits for a rolled-back message
	stopped         bool
	ended           bool
	credited        bool // it is on the work list

	inConn, inBlocked, inPause container.Node[consumer]

	staged         container.List[delivery] // wait, in order, for their content or their rule
	stagedBytes    int
	hasStagedJob   bool
	unacknowledged container.List[delivery]
	prefetched     int    // the deliveries that count against prefetch
	excusedBefore  uint64 // deliveries before this serial waited behind one that has counted a failure
}

func (c *consumer) isGet() bool { return c.id == "" }

// newConsumer checks what GET and SUBSCRIBE have in common. It changes nothing.
func (b *Broker) newConsumer(conn *Conn, r *protocol.Request, rule *rule) (*consumer, *protocol.Error) {
	if err := b.checkConsumerLimit(); err != nil {
		return nil, err
	}
	sources, err := protocol.ParseDestinations(nil, strings.Clone(r.Destination), &b.config.Limits.Limits)
	if err != nil {
		return nil, err
	}
	c := &consumer{
		conn: conn, sources: container.Distinct(sources), classic: r.Classic, tag: r.Tag, rule: rule,
		needsAcks: r.AckMode == protocol.AckClient, ackTimeout: r.AckTimeout, groupPrefetch: max(r.GroupPrefetch, 1),
	}
	fresh := 0
	for _, d := range c.sources {
		if err := b.checkSource(conn, d, r.Command); err != nil {
			return nil, err
		}
		if d.Kind == protocol.Queue && !d.IsPattern() && b.queues.byName.Get(d) == nil {
			if err := b.checkCreate(conn, d, fresh); err != nil {
				return nil, err
			}
			fresh++
		}
	}
	if err := b.journal.CheckPrice(journal.Headroom, b.fedQueuesPrice(c.sources)); err != nil {
		return nil, err
	}
	c.selector, err = c.compileSelector(r)
	return c, err
}

func (b *Broker) checkConsumerLimit() *protocol.Error {
	if limit := b.config.Limits.MaxSubscriptions; b.usage.consumers >= limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-subscriptions of %d, waiting GETs included", limit)
	}
	return nil
}

func (b *Broker) checkSource(c *Conn, d protocol.Destination, command protocol.Command) *protocol.Error {
	switch {
	case d.Kind == protocol.Subscription:
		return protocol.Errorf(protocol.BadDestination, "%s takes nothing from %s; SUBSCRIBE to its topic with its name", command, d)
	case dest.IsTopic(d) && command == protocol.Get:
		return protocol.Errorf(protocol.BadDestination, "%s is a topic, which keeps nothing to GET; SUBSCRIBE to it, with prefetch 0 to poll", d)
	case dest.IsTemporary(d):
		return b.checkOwner(c, d)
	}
	return c.checkReceive(d)
}

// startConsumer binds a consumer to the queues that it names or matches, present and
// future. It reports whether it recorded a new queue.
func (b *Broker) startConsumer(c *consumer) (recorded bool) {
	c.inheritPause()
	for _, d := range c.sources {
		if !dest.IsTopic(d) && !d.IsPattern() {
			q, defined := b.ensureQueue(d, c.conn.account)
			recorded = recorded || defined
			if c.bindingOn(q) == nil {
				c.bind(q)
			}
		}
	}
	if c.topicQueue != nil {
		c.bind(c.topicQueue)
	}
	c.conn.addConsumer(c)
	b.usage.consumers++
	if c.hasQueuePattern() {
		b.startOnPatterns(c)
	}
	c.announce()
	return recorded
}

// announce tells the links that what a client's consumer would take has changed.
func (c *consumer) announce() {
	if c.conn.link == nil {
		c.conn.broker.links.ConsumerChanged(c.linkState())
	}
}

func (b *Broker) setStopped(c *consumer, stopped bool) {
	c.stopped = stopped
	if stopped {
		b.requeueStaged(c)
	} else {
		c.markCredited()
	}
	c.announce()
}

// endConsumer stops a consumer for good. The deliveries that it has been sent stay unacknowledged.
func (b *Broker) endConsumer(c *consumer) {
	if c.ended {
		return
	}
	c.ended = true
	b.usage.consumers--
	c.announce()
	c.inBlocked.Remove()
	c.leavePause()
	c.conn.subscriptions.Delete(c.id)
	b.requeueStaged(c)
	c.conn.unindexConsumer(c)
	if c.hasQueuePattern() {
		b.endOnPatterns(c)
	}
	if bound := c.bindingOn(c.topicQueue); bound != nil {
		bound.unbind()
	}
	b.repeatInSteps(nil, func() bool { return c.bindings.Len() > 0 }, func() { c.bindings.Front().unbind() })
	b.repeatInSteps(nil, func() bool { return c.gets.Len() > 0 }, func() { b.answerEmpty(c.gets.Front()) })
	if q := c.topicQueue; q != nil && q.isNonDurableSubscription() && q.bindings.Len() == 0 {
		b.removeQueue(q)
	}
	c.forgetIfDone()
}

// forgetIfDone lets the connection forget an ended consumer that holds nothing.
func (c *consumer) forgetIfDone() {
	if c.ended && c.unacknowledged.Len() == 0 {
		c.inConn.Remove()
	}
}
