package broker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

const brokerNameLength = 10

// Load makes a broker of what a log has kept. It leaves a step open, which the
// caller ends; the broker must not serve until the log has committed that step.
func Load(state State, o Options, now Time) (*Broker, error) {
	b := &Broker{
		config: o.Config, users: o.Users, logger: o.Logger, random: rand.NewChaCha8(o.Seed), nodes: o.Cluster, now: now,
		format:        store.FirstFormat,
		journal:       journal{log: o.Log, scratch: o.Scratch},
		queues:        map[protocol.Destination]*queue{},
		topics:        topics{byName: map[protocol.Destination]*topic{}, wiring: 1},
		subscriptions: map[identity]*queue{},
		marks:         marks{byKey: map[string]*mark{}},
		producers:     producers{byID: map[string]*producer{}},
		links:         links{pledges: map[string]*pledges{}, channels: map[string]*channel{}, nameOwners: map[string]*channel{}},
		conns:         map[string]*Conn{},
		clientIDs:     map[string]*Conn{},
	}
	b.reaper.fire = b.reap
	b.deferred.retry.fire = b.writeDeferred
	b.gathering.fire = b.flushAwaiting
	b.topics.sweep.fire = b.forgetIdleTopics
	b.groups.sweep.fire = b.forgetIdleGroups
	b.deliveries.record.fire = b.recordCounts
	b.marks.sweep.fire = b.sweepMarks

	l := &loader{Broker: b, numbered: map[uint32]*queue{}, due: map[uint64]int64{}, standIns: map[uint64]bool{}}
	if err := state.Values(l.value); err != nil {
		return nil, err
	}
	if b.ids.prefix == "" {
		b.ids.prefix = b.randomName(brokerNameLength)
		b.journal.batch.Set(keyBroker, b.ids.prefix)
	}
	b.ids.next = max(b.ids.ceiling, uint64(max(now.Wall, 1))*idsPerMillisecond)
	l.orderValues()
	if err := state.Entries(l.entry); err != nil {
		return nil, err
	}
	for _, number := range slices.Sorted(maps.Keys(l.numbered)) {
		l.arrange(l.numbered[number])
	}
	b.restorePledges(l.pledged)
	b.Begin(now)
	return b, b.Configure(o.Config, o.Users)
}

// A loader holds what is needed only until the broker is whole.
type loader struct {
	*Broker
	numbered  map[uint32]*queue
	producers []*producer
	pledged   []storedPledge
	due       map[uint64]int64
	standIns  map[uint64]bool // those that a dead letter names
}

func (l *loader) value(key, value string) (err error) {
	key, value = strings.Clone(key), strings.Clone(value)
	var n uint64
	switch key {
	case store.FormatKey:
		l.format, err = store.ParseFormat(value)
	case keyBroker:
		l.ids.prefix = value
	case keyLinkSecret:
		l.links.secret = value
	case keyIDCeiling:
		l.ids.ceiling, err = strconv.ParseUint(value, 10, 64)
	case keyQueueNumber:
		n, err = strconv.ParseUint(value, 10, 32)
		l.queueNumber = max(l.queueNumber, uint32(n))
	default:
		kind, name, _ := strings.Cut(key, "/")
		err = l.namedValue(kind+"/", key, name, value)
	}
	if err != nil {
		return fmt.Errorf("the stored value %q: %w", key, err)
	}
	return nil
}

func (l *loader) namedValue(kind, key, name, value string) (err error) {
	var q *queue
	switch kind {
	case keyMark:
		m := &mark{key: name}
		f := record.NewReader(value)
		m.message, m.timestamp = f.Number(), int64(f.Number())
		f.SkipRest()
		l.marks.byKey[name] = m
		l.marks.order.push(m)
		return f.Err()
	case keyProducer:
		p := &producer{key: key}
		p.sequence, p.usedAt, p.owner, err = decodePair(value)
		l.producers = append(l.producers, p)
		return err
	case keyChannel:
		ch, err := decodeChannel(key, value)
		l.links.channels[name] = ch
		if ch.broker != "" {
			l.links.nameOwners[ch.broker] = ch
		}
		return err
	case keyQueue:
		q = l.newQueue(protocol.Destination{Kind: protocol.Queue, Name: value})
	case keySubscription:
		s, err := decodeSubscription(value)
		if err != nil {
			return err
		}
		q = l.wire(s)
	default:
		return errors.New("its kind is unknown to this version of womp: use a newer womp")
	}
	number, err := strconv.ParseUint(name, 10, 32)
	q.number = uint32(number)
	l.numbered[q.number] = q
	l.queueNumber = max(l.queueNumber, q.number)
	return err
}

