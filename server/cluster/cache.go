package cluster

import (
	"sync"

	"github.com/hashicorp/raft"
)

const cachedEntries, cachedBytes = 256, 4 << 20

// entryCache keeps the newest entries of the log in memory, for the followers and
// the machine. Raft's own LogCache bounds only the number of entries, not their size.
type entryCache struct {
	mu      sync.Mutex
	entries []raft.Log // without gaps
	bytes   int
}

func (c *entryCache) add(entries []*raft.Log) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		c.entries = append(c.entries, raft.Log{Index: e.Index, Term: e.Term, Type: e.Type, Data: e.Data})
		c.bytes += len(e.Data)
	}
	for len(c.entries) > cachedEntries || c.bytes > cachedBytes {
		c.bytes -= len(c.entries[0].Data)
		c.entries[0], c.entries = raft.Log{}, c.entries[1:]
	}
}

func (c *entryCache) get(index uint64) (e raft.Log, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) == 0 || index-c.entries[0].Index >= uint64(len(c.entries)) {
		return e, false
	}
	return c.entries[index-c.entries[0].Index], true
}

func (c *entryCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.bytes = nil, 0
}
