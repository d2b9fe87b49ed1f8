package protocol

import (
	"encoding/base64"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// pieceBytes is how much of a long body is encoded at a time. It is a multiple of three, so base64 needs no padding.
const pieceBytes = 24 << 10

// An EncodedReply is the frame that AppendReply makes, but it refers to long bodies and holds no copy of them.
type EncodedReply struct {
	length []byte // the line before the XML
	xml    []byte // without the long bodies
	bodies longBodies
}

// longBodies are the bodies that an encoding leaves out. A nil pointer to them leaves out none.
type longBodies []longBody

type longBody struct {
	offset int // in the XML
	text   string
	bytes  int // once encoded
	// encode appends the first piece of text, and returns the rest. It is nil if the text stands for itself.
	encode func(dst []byte, text string) (encoded []byte, rest string)
}

// EncodeReply returns r as a whole frame. It keeps r's strings, and nothing else of r.
func EncodeReply(style Style, r *Reply) *EncodedReply {
	e := &EncodedReply{}
	e.xml = appendReply(nil, Typed, r, &e.bodies)
	if style != Typed {
		e.length = appendLineEnd(strconv.AppendInt(nil, int64(e.Len()), 10), style)
	}
	return e
}

// Len returns the number of bytes that WriteTo writes.
func (e *EncodedReply) Len() int {
	n := len(e.length) + len(e.xml)
	for _, body := range e.bodies {
		n += body.bytes
	}
	return n
}

// WriteTo writes the frame. A body that needs no escapes goes to [io.WriteString] as it is.
func (e *EncodedReply) WriteTo(w io.Writer) (int64, error) {
	out := countingWriter{w: w}
	out.write(e.length)
	from := 0
	for _, body := range e.bodies {
		out.write(e.xml[from:body.offset])
		from = body.offset
		if body.encode == nil {
			out.writeString(body.text)
			continue
		}
		var buffer []byte
		for rest := body.text; rest != "" && out.err == nil; {
			buffer, rest = body.encode(buffer[:0], rest)
			out.write(buffer)
		}
	}
	out.write(e.xml[from:])
	return out.written, out.err
}

// countingWriter writes nothing after its first error.
type countingWriter struct {
	w       io.Writer
	written int64
	err     error
}

func (c *countingWriter) write(p []byte) {
	if c.err == nil && len(p) > 0 {
		c.count(c.w.Write(p))
	}
}

func (c *countingWriter) writeString(s string) {
	if c.err == nil {
		c.count(io.WriteString(c.w, s))
	}
}

func (c *countingWriter) count(n int, err error) { c.written, c.err = c.written+int64(n), err }

// takes reports whether a body is to be left out.
func (l *longBodies) takes(body string) bool { return l != nil && len(body) > pieceBytes }

// appendVerbatim appends text, or notes its place.
func (l *longBodies) appendVerbatim(dst []byte, text string) []byte {
	if !l.takes(text) {
		return append(dst, text...)
	}
	*l = append(*l, longBody{offset: len(dst), text: text, bytes: len(text)})
	return dst
}

// appendBody makes the same choices as the function appendBody, and notes the body's place.
func (l *longBodies) appendBody(dst []byte, m *Message, tags *bodyTags) []byte {
	if !l.takes(m.Body) {
		return appendBody(dst, m, tags)
	}
	switch isText := m.BodyKind != BodyBytes; {
	case isText && fitsCDATA(m.Body):
		dst = append(l.appendVerbatim(append(append(dst, tags.open...), "<![CDATA["...), m.Body), "]]>"...)
	case isText && xmlscan.IsPlain(m.Body):
		dst = l.appendVerbatim(append(dst, tags.open...), m.Body)
	case isText && xmlscan.IsText(m.Body):
		dst = append(dst, tags.open...)
		*l = append(*l, longBody{offset: len(dst), text: m.Body, encode: appendEscapedPiece, bytes: escapedBytes(m.Body)})
	default:
		dst = append(dst, tags.openBase64...)
		*l = append(*l, longBody{offset: len(dst), text: m.Body, encode: appendBase64Piece, bytes: base64.StdEncoding.EncodedLen(len(m.Body))})
	}
	return append(dst, tags.end...)
}

// appendEscapedPiece ends its piece between two characters. The text is valid UTF-8.
func appendEscapedPiece(dst []byte, text string) (encoded []byte, rest string) {
	end := min(len(text), pieceBytes)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	dst, _ = xmlscan.EscapeText(dst, text[:end])
	return dst, text[end:]
}

func escapedBytes(text string) (n int) {
	var buffer []byte
	for text != "" {
		buffer, text = appendEscapedPiece(buffer[:0], text)
		n += len(buffer)
	}
	return n
}

func appendBase64Piece(dst []byte, text string) (encoded []byte, rest string) {
	end := min(len(text), pieceBytes)
	return base64.StdEncoding.AppendEncode(dst, []byte(text[:end])), text[end:]
}
