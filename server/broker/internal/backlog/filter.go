package backlog

import (
	"sort"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
)

// A Filter names the messages that have a key, a message number, or both. The zero value names none in particular.
type Filter struct {
	Key     string
	Message uint64
	Either  bool // if no message has the key, the message number is enough
}

// IsZero reports whether the filter has neither a key nor a message number.
func (f Filter) IsZero() bool { return f.Key == "" && f.Message == 0 }

// Resolve returns a filter that names the same entries as f does now, and that has no Either.
func (b *Backlog) Resolve(f Filter) Filter {
	switch {
	case b.findsByKey(f):
		return Filter{Key: f.Key}
	case f.Either:
		return Filter{Message: f.Message}
	}
	return f
}

// Names reports whether a filter names an entry. The zero filter names every entry.
func (b *Backlog) Names(f Filter, e *Entry) bool {
	f = b.Resolve(f)
	return (f.Key == "" || b.Key(e) == f.Key) && (f.Message == 0 || e.Message == f.Message)
}

func (b *Backlog) findsByKey(f Filter) bool {
	return f.Key != "" && (f.Message == 0 || f.Either && b.keys.Get(f.Key) != nil)
}

// keyEntries is the entries that have one key.
type keyEntries struct {
	key  string
	tree *tree
}

func (b *Backlog) joinKey(key string, ref Ref) *keyEntries {
	if key == "" {
		return nil
	}
	k := b.keys.Get(key)
	if k == nil {
		k = &keyEntries{key: strings.Clone(key)}
		b.keys.Set(k.key, k)
	}
	b.updateKey(k, ref, notReady)
	return k
}

func (b *Backlog) updateKey(k *keyEntries, ref Ref, s stamp) {
	b.pool.Meter.Charge(1)
	k.tree = k.tree.with(ref, s)
	if k.tree == nil {
		b.keys.Delete(k.key)
	}
}

// Message numbers mostly rise with the entries' ids, so each chunk has a range of numbers, and a binary search finds
// a message. An entry outside its chunk's range is misplaced: it was moved here, committed late, or numbered by another
// broker. The first search by number files those entries in an index, which goes once no search has used it for a while.

// UnusedIndexTime is how long an index is kept without being used.
const UnusedIndexTime = time.Minute

// A numberIndex files the misplaced entries, and the entries that have been searched for, by message number.
type numberIndex struct {
	*Index
	expiry container.Timer
}

// entriesNumbered returns the entries of a message. It reports false if the meter was exhausted before it knew them all.
func (b *Backlog) entriesNumbered(message uint64) (t *tree, settled bool) {
	if b.IsEmpty() {
		return nil, true
	}
	if b.numbers == nil {
		b.numbers = &numberIndex{Index: b.NewIndex(nil)}
		b.numbers.expiry.Fire = b.closeNumberIndex
	}
	b.pool.wall.After(UnusedIndexTime, &b.numbers.expiry)
	for priority := range b.levels {
		l := &b.levels[priority]
		if finished := b.fileMisplaced(l, &b.numbers.cursor[priority]); !finished {
			return nil, false
		}
		if i := sort.Search(len(l.chunks), func(i int) bool { return l.chunks[i].lastMessage >= message }); i < len(l.chunks) {
			entries := l.chunks[i].entries
			b.pool.Meter.Charge(len(entries) / entriesPerUnit)
			for j := range entries {
				if e := &entries[j]; e.Message == message && e.state != removed {
					b.numbers.add(e, message)
				}
			}
		}
	}
	return b.numbers.trees.Get(message), true
}

// fileMisplaced moves a cursor to the end of a level. It reports false if the meter was exhausted before that.
func (b *Backlog) fileMisplaced(l *level, cursor *uint64) (finished bool) {
	for p := l.seek(*cursor + 1); p.chunk < len(l.chunks); p.chunk, p.index = p.chunk+1, 0 {
		c := l.chunks[p.chunk]
		if !c.hasMisplaced {
			p.index = len(c.entries) - 1
		}
		for ; p.index < len(c.entries); p.index++ {
			e := &c.entries[p.index]
			if e.state != removed && c.isMisplaced(e) {
				b.numbers.add(e, e.Message)
			}
			*cursor = e.ID
			b.pool.Meter.Charge(1)
			if b.pool.Meter.Exhausted() {
				return false
			}
		}
	}
	return true
}

func (b *Backlog) closeNumberIndex() {
	if b.numbers != nil {
		b.pool.wall.Stop(&b.numbers.expiry)
		b.numbers.Close()
		b.numbers = nil
	}
}
