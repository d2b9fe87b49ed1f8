package broker

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/wompmq/womp/server/internal/record"
)

// What the broker keeps in the log, beside each message's content. All of it is
// the stored format: later versions must read it. Package record says how fields
// are encoded, and format.go what a new field or value needs.
//
// A skippable field of a message's meta stays with the message. One in an entry's
// state or in a value is dropped when a version that does not know it writes that record again.

// The keys of its values. Those with a slash are followed by a name.
const (
	keyBroker       = "broker"        // the prefix of its message ids
	keyIDCeiling    = "ids"           // in decimal
	keyQueueNumber  = "queues"        // the last number given to a queue, in decimal
	keyQueue        = "queue/"        // NUMBER: the queue's name
	keySubscription = "subscription/" // NUMBER: a durable subscription's fields
	keyMark         = "mark/"         // DESTINATIONS, NUL, DUPLICATE-ID: a pair of message number and time, and then fields
	keyProducer     = "producer/"     // PRODUCER-ID: a pair of sequence and time, then its user
	keyLinkSecret   = "link-secret"   // from which it names its channels on other brokers
	keyChannel      = "channel/"      // NAME: the ticket of the last transfer stored from another broker, as a text, and then fields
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

// A channel's fields. They need no newer format, because readers of the first ignore whatever follows the ticket.
const (
	channelLogin = record.SkippableText + iota
	channelBroker
)

func (ch *channel) encode() string {
	dst := record.AppendTextField(record.AppendText(nil, ch.mark), channelLogin, ch.login)
	return string(record.AppendTextField(dst, channelBroker, ch.broker))
}

func decodeChannel(key, value string) (*channel, error) {
	f := record.NewReader(value)
	ch := &channel{key: key, mark: f.Text()}
	for f.More() {
		switch tag := f.Tag(); tag {
		case channelLogin:
			ch.login = f.Text()
		case channelBroker:
			ch.broker = f.Text()
		default:
			f.Skip(tag)
		}
	}
	return ch, f.Err()
}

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
	f := record.NewReader(value)
	n, at = f.Number(), int64(f.Number())
	return n, at, f.Rest(), f.Err()
}

func appendMeta(dst []byte, e *entry, key, group string, due int64) []byte {
	dst = record.AppendNumberField(dst, metaMessage, e.message)
	dst = record.AppendNumberField(dst, metaTimestamp, uint64(e.timestamp))
	dst = record.AppendNumberField(dst, metaPriority, uint64(e.priority))
	dst = record.AppendNumberField(dst, metaExpires, uint64(e.expires))
	dst = record.AppendNumberField(dst, metaDue, uint64(due))
	dst = record.AppendTextField(dst, metaKey, key)
	return record.AppendTextField(dst, metaGroup, group)
}

// save records an entry's state, or defers that if the disk has no space.
func (b *Broker) save(q *queue, e *entry) {
	switch {
	case e.flags&stored == 0 || e.flags&letterDeferred != 0:
	case b.journal.affords(fromHeadroom, statePrice(b.stateTextBytes(q, e))):
		b.writeState(q, e)
	default:
		b.deferEntry(q, e, stateDeferred)
	}
}

// writeState records an entry's state, which the caller has paid for.
func (b *Broker) writeState(q *queue, e *entry) { b.writePledgedState(q, e, "", 0) }

