package convert

import (
	"runtime"
	"strings"
	"sync"
	"unsafe"
	"weak"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/openwire"
)

// Shared converts the messages for all the connections of a listener. The memory budget counts a large body
// once, however many connections receive it, so those connections must also share its converted form.
// The zero value is ready for concurrent use.
type Shared struct {
	conversions sync.Map // from conversionKey to *conversion. An entry goes when its body is collected
}

// A conversionKey names a large body by its place in memory, which all its deliveries share.
type conversionKey struct {
	start        weak.Pointer[byte]
	length       int
	kind         protocol.BodyKind
	contentType  string
	modifiedUTF8 bool
}

// A conversion refers to its content weakly, so the content stays in memory only while a connection is writing it.
type conversion struct {
	mu            sync.Mutex
	body          body // without its content
	contentStart  weak.Pointer[byte]
	contentLength int
}

// FromWOMP is like the function of that name. modifiedUTF8 is for a client that reads every string as
// modified UTF-8. The clients for .NET and C++ do so, and fail on a character of four bytes.
func (s *Shared) FromWOMP(m *protocol.Message, limits *protocol.Limits, modifiedUTF8 bool) (*openwire.Message, error) {
	convertBody := func() body {
		b := bodyFromWOMP(m, limits)
		if modifiedUTF8 && b.kind == openwire.MapMessage {
			b.content = openwire.MapInModifiedUTF8(b.content)
		}
		return b
	}
	var converted body
	if len(m.Body) < budget.LargeBytes {
		converted = convertBody()
	} else {
		converted = s.conversionOf(m, modifiedUTF8).share(convertBody)
	}
	out, err := withBody(m, converted, limits)
	if err != nil {
		return nil, err
	}
	out.ShareText(m.Body)
	if modifiedUTF8 {
		out.Properties = openwire.MapInModifiedUTF8(out.Properties)
	}
	return out, nil
}

func (s *Shared) conversionOf(m *protocol.Message, modifiedUTF8 bool) *conversion {
	start := unsafe.StringData(m.Body)
	// The content type shares the body's memory, so without a copy the key would keep the body from being collected.
	key := conversionKey{weak.Make(start), len(m.Body), m.BodyKind, strings.Clone(m.ContentType), modifiedUTF8}
	found, existed := s.conversions.LoadOrStore(key, new(conversion))
	if !existed {
		runtime.AddCleanup(start, func(key conversionKey) { s.conversions.Delete(key) }, key)
	}
	return found.(*conversion)
}

// share returns the converted body if it is still in memory, and otherwise calls convertBody.
func (c *conversion) share(convertBody func() body) body {
	c.mu.Lock()
	defer c.mu.Unlock()
	if start := c.contentStart.Value(); start != nil {
		shared := c.body
		shared.content = unsafe.String(start, c.contentLength)
		return shared
	}
	converted := convertBody()
	// A small content may be outside the heap, where weak.Make is a fatal error.
	if len(converted.content) >= budget.LargeBytes {
		c.body = body{kind: converted.kind, keepsContentType: converted.keepsContentType}
		c.contentStart, c.contentLength = weak.Make(unsafe.StringData(converted.content)), len(converted.content)
	}
	return converted
}
