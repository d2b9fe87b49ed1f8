package protocol

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// frameStart marks where a frame and its XML begin in a buffer.
type frameStart struct {
	frame, digits, xml int
}

// openFrame begins a frame, and leaves room for as many length digits as the guessed length has.
func openFrame(dst []byte, style Style, guess int) ([]byte, frameStart) {
	start := frameStart{frame: len(dst)}
	if style != Typed {
		for ; guess > 0; guess /= 10 {
			dst = append(dst, '0')
		}
		start.digits = len(dst) - start.frame
		dst = appendLineEnd(dst, style)
	}
	start.xml = len(dst)
	return dst, start
}

// appendLineEnd ends the line with a counted frame's length.
func appendLineEnd(dst []byte, style Style) []byte {
	if style != Counted {
		dst = append(dst, '\r')
	}
	if style != CountedCR {
		dst = append(dst, '\n')
	}
	return dst
}

// closeFrame writes the length, and moves the frame if the guess was wrong.
func closeFrame(dst []byte, start frameStart) []byte {
	dst = append(dst, '\n')
	if start.digits == 0 {
		return dst
	}
	var room [20]byte
	length := strconv.AppendInt(room[:0], int64(len(dst)-start.xml), 10)
	if shift := len(length) - start.digits; shift != 0 {
		end := len(dst)
		dst = append(dst, room[:max(shift, 0)]...)
		copy(dst[start.frame+len(length):], dst[start.frame+start.digits:end])
		dst = dst[:end+shift]
	}
	copy(dst[start.frame:], length)
	return dst
}

// appendText writes a header, unless it is empty.
func appendText(dst []byte, open, value, end string) []byte {
	if value == "" {
		return dst
	}
	return appendElement(dst, open, value, end)
}

// appendElement is kept out of line so that appendText can be inlined: most headers are empty.
//
//go:noinline
func appendElement(dst []byte, open, value, end string) []byte {
	dst, _ = xmlscan.EscapeText(append(dst, open...), value)
	return append(dst, end...)
}

func appendNumber(dst []byte, open string, n int64, end string) []byte {
	return append(strconv.AppendInt(append(dst, open...), n, 10), end...)
}

// milliseconds rounds up, because a duration of zero often means no limit.
func milliseconds(d time.Duration) int64 {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}

func appendAttr(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, ' '), name...), `="`...)
	dst, _ = xmlscan.EscapeAttr(dst, value)
	return append(dst, '"')
}

func appendXHeader(dst []byte, x *XHeader) []byte {
	dst = appendAttr(append(dst, "<x-header"...), "id", x.Name)
	if x.Type != "" {
		dst = appendAttr(dst, "type", x.Type)
	}
	return appendElement(dst, ">", x.Value, "</x-header>")
}

// appendProducerHeaders writes the headers that a PUT and its deliveries spell
// alike, in either spelling.
func appendProducerHeaders(dst []byte, m *Message) []byte {
	switch m.DeliveryMode {
	case Persistent:
		dst = append(dst, "<delivery-mode>PERSISTENT</delivery-mode>"...)
	case NonPersistent:
		dst = append(dst, "<delivery-mode>NONPERSISTENT</delivery-mode>"...)
	}
	if m.Priority.Set {
		dst = appendNumber(dst, "<priority>", int64(m.Priority.Value), "</priority>")
	}
	if m.TimeToLive != 0 {
		dst = appendNumber(dst, "<time-to-live>", milliseconds(m.TimeToLive), "</time-to-live>")
	}
	if m.Delay.Set {
		dst = appendNumber(dst, "<delay>", milliseconds(m.Delay.Value), "</delay>")
	}
	dst = appendText(dst, "<correlation-id>", m.CorrelationID, "</correlation-id>")
	dst = appendText(dst, "<content-type>", m.ContentType, "</content-type>")
	dst = appendText(dst, "<reply-to>", m.ReplyTo, "</reply-to>")
	dst = appendText(dst, "<group>", m.Group, "</group>")
	return appendText(dst, "<duplicate-id>", m.DuplicateID, "</duplicate-id>")
}

// bodyTags are the tags of one spelling's body.
type bodyTags struct {
	open, openBase64, end string
}

var (
	standardBody = bodyTags{"<body>", `<body encoding="base64">`, "</body>"}
	classicBody  = bodyTags{"<payload>", `<payload encoding="base64">`, "</payload>"}
)

// appendPayload writes an XML body as XML, if that leaves the envelope whole.
func appendPayload(dst []byte, body string, long *longBodies) (_ []byte, ok bool) {
	payload, err := asPayload(body, 0)
	if err != nil {
		return dst, false
	}
	return append(long.appendVerbatim(append(dst, classicBody.open...), payload), classicBody.end...), true
}

// appendBody writes a body as text, or as base64 if it is not text.
func appendBody(dst []byte, m *Message, tags *bodyTags) []byte {
	if m.BodyKind != BodyBytes {
		text := append(dst, tags.open...)
		legal := true
		if fitsCDATA(m.Body) {
			text = append(append(append(text, "<![CDATA["...), m.Body...), "]]>"...)
		} else {
			text, legal = xmlscan.EscapeText(text, m.Body)
		}
		if legal {
			return append(text, tags.end...)
		}
		dst = text[:len(dst)]
	}
	dst = base64.StdEncoding.AppendEncode(append(dst, tags.openBase64...), []byte(m.Body))
	return append(dst, tags.end...)
}

// fitsCDATA picks the bodies that look like markup and need no escape in a CDATA
// section: there they stay readable, and neither side copies them. One that
// holds the envelope's end tag is escaped, for scripts that split on that tag.
func fitsCDATA(body string) bool {
	return strings.IndexByte(body, '<') >= 0 && isCDATA(body) && !strings.Contains(body, "</message>")
}