func (b *Broker) writePledgedState(q *queue, e *entry, pledge string, ticket uint64) {
	e.flags &^= stateDeferred | pledged
	if e.flags&stored == 0 {
		return
	}
	if pledge != "" {
		e.flags |= pledged
	}
	x := q.extra(e)
	dst := record.AppendNumberField(b.record[:0], stateVersion, 1)
	dst = record.AppendNumberField(dst, stateDeliveries, uint64(e.deliveries))
	dst = record.AppendNumberField(dst, stateFailures, uint64(e.failures))
	dst = record.AppendNumberField(dst, stateExpires, uint64(e.expires))
	dst = record.AppendNumberField(dst, stateDue, uint64(x.dueTime()))
	dst = record.AppendFlagField(dst, stateHeld, e.state == held)
	if e.topic != 0 {
		dst = record.AppendTextField(dst, stateTopic, b.topics.handles.items[e.topic].name)
	}
	if x.death != nil {
		dst = record.AppendTextField(dst, stateOrigin, x.death.origin)
		dst = record.AppendTextField(dst, stateReason, x.death.reason)
		dst = record.AppendNumberField(dst, stateStandIn, x.death.standIn)
	}
	dst = record.AppendNumberField(record.AppendTextField(dst, statePledge, pledge), stateTicket, ticket)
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
	f := record.NewReader(meta)
	for f.More() {
		switch tag := f.Tag(); tag {
		case metaMessage:
			r.message = f.Number()
		case metaTimestamp:
			r.timestamp = int64(f.Number())
		case metaPriority:
			r.priority = uint8(min(f.Number(), priorities-1))
		case metaExpires:
			r.expires = int64(f.Number())
		case metaDue:
			r.dueAt = int64(f.Number())
		case metaKey:
			r.key = f.Text()
		case metaGroup:
			r.group = f.Text()
		default:
			f.Skip(tag)
		}
	}
	return f.Err()
}

func (r *restored) readState(state []byte) error {
	var d death
	f := record.NewReader(state)
	for f.More() {
		switch tag := f.Tag(); tag {
		case stateVersion:
			f.NumberUpTo(1)
			r.expires, r.dueAt = 0, 0
		case stateDeliveries:
			r.deliveries = uint16(f.Number())
		case stateFailures:
			r.failures = uint16(f.Number())
		case stateExpires:
			r.expires = int64(f.Number())
		case stateDue:
			r.dueAt = int64(f.Number())
		case stateHeld:
			r.held = f.Number() != 0
		case stateTopic:
			r.topic = f.Text()
		case stateOrigin:
			d.origin = f.Text()
		case stateReason:
			d.reason = f.Text()
		case statePledge:
			r.pledge = f.Text()
		case stateTicket:
			r.ticket = f.Number()
		case stateStandIn:
			d.standIn = f.Number()
		default:
			f.Skip(tag)
		}
	}
	if d.origin != "" {
		r.death = new(d)
	}
	return f.Err()
}

func (b *Broker) saveSubscription(q *queue) {
	if q.subscription.durable {
		b.journal.batch.Set(q.key(), q.subscription.encode())
	}
}

func (s *subscription) encode() string {
	dst := record.AppendTextField(nil, subscriptionClientID, s.clientID)
	dst = record.AppendTextField(dst, subscriptionName, s.name)
	for _, d := range s.topics {
		dst = record.AppendTextField(dst, subscriptionTopic, d.String())
	}
	dst = record.AppendTextField(dst, subscriptionSelector, s.source)
	dst = record.AppendFlagField(dst, subscriptionNoLocal, s.noLocal)
	dst = record.AppendFlagField(dst, subscriptionShared, s.shared)
	dst = record.AppendTextField(dst, subscriptionOwner, s.owner)
	return string(dst)
}

func decodeSubscription(value string) (s *subscription, err error) {
	s = &subscription{durable: true}
	f := record.NewReader(value)
	for f.More() {
		switch tag := f.Tag(); tag {
		case subscriptionClientID:
			s.clientID = f.Text()
		case subscriptionName:
			s.name = f.Text()
		case subscriptionTopic:
			s.topics = append(s.topics, parseStored(f.Text()))
		case subscriptionSelector:
			s.source = f.Text()
		case subscriptionNoLocal:
			s.noLocal = f.Number() != 0
		case subscriptionShared:
			s.shared = f.Number() != 0
		case subscriptionOwner:
			s.owner = f.Text()
		default:
			f.Skip(tag)
		}
	}
	if f.Err() != nil {
		return nil, f.Err()
	}
	if len(s.topics) == 0 {
		return nil, errors.New("the subscription has no topic")
	}
	s.selector, err = compileAccepted(s.source)
	return s, err
}
