package broker

// bodyOverheadBytes is what holding a body costs beyond its bytes.
const bodyOverheadBytes = 48

// cache holds the contents of messages in memory, within --memory. It admits on
// arrival and never evicts: a backlog may fill half of it, and the other half is
// kept for messages that a consumer is about to take. The rest are read back
// from disk, in order, when their turn comes.
type cache struct {
	bodies slab[body]
	bytes  int64
}

type body struct {
	content string
	entries int
}

// admits reports whether there is room for a content that is, or is not, wanted soon.
func (c *cache) admits(size int, limit int64, soon bool) bool {
	if !soon {
		limit /= 2
	}
	return c.bytes+int64(size)+bodyOverheadBytes <= limit
}

func (c *cache) add(content string, entries int) uint32 {
	c.bytes += int64(len(content)) + bodyOverheadBytes
	return c.bodies.add(body{content, entries})
}

// content returns "" for an entry whose content is on disk.
func (c *cache) content(e *entry) string {
	if e.body == 0 {
		return ""
	}
	return c.bodies.items[e.body].content
}

func (c *cache) share(handle uint32) {
	if handle != 0 {
		c.bodies.items[handle].entries++
	}
}

func (c *cache) release(handle uint32) {
	if handle == 0 {
		return
	}
	b := &c.bodies.items[handle]
	if b.entries--; b.entries == 0 {
		c.bytes -= int64(len(b.content)) + bodyOverheadBytes
		c.bodies.remove(handle)
	}
}
