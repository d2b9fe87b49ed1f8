package broker

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A message's content is what its producer sent, headers and body, in one
// immutable string. It is made once, stored as it is, and shared by every queue
// and outbox that holds the message.
const (
	contentBody          = 1 // the body's kind; the body is all that follows
	contentMode          = 2
	contentPriority      = 3 // plus one
	contentTimeToLive    = 4
	contentDelay         = 5
	contentCorrelationID = 6
	contentType          = 7
	contentReplyTo       = 8
	contentKey           = 9
	contentGroup         = 10
	contentDuplicateID   = 11
	contentXHeader       = 12 // three texts: name, type and value
	contentMessageID     = 13 // where another broker gave it
	contentVia           = 14 // the brokers that it has left, with commas
)

const replyToAuto = "auto"

// Prepare does the part of a request that needs no lock. For a PUT it fills in
// the defaults, and returns the content that Submit takes with it.
func Prepare(r *protocol.Request, cfg *config.Config) string {
	if r.Command != protocol.Put && !linkwire.VerbOf(r).HasMessage() || r.Err != nil {
		return ""
	}
	if r.DeliveryMode == 0 {
		r.DeliveryMode = cfg.DeliveryMode
	}
	if r.Command == protocol.Put && strings.EqualFold(r.ReplyTo, replyToAuto) {
		r.ReplyTo = replyToAuto
		return "" // it is made once the reply queue has a name
	}
	if r.ReplyTo != "" {
		var room [1]protocol.Destination
		to, err := parseTargets(room[:0], r.ReplyTo, cfg)
		if err != nil {
			r.Err = protocol.Errorf(err.Code, "reply-to: %s", err.Text)
			return ""
		}
		r.ReplyTo = joinDestinations(to)
	}
	return encodeContent(&r.Message)
}

func encodeContent(m *protocol.Message) string {
	var room [256]byte
	head := appendNumberField(room[:0], contentMode, uint64(m.DeliveryMode))
	if m.Priority.Set {
		head = appendNumberField(head, contentPriority, uint64(m.Priority.Value)+1)
	}
	head = appendNumberField(head, contentTimeToLive, uint64(m.TimeToLive.Milliseconds()))
	head = appendNumberField(head, contentDelay, uint64(m.Delay.Value.Milliseconds()))
	head = appendTextField(head, contentCorrelationID, m.CorrelationID)
	head = appendTextField(head, contentType, m.ContentType)
	head = appendTextField(head, contentReplyTo, m.ReplyTo)
	head = appendTextField(head, contentKey, m.Key)
	head = appendTextField(head, contentGroup, m.Group)
	head = appendTextField(head, contentDuplicateID, m.DuplicateID)
	head = appendTextField(head, contentMessageID, m.MessageID)
	head = appendTextField(head, contentVia, m.Via)
	for _, x := range m.XHeaders {
		head = appendText(appendText(appendText(append(head, contentXHeader), x.Name), x.Type), x.Value)
	}
	head = binary.AppendUvarint(append(head, contentBody), uint64(m.BodyKind))

	var content strings.Builder
	content.Grow(len(head) + len(m.Body))
	content.Write(head)
	content.WriteString(m.Body)
	return content.String()
}

// decodeContent overwrites m with substrings of content. It reuses m.XHeaders.
func decodeContent(content string, m *protocol.Message) error {
	*m = protocol.Message{XHeaders: m.XHeaders[:0]}
	f := fields[string]{rest: content}
	for f.more() {
		switch tag := f.tag(); tag {
		case contentBody:
			m.BodyKind = protocol.BodyKind(f.number())
			m.Body = f.rest
			return f.err
		case contentMode:
			m.DeliveryMode = protocol.DeliveryMode(f.number())
		case contentPriority:
			m.Priority = protocol.Some(int(f.number()) - 1)
		case contentTimeToLive:
			m.TimeToLive = time.Duration(f.number()) * time.Millisecond
		case contentDelay:
			m.Delay = protocol.Some(time.Duration(f.number()) * time.Millisecond)
		case contentCorrelationID:
			m.CorrelationID = f.text()
		case contentType:
			m.ContentType = f.text()
		case contentReplyTo:
			m.ReplyTo = f.text()
		case contentKey:
			m.Key = f.text()
		case contentGroup:
			m.Group = f.text()
		case contentDuplicateID:
			m.DuplicateID = f.text()
		case contentMessageID:
			m.MessageID = f.text()
		case contentVia:
			m.Via = f.text()
		case contentXHeader:
			m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: f.text(), Type: f.text(), Value: f.text()})
		default:
			f.unknown(tag)
		}
	}
	if f.err == nil {
		return errFieldCut
	}
	return f.err
}

// A likeness is all that is needed to show a message, away from the lock.
type likeness struct {
	content     string // empty while it is on disk
	destination string
	death       *death
	id          uint64
	message     uint64
	timestamp   int64
	expires     int64
	deliveries  uint16
	flags       entryFlags
}

// likeness shows e as its next delivery will.
func (b *Broker) likeness(q *queue, e *entry) likeness {
	l := likeness{
		content: b.cache.content(e), destination: q.name,
		id: e.id, message: e.message, timestamp: e.timestamp, expires: e.expires,
		deliveries: saturate(e.deliveries), flags: e.flags,
	}
	if e.topic != 0 {
		l.destination = b.topics.handles.items[e.topic].name
	}
	if e.flags&hasExtra != 0 {
		l.death = q.extras[e.id].death
	}
	return l
}

// show fills m in, but for the id of a message that this broker named. Its
// content must be at hand, and so is known to decode.
func (l *likeness) show(m *protocol.Message) {
	if err := decodeContent(l.content, m); err != nil {
		panic(err)
	}
	m.Destination, m.Timestamp, m.DeliveryCount = l.destination, l.timestamp, int(l.deliveries)
	if l.expires == 0 {
		m.TimeToLive = 0 // a message that has died no longer expires, and no client may think that it does
	}
	if l.death != nil {
		m.OriginalDestination, m.DeadReason = l.death.origin, l.death.reason
	}
}

// showWithID is show, with the message id.
func (l *likeness) showWithID(m *protocol.Message, prefix string) {
	if l.show(m); m.MessageID == "" {
		m.MessageID = messageID(prefix, l.message)
	}
}

// fetch reads the content if it is on disk. It reports false for a message that has gone meanwhile.
func (l *likeness) fetch(env Env) (found bool, err error) {
	if l.content != "" {
		return true, nil
	}
	if l.content, found, err = env.Read(l.id, l.flags&spilled != 0); found {
		err = decodeContent(l.content, &protocol.Message{})
	}
	return found && err == nil, err
}

// saturate adds one to a count that stops at its highest value.
func saturate(n uint16) uint16 { return max(n, n+1) }
