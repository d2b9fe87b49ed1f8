package stomp

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// Encode implements transport.Codec.
func (c *connection) Encode(out []byte, r *protocol.Reply) []byte {
	c.encoder.Bytes = out
	c.writeReply(r)
	out, c.encoder.Bytes = c.encoder.Bytes, nil
	return out
}

func (c *connection) writeReply(r *protocol.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()

	kind, serial := r.Tag&(1<<tagBits-1), r.Tag>>tagBits
	ok := r.Status != protocol.StatusError
	switch {
	case !ok:
		c.writeFailure(kind, r)
	case r.Command == protocol.Deliver:
		c.deliver(c.bySerial[serial], &r.Message)
		return
	case kind == tagConnect:
		c.writeConnected(r)
	case kind == tagCreate, r.RequestID == "", c.hasFinalFrame:
		// A receipt confirms every frame before it, so no receipt follows a failure.
	case kind == tagDisconnect:
		// The receipt is written once the session has ended, when the client-id is free again.
		c.finishWith(func(e *stompwire.Encoder) { writeReceipt(e, r.RequestID) })
	default:
		writeReceipt(&c.encoder, r.RequestID)
	}

	switch kind {
	case tagConnect, tagCreate:
		c.results <- result{ok, r.Destination}
	case tagEnded:
		if s := c.bySerial[serial]; s.pages != nil {
			close(s.pages)
		}
		delete(c.bySerial, serial)
	case tagBrowse:
		// A page may still come after the browser's end.
		if s := c.bySerial[serial]; s != nil {
			s.pages <- result{ok, c.writePage(s, r)}
		}
	}
}

func writeReceipt(e *stompwire.Encoder, receipt string) {
	e.Begin("RECEIPT")
	e.Header("receipt-id", receipt)
	e.End("")
}

func (c *connection) writeFailure(kind uint64, r *protocol.Reply) {
	gone := r.Err.Code == protocol.StaleAck || r.Err.Code == protocol.NotFound
	switch {
	case gone && (kind == tagImplied || kind == tagEnded):
	case gone && kind == tagLenient:
		c.warn(r.Err, r.RequestID)
	default:
		c.fail(r.Err, r.RequestID)
	}
}

// warn writes an ERROR that leaves the connection open.
func (c *connection) warn(err *protocol.Error, receipt string) {
	if !c.hasFinalFrame {
		writeError(&c.encoder, err, receipt)
	}
}

// fail ends the connection with an ERROR. The ERROR is held back to be the final frame,
// because the broker counts a delivery that is on its way as written.
func (c *connection) fail(err *protocol.Error, receipt string) {
	if !c.hasFinalFrame {
		c.finishWith(func(e *stompwire.Encoder) { writeError(e, err, receipt) })
	}
}

func (c *connection) finishWith(writeFinalFrame func(*stompwire.Encoder)) {
	e := stompwire.Encoder{Version: c.encoder.Version}
	writeFinalFrame(&e)
	c.hasFinalFrame = true
	c.conn.FinishWith(e.Bytes)
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func writeError(e *stompwire.Encoder, err *protocol.Error, receipt string) {
	e.Begin("ERROR")
	e.Header("message", lineBreaks.Replace(err.Text))
	e.Header("code", string(err.Code))
	e.Optional("receipt-id", receipt)
	e.Optional("leader", err.Leader)
	if e.Version == stompwire.V10 {
		e.Header("version", versions) // for a client whose versions were refused
	}
	e.Header("content-type", "text/plain;charset=utf-8")
	e.EndBytes(err.Error() + "\n")
}

func (c *connection) deliver(s *subscription, m *protocol.Message) {
	if s.mode != ackAuto {
		if s.ended {
			return // the broker is about to requeue the message
		}
		s.delivered++
		c.outstanding.insert(&delivery{messageID: m.MessageID, ackID: m.AckID, subscription: s, order: s.delivered}, s.newest)
	}
	c.writeMessage(s, m)
}

func (c *connection) writeMessage(s *subscription, m *protocol.Message) {
	if m.Destination != s.source {
		s.source, s.clientSource = m.Destination, c.clientDestination(m.Destination)
	}
	e := &c.encoder
	e.Begin("MESSAGE")
	if !s.anonymous {
		e.Header("subscription", s.id)
	}
	e.Header("destination", s.clientSource)
	e.Header("message-id", m.MessageID)
	switch {
	case s.mode == ackAuto || e.Version < stompwire.V12:
	case s.pages != nil:
		e.Header("ack", browsedAck)
	default:
		e.Header("ack", m.MessageID+ackSeparator+m.AckID)
	}
	e.Number("timestamp", m.Timestamp)
	if m.DeliveryCount > 1 { // never "false": in Perl and Ruby that is true
		e.Header("redelivered", "true")
		e.Number("JMSXDeliveryCount", int64(m.DeliveryCount))
	}
	if s.bridged {
		e.Optional(stompwire.ViaHeader, m.Via)
	}
	if m.ReplyTo != "" {
		e.Header("reply-to", c.clientDestination(m.ReplyTo))
	}
	m.ContentType = bodytext.ContentType(m)
	e.Message(m)
	e.EndBytes(m.Body)
}