func (l *loader) orderValues() {
	b := l.Broker
	slices.SortFunc(b.marks.order.items(), func(x, y *mark) int { return cmp.Compare(x.timestamp, y.timestamp) })
	b.wall.set(&b.marks.sweep, b.now.Wall)
	slices.SortFunc(l.producers, func(x, y *producer) int { return cmp.Compare(x.usedAt, y.usedAt) })
	for _, p := range l.producers {
		b.producers.byID[p.id()] = p
		b.producers.order.push(&p.place, p)
	}
}

func (l *loader) entry(kept store.Entry) error {
	l.ids.next = max(l.ids.next, kept.ID+1)
	q := l.numbered[kept.Queue]
	if q == nil {
		// Its queue was removed, and the server stopped before it had cleared it away.
		l.journal.batch.Remove(kept.ID)
		return nil
	}
	r := restored{entry: entry{id: kept.ID, size: uint32(kept.Size), flags: persistent | stored}}
	if err := cmp.Or(r.readMeta(kept.Meta), r.readState(kept.State)); err != nil {
		return fmt.Errorf("a stored message in %s: %w", q.name, err)
	}
	switch {
	case r.topic != "":
		r.entry.topic = l.topic(parseStored(r.topic)).handle
	case q.subscription != nil:
		r.entry.topic = l.topic(q.subscription.topics[0]).handle
	}
	if r.pledge != "" {
		l.pledged = append(l.pledged, storedPledge{q, r.ref(), r.pledge, r.ticket})
	}
	if r.dueAt > l.now.Wall {
		l.due[r.id] = r.dueAt
	}
	if r.death != nil && r.death.standIn != 0 {
		l.standIns[r.death.standIn] = true
	}
	_, e := l.extend(&q.lanes[r.priority], &r.entry)
	l.furnish(q, e, r.extra, r.group)
	if r.held && e.group != 0 {
		l.setState(q, e, held)
	} else {
		l.setState(q, e, behind)
	}
	if e.group != 0 {
		l.groupOf(e).waiting.push(e.ref())
	}
	return nil
}

// arrange puts a queue's entries, which came in the order of the files, in order of arrival, and has them wait.
func (l *loader) arrange(q *queue) {
	if q.subscription == nil {
		l.enlist(q)
	}
	for _, g := range q.groups {
		slices.SortFunc(g.waiting.items(), byArrival)
	}
	for priority := range q.lanes {
		if chunks := loadedChunks(q.lanes[priority].chunks); !sort.IsSorted(chunks) {
			sort.Sort(chunks)
		}
	}
	for priority := priorities - 1; priority >= 0; priority-- {
		for _, c := range q.lanes[priority].chunks {
			c.live = 0
			for i := range c.entries {
				l.arrangeEntry(q, c, &c.entries[i])
			}
		}
	}
}

func (l *loader) arrangeEntry(q *queue, c *chunk, e *entry) {
	c.note(e)
	l.watchExpiry(q, c, e.expires)
	if q.extra(e).key != "" {
		q.indexKey(e)
	}
	// A stand-in lacks its dead letter only after a salvage, and then it is the message's last copy.
	if e.state != held || !l.standIns[e.id] {
		l.enter(q, e, l.due[e.id])
	}
}

// loadedChunks sorts a lane by id. All but its last chunk are full.
type loadedChunks []*chunk

func (cs loadedChunks) at(i int) *entry { return &cs[i/entriesPerChunk].entries[i%entriesPerChunk] }

func (cs loadedChunks) Len() int {
	if len(cs) == 0 {
		return 0
	}
	return (len(cs)-1)*entriesPerChunk + len(cs[len(cs)-1].entries)
}

func (cs loadedChunks) Less(i, j int) bool { return cs.at(i).id < cs.at(j).id }
func (cs loadedChunks) Swap(i, j int)      { *cs.at(i), *cs.at(j) = *cs.at(j), *cs.at(i) }
