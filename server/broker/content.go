package broker

import (
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/record"
)

// A message's content is what its producer sent, headers and body, in one
// immutable string. It is made once, stored as it is, and shared by every queue
// and outbox that holds the message.
//
// A skippable field has the same tag here and in a link's frame. The skippable fields
// that this version does not know are the message's Extensions, and stay with it.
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
	head := record.AppendNumberField(room[:0], contentMode, uint64(m.DeliveryMode))
	if m.Priority.Set {
		head = record.AppendNumberField(head, contentPriority, uint64(m.Priority.Value)+1)
	}
	head = record.AppendNumberField(head, contentTimeToLive, uint64(m.TimeToLive.Milliseconds()))
	head = record.AppendNumberField(head, contentDelay, uint64(m.Delay.Value.Milliseconds()))
	head = record.AppendTextField(head, contentCorrelationID, m.CorrelationID)
	head = record.AppendTextField(head, contentType, m.ContentType)
	head = record.AppendTextField(head, contentReplyTo, m.ReplyTo)
	head = record.AppendTextField(head, contentKey, m.Key)
	head = record.AppendTextField(head, contentGroup, m.Group)
	head = record.AppendTextField(head, contentDuplicateID, m.DuplicateID)
	head = record.AppendTextField(head, contentMessageID, m.MessageID)
	head = record.AppendTextField(head, contentVia, m.Via)
	for _, x := range m.XHeaders {
		head = record.AppendText(record.AppendText(record.AppendText(append(head, contentXHeader), x.Name), x.Type), x.Value)
	}
	head = append(head, m.Extensions...)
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
	f := record.NewReader(content)
	for f.More() {
		switch tag := f.Tag(); tag {
		case contentBody:
			m.BodyKind = protocol.BodyKind(f.NumberUpTo(uint64(protocol.BodyBytes)))
			m.Body, m.Extensions = f.Rest(), f.Skipped()
			return f.Err()
		case contentMode:
			m.DeliveryMode = protocol.DeliveryMode(f.NumberUpTo(uint64(protocol.NonPersistent)))
		case contentPriority:
			m.Priority = protocol.Some(int(f.NumberUpTo(priorities)) - 1)
		case contentTimeToLive:
			m.TimeToLive = time.Duration(f.Number()) * time.Millisecond
		case contentDelay:
			m.Delay = protocol.Some(time.Duration(f.Number()) * time.Millisecond)
		case contentCorrelationID:
			m.CorrelationID = f.Text()
		case contentType:
			m.ContentType = f.Text()
		case contentReplyTo:
			m.ReplyTo = f.Text()
		case contentKey:
			m.Key = f.Text()
		case contentGroup:
			m.Group = f.Text()
		case contentDuplicateID:
			m.DuplicateID = f.Text()
		case contentMessageID:
			m.MessageID = f.Text()
		case contentVia:
			m.Via = f.Text()
		case contentXHeader:
			m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: f.Text(), Type: f.Text(), Value: f.Text()})
		default:
			f.Skip(tag)
		}
	}
	f.Fail(errors.New("it has no body"))
	return f.Err()
}

// editContent returns a changed copy of a content that is known to decode.
func editContent(content string, edit func(*protocol.Message)) string {
	var m protocol.Message
	if err := decodeContent(content, &m); err != nil {
		panic(err)
	}
	edit(&m)
	return encodeContent(&m)
}

// A likeness is all that is needed to show a message, away from the lock.
type likeness struct {
	content     string // empty while it is on disk
	destination string
	death       *death
	unreadable  *protocol.Error // why fetch could not decode the content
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
// content must be at hand, and so is known to decode. An unreadable message
// shows no body and none of its producer's headers, and the cause as its dead-reason.
func (l *likeness) show(m *protocol.Message) {
	if l.unreadable != nil {
		*m = protocol.Message{DeliveryMode: protocol.Persistent, DeadReason: l.unreadable.Text}
	} else if err := decodeContent(l.content, m); err != nil {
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

// fetch reads the content if it is on disk. It reports false for a message that has gone meanwhile,
// and for an unreadable one. That has passed its checksum, so it is no reason to distrust the store.
func (l *likeness) fetch(env Env) (found bool, err error) {
	if l.content != "" {
		return true, nil
	}
	content, found, err := l.read(env)
	if !found || err != nil {
		return false, err
	}
	if err := decodeContent(content, &protocol.Message{}); err != nil {
		l.unreadable = protocol.Errorf(protocol.StoreFailed, "its stored content cannot be read: %v; a newer womp may be able to deliver it", err)
		return false, nil
	}
	l.content = content
	return true, nil
}

func (l *likeness) read(env Env) (content string, found bool, err error) {
	if l.flags&letterDeferred != 0 {
		content, found, err = env.Read(l.death.loggedID, false)
		if found || err != nil {
			return content, found, err
		}
		// The dead letter's own record may have been written meanwhile.
	}
	return env.Read(l.id, l.flags&spilled != 0)
}

// saturate adds one to a count that stops at its highest value.
func saturate(n uint16) uint16 { return max(n, n+1) }
