package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/internal/record"
)

// A messageView is a snapshot of all that is needed to show a message, for use outside the lock.
type messageView struct {
	content     string // empty while it is on disk
	destination string
	death       *backlog.Death
	unreadable  *protocol.Error // why fetch could not decode the content
	id          uint64
	message     uint64
	timestamp   int64
	expires     int64
	size        uint32 // of the stored content
	deliveries  uint16
	flags       backlog.Flags
}

// view shows an entry as its next delivery will.
func (q *queue) view(e *backlog.Entry) (v messageView) {
	v.set(q, e)
	return v
}

// set is view without the copy, which every delivery would pay for.
func (v *messageView) set(q *queue, e *backlog.Entry) {
	v.content, v.destination, v.death, v.unreadable = q.broker.backlogs.Cache.Content(e), q.name, q.messages.Death(e), nil
	v.id, v.message, v.timestamp, v.expires = e.ID, e.Message, e.Timestamp, e.Expires
	v.size, v.deliveries, v.flags = e.Size, backlog.Increment(e.Deliveries), e.Flags
	if e.Topic != 0 {
		v.destination = q.broker.topics.of(e).name
	}
}

// views is view for entries that are all in q.
func (q *queue) views(refs []backlog.Ref) []messageView {
	q.broker.meter.Charge(len(refs))
	views := make([]messageView, len(refs))
	for i, ref := range refs {
		views[i] = q.view(q.messages.Find(ref))
	}
	return views
}

// showUnderLock decodes an entry's content. The result is valid until the next message is shown under the lock.
func (q *queue) showUnderLock(e *backlog.Entry, content string) *protocol.Message {
	b, view := q.broker, q.view(e)
	view.content = content
	view.showWithID(&b.buffers.view, b.Name())
	b.meter.Charge(2 + len(b.buffers.view.XHeaders)/4)
	return &b.buffers.view
}

// show fills m in, except for the id of a message that this broker numbered. The content
// must be in memory, and so is known to decode. An unreadable message shows no body and
// none of its producer's headers, and shows the cause as its dead-reason.
func (v *messageView) show(m *protocol.Message) {
	if v.unreadable != nil {
		*m = protocol.Message{DeliveryMode: protocol.Persistent, DeadReason: v.unreadable.Text}
	} else if err := record.DecodeContent(v.content, m); err != nil {
		panic(err)
	}
	m.Destination, m.Timestamp, m.DeliveryCount = v.destination, v.timestamp, int(v.deliveries)
	if v.death != nil {
		m.OriginalDestination, m.DeadReason, m.OriginalTimeToLive = v.death.Origin, v.death.Reason, m.TimeToLive
	}
	if v.expires == 0 {
		m.TimeToLive = 0 // a dead letter no longer expires, and no client may think that it does
	}
}

// showWithID is show with the message id. broker is the Name of the broker.
func (v *messageView) showWithID(m *protocol.Message, broker string) {
	v.show(m)
	if m.MessageID == "" {
		m.MessageID = ids.MessageID(broker, v.message)
	}
}

// fetch reads the content if it is on disk. It reports false for a message that has been removed meanwhile, and
// for an unreadable message. That message has passed its checksum, so it is no reason to distrust the store.
func (v *messageView) fetch(env Env) (found bool, err error) {
	if v.content != "" {
		return true, nil
	}
	content, found, err := v.read(env)
	if !found || err != nil {
		return false, err
	}
	if err := record.DecodeContent(content, &protocol.Message{}); err != nil {
		v.unreadable = protocol.Errorf(protocol.StoreFailed, "its stored content cannot be read: %v; a newer womp may be able to deliver it", err)
		return false, nil
	}
	v.content = content
	return true, nil
}

func (v *messageView) read(env Env) (content string, found bool, err error) {
	if v.flags&backlog.LetterDeferred != 0 {
		content, found, err = env.Read(v.death.LoggedID, false)
		if found || err != nil {
			return content, found, err
		}
		// The dead letter's own record may have been written meanwhile.
	}
	return env.Read(v.id, v.flags&backlog.Spilled != 0)
}
