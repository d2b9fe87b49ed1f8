package protocol

import (
	"math"
	"strings"
)

// cutUsualHeaders reads the headers of a PUT's OK or of a delivery for as long as
// they are the usual ones, in the order that AppendReply writes them. Expecting a
// tag is much cheaper than finding out which it is.
func cutUsualHeaders(s string, r *Reply) (rest string) {
	s, confirms := strings.CutPrefix(s, "<status>OK</status><command>PUT</command>")
	if confirms {
		r.Status, r.Command = StatusOK, Put
	} else if after, ok := strings.CutPrefix(s, "<command>DELIVER</command>"); ok {
		s = after
		r.Command = Deliver
		r.Subscription, s = cutToken(s, "<subscription>", "</subscription>")
		r.Destination, s = cutToken(s, "<destination>", "</destination>")
	}
	r.MessageID, s = cutToken(s, "<message-id>", "</message-id>")
	if digits, after := cutToken(s, "<timestamp>", "</timestamp>"); digits != "" {
		if n, ok := parseNumber(digits, 0, math.MaxInt64); ok {
			r.Timestamp, s = int64(n), after
		}
	}
	if confirms {
		return s
	}
	if after, ok := strings.CutPrefix(s, "<delivery-mode>PERSISTENT</delivery-mode>"); ok {
		r.DeliveryMode, s = Persistent, after
	} else if after, ok := strings.CutPrefix(s, "<delivery-mode>NONPERSISTENT</delivery-mode>"); ok {
		r.DeliveryMode, s = NonPersistent, after
	}
	r.CorrelationID, s = cutToken(s, "<correlation-id>", "</correlation-id>")
	if after, ok := strings.CutPrefix(s, "<redelivered>false</redelivered><delivery-count>1</delivery-count>"); ok {
		r.DeliveryCount, s = 1, after
	}
	r.AckID, s = cutToken(s, "<ack-id>", "</ack-id>")
	return s
}

// cutToken reads an element whose text is printable ASCII with no space or markup.
// If s starts otherwise, it is returned whole.
func cutToken(s, open, end string) (token, rest string) {
	if !strings.HasPrefix(s, open) {
		return "", s
	}
	i := len(open)
	for i < len(s) && tokenBytes[s[i]] {
		i++
	}
	if !strings.HasPrefix(s[i:], end) {
		return "", s
	}
	return s[len(open):i], s[i+len(end):]
}

var tokenBytes = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = c != '<' && c != '>' && c != '&'
	}
	return table
}()
