package protocol

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// ParseReply replaces r with the reply or pushed message in a frame's XML. It
// skips headers that it does not know. A refusal is r.Err; the error returned
// says that the frame is no reply at all.
func ParseReply(xml string, r *Reply) error {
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
		if !p.replyHeader(r, p.Name) && !p.replyHeader(r, p.local()) {
			if r.Classic {
				r.XHeaders = append(r.XHeaders, p.classicXHeader(p.local()))
			} else {
				p.skip()
			}
		}
	}
	if r.Classic && r.Key == r.MessageID {
		r.Key = ""
	}
}

// replyHeader reads the current header, if it knows the name.
func (p *reader) replyHeader(r *Reply, name string) (known bool) {
	var text *string
	switch name {
	case "status":
		r.Status = Status(keyword(statusNames[:], trim(p.text(name))))
	case "command":
		r.Command = Command(keyword(commandNames[:], trim(p.text(name))))
	case "error":
		r.refusal().Code = Code(p.attr("code"))
		text = &r.Err.Text
	case "leader":
		text = &r.refusal().Leader
	case "request-id":
		text = &r.RequestID
	case "subscription":
		text = &r.Subscription
	case "connection":
		text = &r.Connection
	case "next":
		text = &r.Next
	case "duplicate":
		r.Duplicate = !strings.EqualFold(trim(p.text(name)), "false")
	case "count":
		r.Count = Some(int(p.number(name, p.text(name))))
	case "version":
		r.Version = int(p.number(name, p.text(name)))
	default:
		return p.messageHeader(&r.Message, name)
	}
	if text != nil {
		*text = trim(p.text(name))
	}
	return true
}

func (r *Reply) refusal() *Error {
	if r.Err == nil {
		r.Err = new(Error)
	}
	return r.Err
}

func (p *reader) messageHeader(m *Message, name string) (known bool) {
	var text *string
	switch name {
	case "destination", "queueName":
		text = &m.Destination
	case "message-id":
		text = &m.MessageID
	case "key", "messageId":
		text = &m.Key
	case "correlation-id":
		text = &m.CorrelationID
	case "content-type":
		text = &m.ContentType
	case "reply-to":
		text = &m.ReplyTo
	case "group":
		text = &m.Group
	case "duplicate-id":
		text = &m.DuplicateID
	case "ack-id":
		text = &m.AckID
	case "original-destination":
		text = &m.OriginalDestination
	case "dead-reason":
		text = &m.DeadReason
	case "state":
		m.State = State(trim(p.text(name)))
	case "timestamp":
		m.Timestamp = p.number(name, p.text(name))
	case "delivery-count":
		m.DeliveryCount = int(p.number(name, p.text(name)))
	case "redelivered":
		p.text(name)
	case "delivery-mode":
		m.DeliveryMode = DeliveryMode(keyword(deliveryModeNames[:], trim(p.text(name))))
	case "priority":
		m.Priority = Some(int(p.number(name, p.text(name))))
	case "time-to-live":
		m.TimeToLive = p.duration(name)
	case "delay":
		m.Delay = Some(p.duration(name))
	case "x-header":
		m.XHeaders = append(m.XHeaders, p.xHeader())
	default:
		return false
	}
	if text != nil {
		*text = trim(p.text(name))
	}
	return true
}

func (p *reader) number(name, text string) int64 {
	text = trim(text)
	n, ok := parseNumber(text, 0, math.MaxInt64)
	if !ok && text != "" {
		p.refuse(Errorf(BadHeader, "%s is %s, which is not a number", name, quote(text)))
	}
	return int64(n)
}

func (p *reader) duration(name string) time.Duration {
	text := trim(p.text(name))
	d, ok := parseDuration(text)
	if !ok && text != "" {
		p.refuse(Errorf(BadHeader, "%s is %s, which is not a duration", name, quote(text)))
	}
	return d
}
