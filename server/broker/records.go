package broker

import (
	"encoding/binary"
	"strconv"
)

// What the broker keeps in the log, beside each message's content. All of it is
// the stored format: later versions must read it.

// The keys of its values. Those with a slash are followed by a name.
const (
	keyBroker       = "broker"        // the prefix of its message ids
	keyIDCeiling    = "ids"           // in decimal
	keyQueueNumber  = "queues"        // the last number given to a queue, in decimal
	keyQueue        = "queue/"        // NUMBER: the queue's name
	keySubscription = "subscription/" // NUMBER: a durable subscription's fields
	keyMark         = "mark/"         // DESTINATIONS, NUL, DUPLICATE-ID: a pair of message number and time
	keyProducer     = "producer/"     // PRODUCER-ID: a pair of sequence and time, then its user
	keyLinkSecret   = "link-secret"   // from which it names its channels on other brokers
	keyChannel      = "channel/"      // NAME: the ticket of the last transfer stored from another broker, as a text
)

// A message's meta is what a restart needs of it without reading its content.
const (
	metaMessage   = 1
	metaTimestamp = 2
	metaPriority  = 3
	metaExpires   = 4
	metaDue       = 5
	metaKey       = 6
	metaGroup     = 7
)

// An entry's state is recorded once it differs from a new entry's. Its times replace the meta's.
const (
	stateVersion    = 1 // always there, so that a state is never empty
	stateDeliveries = 2
	stateFailures   = 3
	stateExpires    = 4
	stateDue        = 5
	stateHeld       = 6
	stateTopic      = 7
	stateOrigin     = 8
	stateReason     = 9
	stateStandIn    = 10
	statePledge     = 11 // whom it is being transferred to: the link's mode, a space, and the broker's name
	stateTicket     = 12
)

// A durable subscription's fields.
const (
	subscriptionClientID = 1
	subscriptionName     = 2
	subscriptionTopic    = 3 // may repeat
	subscriptionSelector = 4
	subscriptionNoLocal  = 5
	subscriptionShared   = 6
	subscriptionOwner    = 7
)

func (q *queue) key() string {
	if q.subscription != nil {
		return keySubscription + strconv.FormatUint(uint64(q.number), 10)
	}
	return keyQueue + strconv.FormatUint(uint64(q.number), 10)
}

func encodePair(n uint64, at int64) string {
	var room [2 * binary.MaxVarintLen64]byte
	return string(binary.AppendUvarint(binary.AppendUvarint(room[:0], n), uint64(at)))
}

func decodePair(value string) (n uint64, at int64, rest string, err error) {
	f := fields[string]{rest: value}
	n, at = f.number(), int64(f.number())
	return n, at, f.rest, f.err
}

func appendFlagField(dst []byte, tag byte, on bool) []byte {
	if on {
		return appendNumberField(dst, tag, 1)
	}
	return dst
}

func appendMeta(dst []byte, e *entry, key, group string, due int64) []byte {
	dst = appendNumberField(dst, metaMessage, e.message)
	dst = appendNumberField(dst, metaTimestamp, uint64(e.timestamp))
	dst = appendNumberField(dst, metaPriority, uint64(e.priority))
	dst = appendNumberField(dst, metaExpires, uint64(e.expires))
	dst = appendNumberField(dst, metaDue, uint64(due))
	dst = appendTextField(dst, metaKey, key)
	return appendTextField(dst, metaGroup, group)
}

// save records an entry's state.
func (b *Broker) save(q *queue, e *entry) { b.savePledged(q, e, "", 0) }

