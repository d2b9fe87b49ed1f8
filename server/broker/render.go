package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/ids"
)

// A Renderer turns outputs into replies, outside the lock. The zero value is ready.
type Renderer struct {
	reply protocol.Reply
	// text holds the ids that the renderer formats, so that many share one allocation.
	text strings.Builder
}

// Render returns a reply that is valid until the next call. Its strings may be kept.
// broker is the Name of the broker that made the output.
func (r *Renderer) Render(o *Output, broker string) *protocol.Reply {
	reply, xHeaders := &r.reply, r.reply.XHeaders[:0]
	if o.reply != nil {
		*reply = *o.reply
		sortStatistics(reply.Stats)
	} else {
		*reply = protocol.Reply{}
	}
	reply.XHeaders = xHeaders
	reply.Command, reply.Status, reply.Classic = o.command, o.status, o.classic
	reply.RequestID, reply.Subscription, reply.Tag = o.requestID, o.subscription, o.tag
	if o.content != "" {
		reply.HasMessage = true
		o.show(&reply.Message)
	} else {
		reply.Timestamp = o.timestamp
	}
	var buffer [48]byte
	if o.message != 0 && reply.MessageID == "" {
		reply.MessageID = r.copyToText(ids.AppendMessageID(buffer[:0], broker, o.message))
	}
	if o.needsAck {
		reply.AckID = r.copyToText(ids.AppendAckID(buffer[:0], o.delivery.serial, o.handle))
		reply.EntryNumber = o.id
	}
	return reply
}

// A Look is all that shows of a subscription's delivery. Two outputs with the same Look render alike.
type Look struct {
	messageView
	subscription string
	classic      bool
	tag          uint64
}

// Number is the same for all looks of one message, and rises from one message to the next.
func (l *Look) Number() uint64 { return l.message }

// Look reports false for an output that no other connection is likely to get.
func (o *Output) Look(l *Look) bool {
	if o.SharedNumber() == 0 {
		return false
	}
	l.messageView, l.subscription, l.classic, l.tag = o.messageView, o.subscription, o.classic, o.tag
	l.id = 0
	return true
}

// SharedNumber returns the Number of an output's Look, or 0 if it has none.
func (o *Output) SharedNumber() uint64 {
	if o.command != protocol.Deliver || o.needsAck || !strings.HasPrefix(o.destination, "topic:") {
		return 0
	}
	return o.message
}

// HasLook reports whether an output that has a Look renders as l does. It is faster than making the Look and comparing that.
func (o *Output) HasLook(l *Look) bool {
	return o.message == l.message && o.timestamp == l.timestamp && o.expires == l.expires && o.deliveries == l.deliveries &&
		o.death == l.death && o.unreadable == l.unreadable && o.tag == l.tag && o.classic == l.classic &&
		o.subscription == l.subscription && o.destination == l.destination && o.content == l.content
}

// Forget lets go of the last message rendered.
func (r *Renderer) Forget() {
	xHeaders := r.reply.XHeaders
	clear(xHeaders[:cap(xHeaders)])
	r.reply = protocol.Reply{}
	r.reply.XHeaders = xHeaders
}

// copyToText returns an id as a string whose memory is part of r.text.
func (r *Renderer) copyToText(id []byte) string {
	if r.text.Cap()-r.text.Len() < len(id) {
		r.text.Reset()
		r.text.Grow(1024)
	}
	start := r.text.Len()
	r.text.Write(id)
	return r.text.String()[start:]
}
