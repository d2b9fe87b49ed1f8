package backlog

import "sort"

// Restore is Add for entries that come in any order. Until FinishRestore, the
// only other calls may be Restore, and SetState on the entry that it returned.
func (b *Backlog) Restore(template *Entry, key string, death *Death) *Entry {
	_, e := b.append(template, key, death)
	return e
}

// FinishRestore puts the restored entries in order, and then visits each in delivery order. The visit must not add or remove entries.
func (b *Backlog) FinishRestore(visit func(*Entry)) {
	for priority := range b.levels {
		if chunks := restoredChunks(b.levels[priority].chunks); !sort.IsSorted(chunks) {
			sort.Sort(chunks)
		}
	}
	for priority := Priorities - 1; priority >= 0; priority-- {
		for i, c := range b.levels[priority].chunks {
			c.live = 0
			b.levels[priority].follow(i)
			for i := range c.entries {
				e := &c.entries[i]
				c.count(e)
				b.watchExpiry(c, e.Expires)
				visit(e)
			}
		}
	}
}

// restoredChunks sorts a level by id. All its chunks but the first and the last have entriesPerChunk entries.
type restoredChunks []*chunk

func (cs restoredChunks) at(i int) *Entry {
	if i >= cs[0].limit {
		i += entriesPerChunk - cs[0].limit
	}
	return &cs[i/entriesPerChunk].entries[i%entriesPerChunk]
}

func (cs restoredChunks) Len() (n int) {
	for _, c := range cs {
		n += len(c.entries)
	}
	return n
}

func (cs restoredChunks) Less(i, j int) bool { return cs.at(i).ID < cs.at(j).ID }
func (cs restoredChunks) Swap(i, j int)      { *cs.at(i), *cs.at(j) = *cs.at(j), *cs.at(i) }