func (b *Broker) savePledged(q *queue, e *entry, pledge string, ticket uint64) {
	if e.flags&stored == 0 {
		return
	}
	x := q.extra(e)
	dst := appendNumberField(b.record[:0], stateVersion, 1)
	dst = appendNumberField(dst, stateDeliveries, uint64(e.deliveries))
	dst = appendNumberField(dst, stateFailures, uint64(e.failures))
	dst = appendNumberField(dst, stateExpires, uint64(e.expires))
	dst = appendNumberField(dst, stateDue, uint64(x.dueTime()))
	dst = appendFlagField(dst, stateHeld, e.state == held)
	if e.topic != 0 {
		dst = appendTextField(dst, stateTopic, b.topics.handles.items[e.topic].name)
	}
	if x.death != nil {
		dst = appendTextField(dst, stateOrigin, x.death.origin)
		dst = appendTextField(dst, stateReason, x.death.reason)
		dst = appendNumberField(dst, stateStandIn, x.death.standIn)
	}
	dst = appendNumberField(appendTextField(dst, statePledge, pledge), stateTicket, ticket)
	b.record = dst
	b.journal.batch.Mark(e.id, dst)
}

// A restored entry is one read back from its meta and state.
type restored struct {
	entry
	extra
	group, topic string
	dueAt        int64
	held         bool
	pledge       string
	ticket       uint64
}

func (r *restored) readMeta(meta []byte) error {
	f := fields[[]byte]{rest: meta}
	for f.more() {
		switch tag := f.tag(); tag {
		case metaMessage:
			r.message = f.number()
		case metaTimestamp:
			r.timestamp = int64(f.number())
		case metaPriority:
			r.priority = uint8(min(f.number(), priorities-1))
		case metaExpires:
			r.expires = int64(f.number())
		case metaDue:
			r.dueAt = int64(f.number())
		case metaKey:
			r.key = f.text()
		case metaGroup:
			r.group = f.text()
		default:
			f.unknown(tag)
		}
	}
	return f.err
}

func (r *restored) readState(state []byte) error {
	var d death
	f := fields[[]byte]{rest: state}
	for f.more() {
		switch tag := f.tag(); tag {
		case stateVersion:
			f.number()
			r.expires, r.dueAt = 0, 0
		case stateDeliveries:
			r.deliveries = uint16(f.number())
		case stateFailures:
			r.failures = uint16(f.number())
		case stateExpires:
			r.expires = int64(f.number())
		case stateDue:
			r.dueAt = int64(f.number())
		case stateHeld:
			r.held = f.number() != 0
		case stateTopic:
			r.topic = f.text()
		case stateOrigin:
			d.origin = f.text()
		case stateReason:
			d.reason = f.text()
		case statePledge:
			r.pledge = f.text()
		case stateTicket:
			r.ticket = f.number()
		case stateStandIn:
			d.standIn = f.number()
		default:
			f.unknown(tag)
		}
	}
	if d.origin != "" {
		r.death = new(d)
	}
	return f.err
}

func (b *Broker) saveSubscription(q *queue) {
	s := q.subscription
	if !s.durable {
		return
	}
	dst := appendTextField(nil, subscriptionClientID, s.clientID)
	dst = appendTextField(dst, subscriptionName, s.name)
	for _, d := range s.topics {
		dst = appendTextField(dst, subscriptionTopic, d.String())
	}
	dst = appendTextField(dst, subscriptionSelector, s.source)
	dst = appendFlagField(dst, subscriptionNoLocal, s.noLocal)
	dst = appendFlagField(dst, subscriptionShared, s.shared)
	dst = appendTextField(dst, subscriptionOwner, s.owner)
	b.journal.batch.Set(q.key(), string(dst))
}

func decodeSubscription(value string) (s *subscription, err error) {
	s = &subscription{durable: true}
	f := fields[string]{rest: value}
	for f.more() {
		switch tag := f.tag(); tag {
		case subscriptionClientID:
			s.clientID = f.text()
		case subscriptionName:
			s.name = f.text()
		case subscriptionTopic:
			s.topics = append(s.topics, parseStored(f.text()))
		case subscriptionSelector:
			s.source = f.text()
		case subscriptionNoLocal:
			s.noLocal = f.number() != 0
		case subscriptionShared:
			s.shared = f.number() != 0
		case subscriptionOwner:
			s.owner = f.text()
		default:
			f.unknown(tag)
		}
	}
	if f.err != nil {
		return nil, f.err
	}
	s.selector, err = compileAccepted(s.source)
	return s, err
}
