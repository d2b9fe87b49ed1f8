package protocol

import (
	"fmt"
	"math"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// ParseReply replaces r with the reply or pushed message in a frame's XML. It
// skips headers that it does not know. A refusal is r.Err; the error returned
// says that the frame is no reply at all.
func ParseReply(xml string, r *Reply) error {
	*r = (Reply{})
	if parseCompactReply(xml, r) {
		return nil
	}
	return parseAnyReply(xml, r)
}

func parseAnyReply(xml string, r *Reply) error {
	*r = Reply{}
	p := newReader(xml, xmlscan.Options{})
	p.maxBytes = math.MaxInt
	if root := p.root(); root == "message" {
		p.reply(r)
	} else if root != "" {
		p.refuse(Errorf(BadXML, "the root element is <%s>, not <message>", clip(root)))
	}
	err := p.finish(0)
	p.release()
	switch {
	case err != nil:
		return fmt.Errorf("malformed reply: %s", err.Text)
	case r.Status == 0 && r.Command != Deliver:
		return fmt.Errorf("malformed reply: no status of OK, EMPTY or ERROR in %s", quote(xml))
	case r.Status == StatusError && (r.Err == nil || r.Err.Code == ""):
		return fmt.Errorf("malformed reply: an ERROR with no code in %s", quote(xml))
	}
	return nil
}

func (p *reader) reply(r *Reply) {
	for p.child() {
		switch name := p.local(); {
		case name == "headers" || name == "header":
			r.Classic = name == "header"
			p.replyHeaders(r)
		case name == "body" || name == "payload":
			r.HasMessage = true
			p.body(&r.Message, name == "payload")
		case name == "messages" && p.Depth() == 2:
			p.listing(r)
		case name == "stats":
			r.Stats = p.statistics()
		default:
			p.skip()
		}
	}
}

func (p *reader) listing(r *Reply) {
	for p.child() {
		if p.local() != "message" {
			p.skip()
			continue
		}
		var listed Reply
		p.reply(&listed)
		r.Messages = append(r.Messages, listed.Message)
	}
}

func (p *reader) replyHeaders(r *Reply) {
	for p.child() {
		switch name := p.local(); {
		case name == "x-header":
			r.XHeaders = append(r.XHeaders, p.xHeader())
		case name == "error":
			r.refusal().Code = Code(p.attr("code"))
			r.Err.Text = trim(p.text(name))
		case name == "incomplete" && r.Command == Move: // in another classic reply, it is an x-header
			r.Incomplete = &Error{Code: Code(p.attr("code"))}
			r.Incomplete.Text = trim(p.text(name))
		case name == "leader":
			r.refusal().Leader = trim(p.text(name))
		default:
			x := p.classicXHeader(name)
			if known, ok := r.set(name, trim(x.Value)); !known && r.Classic {
				r.XHeaders = append(r.XHeaders, x)
			} else if known && !ok {
				p.refuse(Errorf(BadHeader, "%s is %s, which is not a number", name, quote(x.Value)))
			}
		}
	}
	if r.Classic && r.Key == r.MessageID {
		r.Key = ""
	}
}

func (r *Reply) refusal() *Error {
	if r.Err == nil {
		r.Err = new(Error)
	}
	return r.Err
}

// set reads a header that has no attributes.
func (r *Reply) set(name, value string) (known, ok bool) {
	var n uint64
	ok = true
	switch name {
	case "status":
		r.Status = Status(keyword(statusNames[:], value))
	case "command":
		r.Command = Command(keyword(commandNames[:], value))
	case "request-id":
		r.RequestID = value
	case "subscription":
		r.Subscription = value
	case "connection":
		r.Connection = value
	case "next":
		r.Next = value
	case "duplicate":
		r.Duplicate = !strings.EqualFold(value, "false")
	case "count":
		n, ok = parseNumber(value, 0, math.MaxInt)
		r.Count = Optional[int]{int(n), ok}
	case "version":
		n, ok = parseNumber(value, 0, math.MaxInt)
		r.Version = int(n)
	case "destination", "queueName":
		r.Destination = value
	case "message-id":
		r.MessageID = value
	case "key", "messageId":
		r.Key = value
	case "correlation-id":
		r.CorrelationID = value
	case "content-type":
		r.ContentType = value
	case "reply-to":
		r.ReplyTo = value
	case "group":
		r.Group = value
	case "duplicate-id":
		r.DuplicateID = value
	case "ack-id":
		r.AckID = value
	case "original-destination":
		r.OriginalDestination = value
	case "dead-reason":
		r.DeadReason = value
	case "original-time-to-live":
		r.OriginalTimeToLive, ok = parseDuration(value)
	case "state":
		r.State = State(value)
	case "timestamp":
		n, ok = parseNumber(value, 0, math.MaxInt64)
		r.Timestamp = int64(n)
	case "delivery-count":
		n, ok = parseNumber(value, 0, math.MaxInt)
		r.DeliveryCount = int(n)
	case "redelivered":
	case "delivery-mode":
		r.DeliveryMode = DeliveryMode(keyword(deliveryModeNames[:], value))
	case "priority":
		n, ok = parseNumber(value, 0, 9)
		r.Priority = Optional[int]{int(n), ok}
	case "time-to-live":
		r.TimeToLive, ok = parseDuration(value)
	case "delay":
		r.Delay.Value, ok = parseDuration(value)
		r.Delay.Set = ok
	default:
		return false, false
	}
	return true, ok || value == ""
}
