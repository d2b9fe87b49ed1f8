package protocol

import (
	"cmp"
	"slices"
	"strings"
)

// AppendReply appends r as a whole frame.
func AppendReply(dst []byte, style Style, r *Reply) []byte { return appendReply(dst, style, r, nil) }

func appendReply(dst []byte, style Style, r *Reply, long *longBodies) []byte {
	guess := 150
	if r.HasMessage {
		guess = 380 + len(r.Body)
	}
	dst, start := openFrame(dst, style, guess)
	dst = openEnvelope(dst, r.Classic)
	if r.Status != 0 {
		dst = append(append(append(dst, "<status>"...), r.Status.String()...), "</status>"...)
	}
	if r.Command != 0 {
		dst = append(append(append(dst, "<command>"...), r.Command.String()...), "</command>"...)
	}
	if r.Err != nil {
		dst = appendElement(appendAttr(append(dst, "<error"...), "code", string(r.Err.Code)), ">", r.Err.Text, "</error>")
		dst = appendText(dst, "<leader>", r.Err.Leader, "</leader>")
	}
	dst = appendText(dst, "<request-id>", r.RequestID, "</request-id>")
	dst = appendText(dst, "<subscription>", r.Subscription, "</subscription>")
	if r.Duplicate {
		dst = append(dst, "<duplicate>true</duplicate>"...)
	}
	if r.Count.Set {
		dst = appendNumber(dst, "<count>", int64(r.Count.Value), "</count>")
	}
	if r.Incomplete != nil {
		dst = appendElement(appendAttr(append(dst, "<incomplete"...), "code", string(r.Incomplete.Code)), ">", r.Incomplete.Text, "</incomplete>")
	}
	if r.Version != 0 {
		dst = appendNumber(dst, "<version>", int64(r.Version), "</version>")
	}
	dst = appendText(dst, "<connection>", r.Connection, "</connection>")
	dst = appendText(dst, "<next>", r.Next, "</next>")
	dst = appendMessage(dst, &r.Message, r.Classic, r.HasMessage, long)
	if len(r.Messages) > 0 || r.Command == Browse && r.Status == StatusOK && !r.HasMessage {
		dst = append(dst, "<messages>"...)
		for i := range r.Messages {
			dst = append(appendMessage(openEnvelope(dst, r.Classic), &r.Messages[i], r.Classic, true, long), "</message>"...)
		}
		dst = append(dst, "</messages>"...)
	}
	if r.Stats != nil {
		dst = appendStatistics(dst, r.Stats)
	}
	return closeFrame(append(dst, "</message>"...), start)
}

func openEnvelope(dst []byte, classic bool) []byte {
	if classic {
		return append(dst, "<message><header>"...)
	}
	return append(dst, "<message><headers>"...)
}

// appendMessage writes m's headers, ends the headers, and adds the body if m is whole.
func appendMessage(dst []byte, m *Message, classic, whole bool, long *longBodies) []byte {
	if classic {
		dst = appendText(dst, "<queueName>", classicName(m.Destination), "</queueName>")
		dst = appendText(dst, "<messageId>", cmp.Or(m.Key, m.MessageID), "</messageId>")
	} else {
		dst = appendText(dst, "<destination>", m.Destination, "</destination>")
		dst = appendText(dst, "<key>", m.Key, "</key>")
	}
	dst = appendText(dst, "<message-id>", m.MessageID, "</message-id>")
	if m.Timestamp != 0 {
		dst = appendNumber(dst, "<timestamp>", m.Timestamp, "</timestamp>")
	}
	dst = appendProducerHeaders(dst, m)
	switch {
	case m.DeliveryCount == 1:
		dst = append(dst, "<redelivered>false</redelivered><delivery-count>1</delivery-count>"...)
	case m.DeliveryCount > 1:
		dst = appendNumber(dst, "<redelivered>true</redelivered><delivery-count>", int64(m.DeliveryCount), "</delivery-count>")
	case whole:
		dst = append(dst, "<redelivered>false</redelivered><delivery-count>0</delivery-count>"...)
	}
	dst = appendText(dst, "<ack-id>", m.AckID, "</ack-id>")
	dst = appendText(dst, "<original-destination>", m.OriginalDestination, "</original-destination>")
	dst = appendText(dst, "<dead-reason>", m.DeadReason, "</dead-reason>")
	if m.OriginalTimeToLive != 0 {
		dst = appendNumber(dst, "<original-time-to-live>", m.OriginalTimeToLive.Milliseconds(), "</original-time-to-live>")
	}
	dst = appendText(dst, "<state>", string(m.State), "</state>")
	if classic {
		return appendClassicTail(dst, m, whole, long)
	}
	for i := range m.XHeaders {
		dst = appendXHeader(dst, &m.XHeaders[i])
	}
	dst = append(dst, "</headers>"...)
	if whole {
		dst = long.appendBody(dst, m, &standardBody)
	}
	return dst
}

func appendClassicTail(dst []byte, m *Message, whole bool, long *longBodies) []byte {
	for i := range m.XHeaders {
		x := &m.XHeaders[i]
		if !isLocalName(x.Name) || classicHeaders.has(headerNamed(x.Name)) || slices.Contains(reservedNames, x.Name) {
			dst = appendXHeader(dst, x)
			continue
		}
		dst = append(append(dst, '<'), x.Name...)
		if x.Type != "" {
			dst = appendAttr(dst, "type", x.Type)
		}
		dst = append(append(appendElement(dst, ">", x.Value, "</"), x.Name...), '>')
	}
	dst = append(dst, "</header>"...)
	written := !whole
	if whole && m.BodyKind == BodyXML {
		dst, written = appendPayload(dst, m.Body, long)
	}
	if !written {
		dst = long.appendBody(dst, m, &classicBody)
	}
	return dst
}

// reservedNames are the elements, besides a request's headers, that an x-header
// must not pass for in the classic spelling.
var reservedNames = []string{
	"queueName", "messageId", "processingRule",
	"status", "error", "leader", "duplicate", "count", "next", "state", "original-destination", "dead-reason",
	"original-time-to-live", "message", "header", "headers", "body", "payload",
}

// classicName returns a queue's bare name, unless that would name something else.
func classicName(destination string) string {
	if name, ok := strings.CutPrefix(destination, schemes[Queue]); ok && name == trim(name) {
		if d, _ := cutKind(name); d == (Destination{Queue, name}) {
			return name
		}
	}
	return destination
}
