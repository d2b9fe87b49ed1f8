package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/record"
)

// PrefixReader is the part of an Env that reads the start of a content, so that a selector on headers reads no body.
type PrefixReader interface {
	// ReadPrefix returns an entry's meta, and the first n bytes of its content. Neither has been verified.
	ReadPrefix(id uint64, scratch bool, n int) (meta []byte, prefix string, err error)
	// ReadVerifiedPrefix returns the first n bytes of a content that passes its checksum, without holding the rest in memory.
	ReadVerifiedPrefix(id uint64, scratch bool, n int) (prefix string, err error)
}

// uncheckedPrefixBytes is how much is kept of a content that has no checksum of its headers. It holds all but the longest headers.
const uncheckedPrefixBytes = 128 << 10

// fetchHeaders is fetch for a reader that needs no body. It returns a view that may lack the body, and it keeps no large content in v.
//
// Headers are used only if they pass their own checksum. Otherwise the whole content is verified, so
// damage is reported by the store, and can neither hide a message from a selector nor select the wrong one.
func (v *messageView) fetchHeaders(env Env) (headers messageView, found bool, err error) {
	if v.content != "" || v.size <= record.SmallContentBytes {
		found, err = v.fetch(env)
		return *v, found, err
	}
	headers = *v
	if reader, ok := env.(PrefixReader); ok {
		headers.content = v.readHeaders(reader)
	}
	found, err = headers.fetch(env)
	v.unreadable = headers.unreadable
	return headers, found, err
}

// readHeaders returns a content that lacks some or all of its body, or "" if anything is amiss.
func (v *messageView) readHeaders(reader PrefixReader) string {
	id, spilled := v.id, v.flags&backlog.Spilled != 0
	if v.flags&backlog.LetterDeferred != 0 {
		id = v.death.LoggedID
	}
	encoded, prefix, err := reader.ReadPrefix(id, spilled, record.SmallContentBytes/2)
	if err != nil {
		return ""
	}
	meta, err := record.DecodeMeta(encoded)
	if err == nil && meta.Headers.Len() > len(prefix) {
		_, prefix, err = reader.ReadPrefix(id, spilled, meta.Headers.Len())
	}
	headers, ok := meta.Headers.Verify(prefix, v.message)
	if err != nil || !ok {
		headers, err = reader.ReadVerifiedPrefix(id, spilled, uncheckedPrefixBytes)
	}
	if err != nil || record.DecodeContent(headers, &protocol.Message{}) != nil {
		return ""
	}
	return headers
}
