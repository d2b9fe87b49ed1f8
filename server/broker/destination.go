package broker

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/config"
)

func isTopic(d protocol.Destination) bool {
	return d.Kind == protocol.Topic || d.Kind == protocol.TempTopic
}

func isTemporary(d protocol.Destination) bool {
	return d.Kind == protocol.TempQueue || d.Kind == protocol.TempTopic
}

func matchesAny(patterns []protocol.Destination, d protocol.Destination) bool {
	return slices.ContainsFunc(patterns, func(p protocol.Destination) bool { return p.Matches(d) })
}

func joinDestinations(ds []protocol.Destination) string {
	if len(ds) == 1 {
		return ds[0].String()
	}
	names := make([]string, len(ds))
	for i, d := range ds {
		names[i] = d.String()
	}
	return strings.Join(names, ", ")
}

// parseStored reads a destination as String wrote it. It checks nothing, so a
// name that was once accepted can never keep the server from starting.
func parseStored(s string) protocol.Destination {
	for kind := protocol.Queue; kind <= protocol.Subscription; kind++ {
		if name, ok := strings.CutPrefix(s, protocol.Destination{Kind: kind}.String()); ok {
			return protocol.Destination{Kind: kind, Name: name}
		}
	}
	return protocol.Destination{}
}

// parseNames reads destinations that must each name one thing.
func parseNames(dst []protocol.Destination, s string, cfg *config.Config) ([]protocol.Destination, *protocol.Error) {
	ds, err := protocol.ParseDestinations(dst, s, &cfg.Limits.Limits)
	if err != nil {
		return nil, err
	}
	for _, d := range ds {
		if d.IsPattern() {
			return nil, protocol.Errorf(protocol.BadDestination, "%s has a wildcard, which only GET, SUBSCRIBE and STATS take", d)
		}
	}
	return distinct(ds), nil
}

// parseTargets reads destinations that can be sent to.
func parseTargets(dst []protocol.Destination, s string, cfg *config.Config) ([]protocol.Destination, *protocol.Error) {
	ds, err := parseNames(dst, s, cfg)
	for _, d := range ds {
		switch {
		case d.Kind == protocol.Subscription:
			return nil, protocol.Errorf(protocol.BadDestination, "nothing can be sent to %s; send to its topic", d)
		case d.Name == "":
			return nil, protocol.Errorf(protocol.BadDestination, "%s has no name; CREATE makes a temporary destination", d)
		}
	}
	return ds, err
}

// lookUp returns a queue, or a durable subscription's backlog, or nil.
func (b *Broker) lookUp(d protocol.Destination) *queue {
	if d.Kind != protocol.Subscription {
		return b.queues[d]
	}
	// Either part of CLIENT-ID/NAME may hold slashes of its own.
	for i := -1; i < len(d.Name); i++ {
		if i < 0 || d.Name[i] == '/' {
			if q := b.subscriptions[identity{d.Name[:max(i, 0)], d.Name[i+1:]}]; q != nil && q.subscription.durable {
				return q
			}
		}
	}
	return nil
}

// mayCreate reports why a queue cannot come into being beside that many others that are about to.
func (b *Broker) mayCreate(c *Conn, d protocol.Destination, others int) *protocol.Error {
	if d.Kind == protocol.Queue {
		if !b.config.Allows(d) {
			return protocol.Errorf(protocol.NotFound, "%s does not exist, and this server makes only the queues that its configuration lists", d)
		}
		if err := b.mayTapVirtualTopics(c, d); err != nil {
			return err
		}
	}
	if limit := b.config.Limits.MaxDestinations; len(b.queues)+b.temporaryTopics+others >= limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-destinations of %d; DEL with remove deletes a queue", limit)
	}
	return nil
}

func (b *Broker) newQueue(d protocol.Destination) *queue {
	d.Name = strings.Clone(d.Name)
	return &queue{destination: d, name: d.String(), policy: b.config.Policy(d)}
}

// ensureQueue creates a queue if need be. The current request of c, if any, waits for the record of that,
// unless the disk has no space and the record is deferred.
func (b *Broker) ensureQueue(c *Conn, d protocol.Destination) *queue {
	q := b.queues[d]
	created := q == nil
	if created {
		q = b.newQueue(d)
		b.register(q)
	}
	switch {
	case !q.undefined:
	case b.journal.affords(fromHeadroom, b.definitionPrice(d)):
		b.define(q)
		if c != nil {
			b.confirmRecords(c)
		}
	case created:
		b.deferDefinition(q)
	}
	return q
}

