package wrongport

import "regexp"

// The names of the protocols that are recognized.
const (
	nameWOMP     = "WOMP"
	nameSTOMP    = "STOMP"
	nameOpenWire = "OpenWire"
	nameHTTP     = "HTTP"
	nameTLS      = "TLS"
)

// signatureBytes is more than any signature needs.
const signatureBytes = 32

// signatures match what the clients of each protocol send first. Each also matches the first
// five bytes alone, because a failed TLS handshake reveals no more.
var signatures = []struct {
	protocol string
	pattern  *regexp.Regexp
}{
	{nameWOMP, regexp.MustCompile(`^(\d+[\r\n]+(<|$)|\d{5}$|<[?a-z])`)},
	{nameSTOMP, regexp.MustCompile(`^((CONNECT|STOMP)[\r\n]|(CONNE|STOMP)$)`)},
	{nameHTTP, regexp.MustCompile(`^((GET|HEAD|POST|PUT|DELETE|OPTIONS|PATCH|PRI) [/*]|(HEAD |POST |DELET|OPTIO|PATCH)$)`)},
	{nameTLS, regexp.MustCompile(`^\x16\x03`)},
	{"AMQP", regexp.MustCompile(`^AMQP`)},
	{"MQTT", regexp.MustCompile(`(?s)^\x10.{1,4}\x00[\x04\x06]`)},        // CONNECT, its length, and the length of the protocol's name
	{nameOpenWire, regexp.MustCompile(`(?s)^\x00\x00.{1,2}\x01(Act|$)`)}, // a length, and the type and magic of WireFormatInfo
	{"Artemis Core", regexp.MustCompile(`^ARTEM`)},
}

// recognize returns the protocol of a client's first bytes, or "".
func recognize(first []byte) string {
	first = first[:min(len(first), signatureBytes)]
	for _, s := range signatures {
		if s.pattern.Match(first) {
			return s.protocol
		}
	}
	return ""
}
