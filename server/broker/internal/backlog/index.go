package backlog

import "github.com/wompmq/womp/internal/container"

// An Index files a backlog's entries under keys that its user works out from their contents. No key is 0.
//
// The user files the entries of each priority in order of arrival, at its own pace. From then on
// the backlog keeps the index up to date as an entry changes its state or is removed.
type Index struct {
	backlog *Backlog
	onReady func(key uint64)
	cursor  Cursor                          // at the last entries that were filed or passed
	keys    container.Map[*chunk, []uint64] // of the chunk's first entries; 0 for one that is not filed
	length  int
	trees   container.Map[uint64, *tree] // by key
}

// NewIndex returns an empty index. The function onReady, if any, is called whenever an
// entry becomes Ready under a key. It must not change the backlog.
func (b *Backlog) NewIndex(onReady func(key uint64)) *Index {
	x := &Index{backlog: b, onReady: onReady}
	b.indexes = append(b.indexes, x)
	return x
}

// Close frees an index, which must not be used again.
func (x *Index) Close() {
	b := x.backlog
	b.indexes = container.Without(b.indexes, x)
	b.pool.filedEntries -= x.length
}

// FiledEntries returns the number of entries in all the indexes of all the backlogs.
func (p *Pool) FiledEntries() int { return p.filedEntries }

// Unfiled returns the first entry in delivery order that the index has yet to take, or nil.
// It leaves out the ids from horizon on, unless horizon is 0.
func (x *Index) Unfiled(horizon uint64) *Entry { return x.cursor.next(x.backlog, horizon) }

// UnfiledRun returns the first entries that the index has yet to take, at most limit of them.
func (x *Index) UnfiledRun(limit int) (refs []Ref) {
	cursor := x.cursor
	for e := cursor.next(x.backlog, 0); e != nil && len(refs) < limit; e = cursor.next(x.backlog, 0) {
		cursor.Pass(e)
		refs = append(refs, e.Ref())
	}
	return refs
}

// IsNext reports whether e is the first entry of its priority that the index has yet to take.
func (x *Index) IsNext(e *Entry) bool {
	return x.backlog.levels[e.Priority].after(x.cursor[e.Priority]) == e
}

// File takes an entry that IsNext, and files it under a key.
func (x *Index) File(e *Entry, key uint64) {
	x.Pass(e)
	x.add(e, key)
}

// Pass takes an entry that IsNext, and that has no key.
func (x *Index) Pass(e *Entry) { x.cursor.Pass(e) }

func (x *Index) add(e *Entry, key uint64) {
	c, i := x.backlog.locate(e)
	keys := x.keys.Get(c)
	if i >= len(keys) {
		keys = append(keys, make([]uint64, len(c.entries)-len(keys))...)
		x.keys.Set(c, keys)
	}
	if keys[i] == 0 {
		keys[i] = key
		x.count(1)
		x.update(e, x.backlog.newStamp(e))
	}
}

func (x *Index) count(change int) {
	x.length += change
	x.backlog.pool.filedEntries += change
}

// update gives an entry a new stamp, if the entry is filed.
func (x *Index) update(e *Entry, s stamp) {
	c, i := x.backlog.locate(e)
	keys := x.keys.Get(c)
	if i >= len(keys) || keys[i] == 0 {
		return
	}
	key := keys[i]
	x.backlog.pool.Meter.Charge(2)
	old := x.trees.Get(key)
	switch root := old.with(e.Ref(), s); root {
	case nil:
		x.trees.Delete(key)
	case old:
	default:
		x.trees.Set(key, root)
	}
	if s == absent {
		x.count(-1)
	}
	if s > notReady && x.onReady != nil {
		x.onReady(key)
	}
}

// dropHoles comes just before a chunk loses its holes.
func (x *Index) dropHoles(c *chunk) {
	var kept []uint64
	for i, key := range x.keys.Get(c) {
		if c.entries[i].state != removed {
			kept = append(kept, key)
		}
	}
	if kept == nil {
		x.keys.Delete(c)
	} else {
		x.keys.Set(c, kept)
	}
}

// locate returns an entry's chunk, and its index there.
func (b *Backlog) locate(e *Entry) (c *chunk, i int) {
	l := &b.levels[e.Priority]
	p := l.seek(e.ID)
	return l.chunks[p.chunk], p.index
}

// TrackingWork returns what the key, if there is one, and the indexes add to the work of adding an entry, in the units of the meter.
func (b *Backlog) TrackingWork(hasKey bool) (units int) {
	if hasKey {
		units = 2
	}
	return units + 5*len(b.indexes)
}

// newStamp returns the stamp for an entry's present state.
func (b *Backlog) newStamp(e *Entry) stamp {
	switch e.state {
	case removed:
		return absent
	case Ready:
		b.stamps++
		return b.lastStamp()
	}
	return notReady
}

func (b *Backlog) lastStamp() stamp { return notReady + b.stamps }

// restamp follows an entry that has become Ready, has ceased to be Ready, or has been removed.
func (b *Backlog) restamp(e *Entry, was State) {
	s := b.newStamp(e)
	if k := b.extra(e).key; k != nil {
		b.updateKey(k, e.Ref(), s)
	}
	for _, x := range b.indexes {
		x.update(e, s)
	}
	if b.scans != nil && (was == Ready || e.state == Ready) {
		b.scans.update(b, e, s)
	}
}