// register brings a new queue into being, in memory.
func (b *Broker) register(q *queue) {
	q.born = b.ids.next
	if q.owner == nil {
		b.queueNumber++
		q.number, q.undefined = b.queueNumber, true
	}
	b.enlist(q)
}

// define records that a queue exists, unless the log knows that already.
func (b *Broker) define(q *queue) {
	if q.undefined {
		q.undefined = false
		b.saveQueueNumber()
		b.journal.batch.Set(q.key(), q.destination.Name)
	}
}

// number names a durable subscription in the log.
func (b *Broker) number(q *queue) {
	b.queueNumber++
	q.number = b.queueNumber
	b.saveQueueNumber()
}

// saveQueueNumber sees to it that no recorded number is used twice, so that the
// entries of a removed queue can be cleared away at leisure.
func (b *Broker) saveQueueNumber() {
	b.journal.batch.Set(keyQueueNumber, strconv.FormatUint(uint64(b.queueNumber), 10))
}

func (b *Broker) enlist(q *queue) {
	b.queues[q.destination] = q
	b.queueOrder.push(&q.order, q)
	for _, t := range b.topics.virtual {
		if b.feeds(t.destination, q.destination) {
			t.virtualQueues = append(t.virtualQueues, q)
		}
	}
	for _, c := range distinct(b.queuePatterns.candidates(nil, q.destination.Name)) {
		if b.covers(c, q) {
			b.attach(c, q)
		}
	}
}

// retire removes a queue or a subscription. Its messages go in bounded steps,
// and those in flight when their deliveries end.
func (b *Broker) retire(q *queue) {
	q.retired = true
	if q.subscription != nil {
		b.unwire(q)
	} else {
		delete(b.queues, q.destination)
		q.order.unlink()
		for _, t := range b.topics.virtual {
			t.virtualQueues = without(t.virtualQueues, q)
		}
	}
	for t := q.taps.front(); t != nil; t = q.taps.front() {
		b.detach(t)
	}
	if q.number != 0 && !q.undefined {
		b.journal.batch.Unset(q.key())
	}
	if !b.clear(q) {
		b.doomed = append(b.doomed, q)
		b.after(0, &b.reaper)
	}
}

// clear removes some of a retired queue's entries, and reports whether that was all.
func (b *Broker) clear(q *queue) bool {
	n := 0
	for priority := range q.lanes {
		l := &q.lanes[priority]
		for e := l.after(0); e != nil; n++ {
			id := e.id
			if e.state != inFlight && e.state != sent {
				if b.remove(q, e); n >= entriesPerStep {
					return false
				}
			}
			e = l.after(id)
		}
	}
	return true
}

func (b *Broker) reap() {
	if b.clear(b.doomed[0]) {
		b.doomed = slices.Delete(b.doomed, 0, 1)
	}
	if len(b.doomed) > 0 {
		b.after(0, &b.reaper)
	}
}

func (b *Broker) create(c *Conn, r *protocol.Request) *protocol.Error {
	ds, err := parseNames(nil, r.Destination, b.config)
	if err != nil {
		return err
	}
	fresh, price := 0, int64(0)
	for _, d := range ds {
		price += b.definitionPrice(d)
		switch {
		case d.Kind == protocol.Subscription:
			return protocol.Errorf(protocol.BadDestination, "CREATE does not make %s; SUBSCRIBE with durable does", d)
		case isTemporary(d) && d.Name != "":
			return protocol.Errorf(protocol.BadDestination, "the server names a temporary destination: CREATE %s with no name", protocol.Destination{Kind: d.Kind})
		case !hasAnyRight(c.user, d):
			return forbidden(c, auth.Send, d)
		case d.Kind != protocol.Topic && b.queues[d] == nil:
			if err := b.mayCreate(c, d, fresh); err != nil {
				return err
			}
			fresh++
		}
	}
	if err := b.journal.checkPrice(fromHeadroom, price); err != nil {
		return err
	}
	for i, d := range ds {
		switch {
		case isTemporary(d):
			ds[i] = b.createTemporary(c, d.Kind)
		case d.Kind == protocol.Topic:
			b.topic(d)
		default:
			b.ensureQueue(c, d)
			c.ask.need = b.journal.barrier()
		}
	}
	b.reply(c, &protocol.Reply{Message: protocol.Message{Destination: joinDestinations(ds)}}, 0)
	return nil
}
