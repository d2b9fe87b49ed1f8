package broker

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
)

// A consumer is one SUBSCRIBE on one connection, or one GET.
type consumer struct {
	conn    *Conn
	id      string // empty for a GET
	sources []protocol.Destination
	classic bool
	tag     uint64

	selector      *selector.Selector
	pick          pick
	rule          *rule
	acknowledges  bool
	ackTimeout    time.Duration
	prefetch      int
	groupPrefetch int
	exclusive     bool
	topicQueue    *queue // where it takes from topics

	// Where it stands for another broker, or for a consumer there:
	party   uint64   // which connection there
	credit  int      // its waiting GETs, which prefetch does not bound
	pledges *pledges // its deliveries are transfers

	awaitsHeadroom bool // the disk has no space for its next pledge

	taps     list[tap]
	parked   list[tap]
	polls    list[poll]
	scans    int
	horizon  uint64 // a GET whose wait is over does not look at later ids
	stopped  bool
	ended    bool
	woken    bool
	place    link[consumer] // among its connection's
	starving link[consumer]

	staged      list[delivery] // wait, in order, for their content or their rule
	stagedBytes int
	loading     bool
	unsettled   list[delivery]
	counted     int    // the deliveries that count against prefetch
	excused     uint64 // deliveries before this serial were behind one that has been blamed
}

func (c *consumer) isGet() bool { return c.id == "" }

func (c *consumer) beyondHorizon(e *entry) bool { return c.horizon != 0 && e.id >= c.horizon }

// newConsumer checks what GET and SUBSCRIBE have in common. It changes nothing.
func (b *Broker) newConsumer(conn *Conn, r *protocol.Request, rule *rule) (*consumer, *protocol.Error) {
	if err := b.roomForConsumer(); err != nil {
		return nil, err
	}
	c := &consumer{
		conn: conn, classic: r.Classic, tag: r.Tag, rule: rule,
		acknowledges: r.AckMode == protocol.AckClient, ackTimeout: r.AckTimeout, groupPrefetch: max(r.GroupPrefetch, 1),
	}
	var err *protocol.Error
	if c.sources, err = protocol.ParseDestinations(nil, strings.Clone(r.Destination), &b.config.Limits.Limits); err != nil {
		return nil, err
	}
	c.sources = distinct(c.sources)
	fresh := 0
	for _, d := range c.sources {
		if err := b.checkSource(conn, d, r.Command); err != nil {
			return nil, err
		}
		if d.Kind == protocol.Queue && !d.IsPattern() && b.queues[d] == nil {
			if err := b.mayCreate(conn, d, fresh); err != nil {
				return nil, err
			}
			fresh++
		}
	}
	if err := b.journal.checkPrice(fromHeadroom, b.fedQueuesPrice(c.sources)); err != nil {
		return nil, err
	}
	c.selector, err = b.compile(r.Selector)
	return c, err
}

func (b *Broker) roomForConsumer() *protocol.Error {
	if limit := b.config.Limits.MaxSubscriptions; b.consumerCount >= limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-subscriptions of %d, waiting GETs included", limit)
	}
	return nil
}

func (b *Broker) compile(source string) (*selector.Selector, *protocol.Error) {
	if source == "" {
		return nil, nil
	}
	return selector.Compile(strings.Clone(source), b.config.Limits.MaxSelectorBytes, b.config.Limits.MaxSelectorDepth)
}

func (b *Broker) checkSource(c *Conn, d protocol.Destination, command protocol.Command) *protocol.Error {
	switch {
	case d.Kind == protocol.Subscription:
		return protocol.Errorf(protocol.BadDestination, "%s takes nothing from %s; SUBSCRIBE to its topic with its name", command, d)
	case isTopic(d) && command == protocol.Get:
		return protocol.Errorf(protocol.BadDestination, "%s is a topic, which keeps nothing to GET; SUBSCRIBE to it, with prefetch 0 to poll", d)
	case isTemporary(d):
		return b.checkOwner(c, d)
	}
	return b.mayReceive(c, d)
}

// open starts a consumer on the queues that it names or matches, present and future.
func (b *Broker) open(c *consumer) {
	b.openNamed(c)
	for q := range b.unattached(c, false) {
		b.attach(c, q)
	}
}

// openNamed leaves out the present queues that only a wildcard matches.
func (b *Broker) openNamed(c *consumer) {
	for i, d := range c.sources {
		if !isTopic(d) && !d.IsPattern() && !slices.Contains(c.sources[:i], d) {
			b.attach(c, b.ensureQueue(c.conn, d))
		}
	}
	for _, d := range c.sources {
		if d.Kind == protocol.Queue && d.IsPattern() {
			b.queuePatterns.add(d, c)
		}
	}
	if c.topicQueue != nil {
		b.attach(c, c.topicQueue)
	}
	c.conn.consumers.push(&c.place, c)
	b.consumerCount++
	b.noteDemand(c)
}

// unattached yields the queues that a consumer's wildcards give it, and that it does not yet take from.
func (b *Broker) unattached(c *consumer, skipEmpty bool) iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		if !slices.ContainsFunc(c.sources, func(d protocol.Destination) bool { return d.Kind == protocol.Queue && d.IsPattern() }) {
			return
		}
		attached := map[*queue]bool{}
		for t := range c.taps.all {
			attached[t.queue] = true
		}
		for q := range b.queueOrder.all {
			if (q.length > 0 || !skipEmpty) && b.covers(c, q) && !attached[q] && !yield(q) {
				return
			}
		}
	}
}

func (b *Broker) covers(c *consumer, q *queue) bool {
	return matchesAny(c.sources, q.destination) && b.mayReceive(c.conn, q.destination) == nil
}

// end stops a consumer. The deliveries that it has been sent stay unsettled.
func (b *Broker) end(c *consumer) {
	if c.ended {
		return
	}
	c.ended = true
	b.consumerCount--
	b.noteDemand(c)
	c.starving.unlink()
	delete(c.conn.subscriptions, c.id)
	b.unstage(c)
	for t := c.taps.front(); t != nil; t = c.taps.front() {
		b.detach(t)
	}
	for _, d := range c.sources {
		if d.Kind == protocol.Queue && d.IsPattern() {
			b.queuePatterns.remove(d, c)
		}
	}
	for p := c.polls.front(); p != nil; p = c.polls.front() {
		b.answerEmpty(p)
	}
	if q := c.topicQueue; q != nil && q.isPlainSubscription() && q.taps.len == 0 {
		b.retire(q)
	}
	c.dismiss()
}

// dismiss lets the connection forget an ended consumer that holds nothing.
func (c *consumer) dismiss() {
	if c.ended && c.unsettled.len == 0 {
		c.place.unlink()
	}
}

// distinct drops repeats, and keeps the order.
func distinct[T comparable](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
