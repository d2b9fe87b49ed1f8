package xslt

import (
	"bytes"
	"sync"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// documentCache spares a stylesheet from parsing a file again while its bytes
// stay the same.
type documentCache struct {
	mu      sync.Mutex
	entries map[string]cachedDocument
	bytes   int
}

type cachedDocument struct {
	data     []byte
	document *dom.Document
}

func (c *documentCache) find(file string, data []byte) *dom.Document {
	c.mu.Lock()
	entry := c.entries[file]
	c.mu.Unlock()
	if !bytes.Equal(entry.data, data) {
		return nil
	}
	return entry.document
}

func (c *documentCache) add(d *dom.Document, data []byte) {
	const maxBytes, entryBytes = 32 << 20, 1 << 10
	size := d.Bytes() + len(data) + entryBytes
	if size > maxBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.entries == nil || c.bytes > maxBytes {
		c.entries, c.bytes = map[string]cachedDocument{}, size
	}
	c.entries[d.Base] = cachedDocument{data, d}
}
