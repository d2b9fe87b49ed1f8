// Package stompwire reads and writes the frames of STOMP 1.0, 1.1 and 1.2, and
// maps ActiveMQ's headers to WOMP's messages and back. It serves either end of
// a connection.
package stompwire

import (
	"strconv"
	"strings"

	"github.com/wompmq/womp/server/internal/splice"
)

// Version is a version of STOMP. It decides how headers are escaped.
type Version uint8

// The versions. CONNECT and CONNECTED are always read and written as V10.
const (
	V10 Version = iota
	V11
	V12
)

func (v Version) String() string { return [...]string{"1.0", "1.1", "1.2"}[v] }

// Negotiate returns the highest version in a list such as "1.0,1.1". An empty
// list stands for 1.0.
func Negotiate(list string) (best Version, ok bool) {
	for offer := range strings.SplitSeq(list, ",") {
		for v := best; v <= V12; v++ {
			if strings.TrimSpace(offer) == v.String() {
				best, ok = v, true
			}
		}
	}
	return best, ok || list == ""
}

// Header is one header, unescaped.
type Header struct {
	Name, Value string
}

// Frame is a frame that was read. Its strings share memory with all that was
// read with it: clone one that is kept for long.
type Frame struct {
	Command string
	Headers []Header // in order, with any repeats
	Body    string
}

// Get returns the value of the first header with that name, or "".
func (f *Frame) Get(name string) string {
	for i := range f.Headers {
		if f.Headers[i].Name == name {
			return f.Headers[i].Value
		}
	}
	return ""
}

// IsTrue reports whether a header says true, in any letter case.
func (f *Frame) IsTrue(name string) bool { return IsTrue(f.Get(name)) }

// IsTrue reports whether a value says true, in any letter case.
func IsTrue(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }

// Encoder appends frames to Bytes: Begin, any headers, then End or EndBytes.
// No name or value can break out of its line.
type Encoder struct {
	Version Version
	Bytes   []byte
	// Splices, unless it is nil, takes the large bodies in place of Bytes.
	Splices *splice.List
}

// Begin starts a frame.
func (e *Encoder) Begin(command string) {
	e.Bytes = append(append(e.Bytes, command...), '\n')
}

// Header adds a header. STOMP 1.0 has no escapes, so there a line break becomes
// a space, and a header is left out if its name has a colon or its value is
// blank, which clients cannot read.
func (e *Encoder) Header(name, value string) {
	if !e.carries(name, value) {
		return
	}
	e.Bytes = append(e.escape(e.Bytes, name), ':')
	e.Bytes = append(e.escape(e.Bytes, value), '\n')
}

// Optional adds a header unless its value is empty.
func (e *Encoder) Optional(name, value string) {
	if value != "" {
		e.Header(name, value)
	}
}

// Number adds a header whose name needs no escaping.
func (e *Encoder) Number(name string, value int64) {
	e.Bytes = append(append(e.Bytes, name...), ':')
	e.Bytes = append(strconv.AppendInt(e.Bytes, value, 10), '\n')
}

// End ends a frame with a body that holds no NUL. ActiveMQ takes it as text.
func (e *Encoder) End(body string) {
	e.Bytes = append(e.Splices.Append(append(e.Bytes, '\n'), body), 0)
}

// EndBytes ends a frame with any body, and its content-length.
func (e *Encoder) EndBytes(body string) {
	e.Number("content-length", int64(len(body)))
	e.End(body)
}

var special = [256]bool{0: true, '\n': true, '\r': true, ':': true, '\\': true}

func plainPrefix(s string) int {
	n := 0
	for n < len(s) && !special[s[n]] {
		n++
	}
	return n
}

// carries also refuses a name that would be read back as another.
func (e *Encoder) carries(name, value string) bool {
	if e.Version > V10 {
		return name != "" && strings.IndexByte(name, 0) < 0
	}
	return name != "" && !strings.ContainsAny(name, ":\r\n\x00") && strings.TrimSpace(name) == name &&
		strings.Trim(value, " \t\r\n\x00") != ""
}

func (e *Encoder) escape(dst []byte, s string) []byte {
	for {
		n := plainPrefix(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return dst
		}
		switch c := s[n]; {
		case c == 0, e.Version == V10 && (c == '\n' || c == '\r'):
			dst = append(dst, ' ')
		case e.Version == V10, e.Version == V11 && c == '\r':
			dst = append(dst, c)
		default:
			dst = append(dst, '\\', escapeLetters[strings.IndexByte(escapedBytes, c)])
		}
		s = s[n+1:]
	}
}

// After a backslash, each of escapeLetters stands for the same place in escapedBytes.
const (
	escapeLetters = `nrc\`
	escapedBytes  = "\n\r:\\"
)

// unescape keeps a backslash that starts no escape, as ActiveMQ does.
func unescape(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) {
			if at := strings.IndexByte(escapeLetters, s[i+1]); at >= 0 {
				c = escapedBytes[at]
				i++
			}
		}
		out = append(out, c)
	}
	return string(out)
}
