package forward

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wompmq/womp/server/internal/stompwire"
)

// mayLackBody reports whether a MESSAGE may have a body that the other broker left out.
//
// ActiveMQ sends a Map, Object, Stream or Blob message exactly as it sends an empty text. Only
// the producer can tell them apart: a STOMP client makes nothing but text and bytes, unless it
// asks for a transformation. RabbitMQ has one kind of body, and omits a length of 0.
func (c *stompClient) mayLackBody(f *stompwire.Frame) bool {
	if f.Body != "" || f.Get("content-length") != "" || c.product == rabbitMQ {
		return false
	}
	return c.product != activeMQ || !isFromSTOMPClient(f.Get("message-id")) || f.Get("transformation") != ""
}

// isFromSTOMPClient reads an id of ActiveMQ, which ends in ":SESSION:PRODUCER:SEQUENCE".
// ActiveMQ gives a STOMP connection the session -1, and numbers JMS sessions from 1.
func isFromSTOMPClient(messageID string) bool {
	parts := strings.Split(messageID, ":")
	return len(parts) > 3 && parts[len(parts)-3] == "-1"
}

// fromModifiedUTF8 decodes the body of a TextMessage that ActiveMQ has stored. That is in Java's
// modified UTF-8, which has two bytes for a NUL and a pair of surrogates for a character beyond U+FFFF.
func fromModifiedUTF8(body string) string {
	if utf8.ValidString(body) {
		return body
	}
	surrogate := func(s string) rune {
		if len(s) < 3 || s[0] != 0xed || s[1]&0xe0 != 0xa0 || s[2]&0xc0 != 0x80 {
			return 0
		}
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f)
	}
	text := make([]byte, 0, len(body))
	for rest := body; rest != ""; {
		switch pair := utf16.DecodeRune(surrogate(rest), surrogate(rest[min(3, len(rest)):])); {
		case pair != utf8.RuneError:
			text, rest = utf8.AppendRune(text, pair), rest[6:]
		case strings.HasPrefix(rest, "\xc0\x80"):
			text, rest = append(text, 0), rest[2:]
		default:
			text, rest = append(text, rest[0]), rest[1:]
		}
	}
	if !utf8.Valid(text) {
		return body // a STOMP client has sent bytes as a text
	}
	return string(text)
}
