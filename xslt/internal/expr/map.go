package expr

import (
	"iter"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Map is an immutable map, whose entries keep the order in which they were added.
//
// A map is the start of a log of changes. Put and Remove on the newest map of a
// log append to that log, so a map that grows in a loop is not copied each time.
type Map struct {
	log       *mapLog
	end, size int
	contents
}

type mapLog struct {
	entries []mapEntry
	newest  map[xsd.Key]int32 // nil while the log is short enough to scan
	owner   *runID            // no other run may append, since runs can share a map
}

type mapEntry struct {
	id       xsd.Key
	key      xsd.Atomic
	value    Value // of the type Unknown if the key was removed
	previous int32 // the entry before this one with the same key, or -1
}

const (
	mapEntryBytes = int(unsafe.Sizeof(mapEntry{})+unsafe.Sizeof(xsd.Key{})) + 16
	shortMapLog   = 8
)

func (l *mapLog) find(id xsd.Key) int32 {
	if l.newest != nil {
		if i, found := l.newest[id]; found {
			return i
		}
		return -1
	}
	i := len(l.entries) - 1
	for i >= 0 && l.entries[i].id != id {
		i--
	}
	return int32(i)
}

func (l *mapLog) add(e mapEntry) {
	l.entries = append(l.entries, e)
	switch {
	case l.newest != nil:
		l.newest[e.id] = int32(len(l.entries) - 1)
	case len(l.entries) > shortMapLog:
		l.newest = make(map[xsd.Key]int32, 2*len(l.entries))
		for i := range l.entries {
			l.newest[l.entries[i].id] = int32(i)
		}
	}
}

// Len returns the number of entries.
func (m *Map) Len() int { return m.size }

func (m *Map) entry(id xsd.Key) *mapEntry {
	if m.size == 0 {
		return nil
	}
	i := m.log.find(id)
	for int(i) >= m.end {
		i = m.log.entries[i].previous
	}
	if i < 0 || m.log.entries[i].value.Type == Unknown {
		return nil
	}
	return &m.log.entries[i]
}

// Get returns the value of a key, or nil if the map does not have the key.
func (m *Map) Get(key xsd.Atomic) *Value {
	if e := m.entry(key.MapKey()); e != nil {
		return &e.value
	}
	return nil
}

// All yields the keys with their values.
func (m *Map) All() iter.Seq2[xsd.Atomic, *Value] {
	return func(yield func(xsd.Atomic, *Value) bool) {
		for i := range m.end {
			e := &m.log.entries[i]
			if e.previous >= 0 {
				continue
			}
			if m.size != m.end {
				e = m.entry(e.id)
			}
			if e != nil && !yield(e.key, &e.value) {
				return
			}
		}
	}
}

// Put returns a map in which key has the value v.
func (m *Map) Put(c *Context, key xsd.Atomic, v Value) *Map {
	changed := m.appendable(c)
	changed.change(c, key, v.Owned(c))
	return changed
}

// Remove returns a map without key.
func (m *Map) Remove(c *Context, key xsd.Atomic) *Map {
	if m.Get(key) == nil {
		return m
	}
	changed := m.appendable(c)
	changed.change(c, key, Value{})
	return changed
}

// appendable returns a map equal to m that is the newest of its log.
func (m *Map) appendable(c *Context) *Map {
	if m.log != nil && m.log.owner == c.run() && m.end == len(m.log.entries) && m.end < 2*m.size+shortMapLog {
		same := *m
		return &same
	}
	compact := new(Map)
	for key, v := range m.All() {
		compact.change(c, key, *v)
	}
	return compact
}

// change appends to the log of m, which must be the newest map of that log.
func (m *Map) change(c *Context, key xsd.Atomic, v Value) {
	c.Tick()
	c.Charge(mapEntryBytes)
	if m.log == nil {
		m.log = &mapLog{owner: c.run()}
	}
	id := key.MapKey()
	if t := key.Type(); !t.IsText() && !t.IsBinary() {
		c.Charge(id.Bytes()) // the id of any other key has text of its own
	}
	previous := m.log.find(id)
	if previous >= 0 && m.log.entries[previous].value.Type != Unknown {
		m.size--
	}
	if v.Type != Unknown {
		m.size++
	}
	m.bytes += int64(mapEntryBytes + key.Bytes())
	m.include(&v)
	m.log.add(mapEntry{id, key, v, previous})
	m.end++
}

// MapBuilder makes a map. The zero value is ready to use.
type MapBuilder struct{ m Map }

// Get returns the value that a key has so far, or nil.
func (b *MapBuilder) Get(key xsd.Atomic) *Value { return b.m.Get(key) }

// Put gives key the value v, in place of any that it had.
func (b *MapBuilder) Put(c *Context, key xsd.Atomic, v Value) { b.m.change(c, key, v.Owned(c)) }

// Map returns the map, and ends the use of b.
func (b *MapBuilder) Map() *Map {
	m := b.m
	return &m
}
