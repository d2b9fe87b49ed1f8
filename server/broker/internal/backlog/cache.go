package backlog

import "github.com/wompmq/womp/internal/container"

// BodyOverheadBytes is what holding a content in memory costs beyond its bytes.
const BodyOverheadBytes = 48

// Cache holds the contents of messages in memory, each once however many entries have it.
//
// It admits on arrival. A backlog may fill half of it, and the other half is kept for messages that
// a consumer is about to take. The rest are read back from disk, in order, when their turn comes.
type Cache struct {
	bodies  container.Slab[body]
	bytes   int64
	evicted container.Map[uint32, evictedEntry] // by the handle of a content that other entries still have
}

type body struct {
	content    string
	references int
}

// An evictedEntry has given up a content, and has that content on disk.
type evictedEntry struct {
	backlog *Backlog
	ref     Ref
}

// Bytes returns the memory that the contents take.
func (c *Cache) Bytes() int64 { return c.bytes }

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
	b := c.bodies.At(handle)
	b.references--
	if b.references == 0 {
		c.bytes -= int64(len(b.content)) + BodyOverheadBytes
		c.bodies.Remove(handle)
		if c.evicted.Len() > 0 {
			c.evicted.Delete(handle)
		}
	}
}

// Evict takes an entry's reference to its content away. The caller has put the content on disk under the entry's id.
func (b *Backlog) Evict(e *Entry) {
	c := &b.pool.Cache
	if c.bodies.At(e.Body).references > 1 {
		c.evicted.Set(e.Body, evictedEntry{b, e.Ref()})
	}
	b.releaseBody(e)
}

func (b *Backlog) releaseBody(e *Entry) {
	if e.Body != 0 {
		b.cachedBytes -= int64(e.Size)
		b.pool.Cache.release(e.Body)
		e.Body = 0
	}
}

// CachedBytes returns the total size of the entries whose contents are in the cache.
func (b *Backlog) CachedBytes() int64 { return b.cachedBytes }

// Evicted returns an entry, in any backlog, that shared the content of e until it was evicted, or nil.
func (c *Cache) Evicted(e *Entry) *Entry {
	if other, found := c.evicted.Lookup(e.Body); found {
		return other.backlog.Find(other.ref)
	}
	return nil
}
