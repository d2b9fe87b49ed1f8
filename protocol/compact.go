package protocol

import (
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// Nearly every frame is a PUT, an ACK, or the server's answer to one, written by a program: no white space, no
// prolog, no escapes. This file is a fast path that reads only such frames, without the tokenizer, in under half
// the time. It gives up on anything else, mistakes included, so that every error comes from the full parser.

// compactDepth is how deep a compact envelope is nested.
const compactDepth = 3

func parseCompactRequest(xml string, limits *Limits, r *Request) bool {
	rest, ok := strings.CutPrefix(xml, "<message><headers>")
	r.Command = Put
	if !ok {
		rest, ok = strings.CutPrefix(xml, "<ack>")
		if !ok {
			return false
		}
		r.Command = Ack
	}
	allowed, size := r.Command.headers()&^(1<<hXHeader), 0
	for !strings.HasPrefix(rest, "</") {
		name, value, after := cutCompactHeader(rest)
		switch h := headerNamed(name); {
		case h == hUnknown && r.Command == Put && len(r.XHeaders) <= limits.MaxXHeaders:
			after, ok = cutCompactXHeader(rest, &r.Message)
			if !ok {
				return false
			}
		case !allowed.has(h) || value == "" && !h.isFlag() || h == hCommand && value != r.Command.String() || r.set(h, value) != nil:
			return false
		case h != hAckID:
			allowed &^= 1 << h
			if sized.has(h) {
				size += len(value)
			}
		}
		rest = after
	}
	if r.Command == Put {
		_, ok = compactBody(rest, &r.Message)
	} else {
		ok = strings.TrimSuffix(rest, "\n") == "</ack>"
	}
	return ok && limits.MaxDepth >= compactDepth && r.check(limits, size) == nil
}

func parseCompactReply(xml string, r *Reply) bool {
	rest, ok := strings.CutPrefix(xml, "<message><headers>")
	rest = cutUsualHeaders(rest, r)
	for ok && !strings.HasPrefix(rest, "</") {
		if name, value, after := cutCompactHeader(rest); name != "" {
			_, ok = r.set(name, value)
			rest = after
		} else {
			rest, ok = cutCompactXHeader(rest, &r.Message)
		}
	}
	if ok {
		r.HasMessage, ok = compactBody(rest, &r.Message)
	}
	return ok && (r.Status == StatusOK || r.Status == StatusEmpty || r.Status == 0 && r.Command == Deliver)
}

// cutCompactHeader reads <name>value</name> or <name/>. If s starts otherwise,
// the name is empty. The caller must know the name, which is not checked.
func cutCompactHeader(s string) (name, value, rest string) {
	open := strings.IndexByte(s, '>')
	if open < 2 || s[0] != '<' {
		return "", "", s
	}
	name, rest = s[1:open], s[open+1:]
	if s[open-1] == '/' {
		return name[:len(name)-1], "", rest
	}
	n := strings.IndexByte(rest, '<')
	end := n + len("</") + len(name)
	if n < 0 || end >= len(rest) || rest[n+1] != '/' || rest[n+2:end+1] != s[1:open+1] || !xmlscan.IsPlain(rest[:n]) {
		return "", "", s
	}
	return name, trim(rest[:n]), rest[end+1:]
}

func cutCompactXHeader(s string, m *Message) (rest string, ok bool) {
	var x XHeader
	s, ok = strings.CutPrefix(s, `<x-header id="`)
	if !ok {
		return "", false
	}
	x.Name, s, ok = strings.Cut(s, `"`)
	if !ok || !xmlscan.IsPlain(x.Name) || strings.ContainsAny(x.Name, "\t\n") {
		return "", false
	}
	s, ok = strings.CutPrefix(s, ` type="`)
	if ok {
		x.Type, s, _ = strings.Cut(s, `"`)
		if xHeaderTypes[keyword(xHeaderTypes[:], x.Type)] != x.Type {
			return "", false
		}
	}
	s, ok = strings.CutPrefix(s, ">")
	if !ok {
		return "", false
	}
	x.Value, s, _ = strings.Cut(s, "<")
	m.XHeaders = append(m.XHeaders, x)
	rest, ok = strings.CutPrefix(s, "/x-header>")
	return rest, ok && xmlscan.IsPlain(x.Value)
}

// compactBody reads from the end of the headers to the end of the frame.
func compactBody(s string, m *Message) (present, ok bool) {
	s = strings.TrimSuffix(s, "\n")
	if s == "</headers></message>" {
		return false, true
	}
	s, ok = strings.CutPrefix(s, "</headers><body>")
	if !ok {
		return false, false
	}
	m.Body, ok = strings.CutSuffix(s, "</body></message>")
	if !ok {
		return false, false
	}
	s, ok = strings.CutPrefix(m.Body, "<![CDATA[")
	if ok {
		m.Body, ok = strings.CutSuffix(s, "]]>")
		return true, ok && isCDATA(m.Body)
	}
	return true, xmlscan.IsPlain(m.Body)
}

// isCDATA reports whether s can be written unchanged in a CDATA section.
func isCDATA(s string) bool {
	return strings.IndexByte(s, '\r') < 0 && !strings.Contains(s, "]]>") && xmlscan.IsText(s)
}
