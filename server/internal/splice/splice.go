// Package splice writes large bodies between the bytes of an output buffer, so that no connection needs a copy of them.
package splice

import (
	"io"
	"strings"
	"unsafe"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
)

// Needed reports whether a reply has a body that must not be copied.
func Needed(r *protocol.Reply) bool {
	for i := range r.Messages {
		if len(r.Messages[i].Body) >= budget.LargeBytes {
			return true
		}
	}
	return len(r.Body) >= budget.LargeBytes
}

// A List is what belongs in a buffer and was left out of it, in order.
type List []part

type part struct {
	offset int
	source io.WriterTo
}

// Add notes that source follows what is in buffer so far.
func (l *List) Add(buffer []byte, source io.WriterTo) { *l = append(*l, part{len(buffer), source}) }

// Append appends a small body to buffer, and adds a large one to the list. With a nil list it appends any body.
func (l *List) Append(buffer []byte, body string) []byte {
	if l == nil || len(body) < budget.LargeBytes {
		return append(buffer, body...)
	}
	l.Add(buffer, strings.NewReader(body))
	return buffer
}

// Write writes buffer with the list's parts in their places. The writer w must not change or keep what it is given.
func (l List) Write(w io.Writer, buffer []byte) error {
	from := 0
	for _, p := range l {
		if p.offset > from {
			if _, err := w.Write(buffer[from:p.offset]); err != nil {
				return err
			}
		}
		from = p.offset
		if _, err := p.source.WriteTo(stringWriter{w}); err != nil {
			return err
		}
	}
	if from == len(buffer) {
		return nil
	}
	_, err := w.Write(buffer[from:])
	return err
}

// stringWriter spares io.WriteString its copy.
type stringWriter struct{ io.Writer }

func (w stringWriter) WriteString(s string) (int, error) {
	return w.Write(unsafe.Slice(unsafe.StringData(s), len(s)))
}
