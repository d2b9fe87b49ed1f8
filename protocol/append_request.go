package protocol

import (
	"strconv"
	"strings"
)

// AppendRequest appends r as a counted frame in the standard spelling. A
// character that XML cannot carry in a header becomes U+FFFD: see Validate.
func AppendRequest(dst []byte, r *Request) []byte {
	if r.Command != Put {
		dst, start := openFrame(dst, Counted, 50+len(r.Destination)+40*len(r.AckIDs))
		root := shortForms[min(r.Command, commandCount)]
		dst = appendRequestHeaders(append(append(append(dst, '<'), root...), '>'), r)
		return closeFrame(append(append(append(dst, "</"...), root...), '>'), start)
	}
	dst, start := openFrame(dst, Counted, 120+len(r.Body))
	dst = append(appendRequestHeaders(append(dst, "<message><headers>"...), r), "</headers>"...)
	ok := false
	if r.BodyKind == BodyXML {
		dst, ok = appendPayload(dst, r.Body, nil)
	}
	if !ok {
		dst = appendBody(dst, &r.Message, &standardBody)
	}
	return closeFrame(append(dst, "</message>"...), start)
}

// shortForms holds each command's root element. One that is no command gets a
// name that the server refuses as such.
var shortForms = func() (roots [commandCount + 1]string) {
	for c, name := range commandNames {
		roots[c] = strings.ToLower(name)
	}
	roots[0], roots[commandCount] = "none", "none"
	return roots
}()

// headerTags holds each header's start tag and end tag.
var headerTags = func() (tags [headerCount][2]string) {
	for h, name := range headerNames {
		tags[h] = [2]string{"<" + name + ">", "</" + name + ">"}
	}
	return tags
}()

func appendRequestHeaders(dst []byte, r *Request) []byte {
	dst = appendText(dst, "<destination>", r.Destination, "</destination>")
	dst = appendText(dst, "<request-id>", r.RequestID, "</request-id>")
	dst = appendText(dst, "<transaction>", r.Transaction, "</transaction>")
	dst = appendText(dst, "<key>", r.Key, "</key>")
	dst = appendText(dst, "<message-id>", r.MessageID, "</message-id>")
	dst = appendText(dst, "<producer-id>", r.ProducerID, "</producer-id>")
	if r.Sequence != 0 {
		dst = append(strconv.AppendUint(append(dst, "<sequence>"...), r.Sequence, 10), "</sequence>"...)
	}
	dst = appendProducerHeaders(dst, &r.Message)
	if r.Schedule != nil {
		dst = appendSchedule(dst, r.Schedule)
	}
	for i := range r.XHeaders {
		dst = appendXHeader(dst, &r.XHeaders[i])
	}
	for _, id := range r.AckIDs {
		dst = appendElement(dst, "<ack-id>", id, "</ack-id>")
	}
	for set := headerSet(r.Flags) << hQuiet & allHeaders; set != 0; set &= set - 1 {
		dst = append(append(append(dst, '<'), headerNames[set.first()]...), "/>"...)
	}
	if r.Command == Put || r.Command == Ack {
		return dst
	}
	return appendConsumerHeaders(dst, r)
}

// appendConsumerHeaders writes the headers that neither PUT nor ACK takes.
func appendConsumerHeaders(dst []byte, r *Request) []byte {
	for set := textHeaders >> hSubscription << hSubscription; set != 0; set &= set - 1 {
		h := set.first()
		dst = appendText(dst, headerTags[h][0], *r.text(h), headerTags[h][1])
	}
	for _, h := range durationHeaders {
		if d := *r.duration(h); d != 0 && h != hTimeToLive {
			dst = appendNumber(dst, headerTags[h][0], milliseconds(d), headerTags[h][1])
		}
	}
	for _, h := range countHeaders {
		if n := *r.count(h); n != 0 {
			dst = appendNumber(dst, headerTags[h][0], int64(n), headerTags[h][1])
		}
	}
	dst = appendText(dst, "<ack>", r.AckMode.String(), "</ack>")
	dst = appendText(dst, "<action>", r.Action.String(), "</action>")
	if r.Prefetch.Set {
		dst = appendNumber(dst, "<prefetch>", int64(r.Prefetch.Value), "</prefetch>")
	}
	for _, p := range r.Params {
		dst = appendElement(appendAttr(append(dst, "<param"...), "id", p.Name), ">", p.Value, "</param>")
	}
	return dst
}
