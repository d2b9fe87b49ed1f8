package backlog

import "github.com/wompmq/womp/internal/container"

// BodyOverheadBytes is what holding a content in memory costs beyond its bytes.
const BodyOverheadBytes = 48

// Cache holds the contents of messages in memory, each once however many entries have it.
//
// It admits on arrival and never evicts. A backlog may fill half of it, and the other half is kept for
// messages that a consumer is about to take. The rest are read back from disk, in order, when their turn comes.
type Cache struct {
	bodies container.Slab[body]
	bytes  int64
}

type body struct {
	content    string
	references int
}

// Admits reports whether a cache of that size has room for a content that is, or is not, wanted soon.
func (c *Cache) Admits(contentBytes int, limit int64, soon bool) bool {
	if !soon {
		limit /= 2
	}
	return c.bytes+int64(contentBytes)+BodyOverheadBytes <= limit
}

// Add stores a content for that many entries, and returns its handle.
func (c *Cache) Add(content string, references int) uint32 {
	c.bytes += int64(len(content)) + BodyOverheadBytes
	return c.bodies.Add(body{content, references})
}

// Content returns an entry's content, or "" if that is on disk.
func (c *Cache) Content(e *Entry) string {
	if e.Body == 0 {
		return ""
	}
	return c.bodies.At(e.Body).content
}

// Share adds a reference to a content, unless the handle is 0.
func (c *Cache) Share(handle uint32) {
	if handle != 0 {
		c.bodies.At(handle).references++
	}
}

func (c *Cache) release(handle uint32) {
	if handle == 0 {
		return
	}
	b := c.bodies.At(handle)
	b.references--
	if b.references == 0 {
		c.bytes -= int64(len(b.content)) + BodyOverheadBytes
		c.bodies.Remove(handle)
	}
}
