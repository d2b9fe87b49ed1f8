package vfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const sectorBytes = 512

// Clone returns what a new process would find if every other process died now: everything that was written, no
// locks, and the unsynced changes still unsynced. It leaves m as it is.
func (m *Memory) Clone() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	clones := map[*inode]*inode{}
	cloneInode := func(n *inode) *inode {
		if clones[n] == nil {
			clones[n] = &inode{slices.Clone(n.cached), slices.Clone(n.stored), slices.Clone(n.edits)}
		}
		return clones[n]
	}
	cloneAll := func(names map[string]*inode) map[string]*inode {
		all := make(map[string]*inode, len(names))
		for name, n := range names {
			all[name] = cloneInode(n)
		}
		return all
	}
	clone := &Memory{dirs: map[string]*directory{}, capacity: m.capacity}
	for path, d := range m.dirs {
		copied := &directory{cached: cloneAll(d.cached), stored: cloneAll(d.stored)}
		for _, c := range d.changes {
			copied.changes = append(copied.changes, change{c.from, c.to, cloneInode(c.inode)})
		}
		clone.dirs[path] = copied
	}
	return clone
}

// Crash returns what the disk would hold if the power failed now. The seed
// decides which unsynced directory changes survive, and which unsynced writes
// are kept, lost or torn; seed 0 loses them all. It leaves m as it is.
func (m *Memory) Crash(seed uint64) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	random := rand.New(rand.NewPCG(seed, 0))
	after := &Memory{dirs: map[string]*directory{}, capacity: m.capacity}
	for _, path := range slices.Sorted(maps.Keys(m.dirs)) {
		names := maps.Clone(m.dirs[path].stored)
		for _, c := range m.dirs[path].changes {
			if seed != 0 && random.IntN(2) == 0 {
				c.applyTo(names)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			content := slices.Clone(names[name].stored)
			if seed != 0 {
				for _, e := range names[name].edits {
					content = e.tear(content, random)
				}
			}
			names[name] = &inode{cached: content, stored: slices.Clone(content)}
		}
		after.dirs[path] = &directory{cached: names, stored: maps.Clone(names)}
	}
	return after
}

// tear applies all, some or none of the edit. A byte that it does not apply
// keeps its old value; past the old end of the file it is zero or garbage.
func (e edit) tear(content []byte, random *rand.Rand) []byte {
	switch outcome := random.IntN(5); {
	case outcome == 0:
		return content
	case outcome <= 2 || e.resize:
		return e.applyTo(content)
	case outcome == 3:
		return edit{offset: e.offset, data: e.data[:random.IntN(len(e.data))]}.applyTo(content)
	}
	garbage := random.IntN(2) == 0
	for len(content) < int(e.offset)+len(e.data) {
		var b byte
		if garbage && len(content) >= int(e.offset) {
			b = byte(random.Uint32())
		}
		content = append(content, b)
	}
	for offset, data := int(e.offset), e.data; len(data) > 0; {
		n := min(len(data), sectorBytes-offset%sectorBytes)
		if random.IntN(3) > 0 {
			copy(content[offset:], data[:n])
		}
		offset, data = offset+n, data[n:]
	}
	return content
}
