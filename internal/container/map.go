package container

import (
	"hash/maphash"
	"maps"
)

const (
	// unshardedKeys is how many keys a Map holds before it spreads further keys over shards.
	unshardedKeys = 1024
	shardCount    = 256
	// keptKeys is the size up to which a table is not worth shrinking.
	keptKeys = 32
)

// A Map gives its memory back as it empties, which a Go map never does. A large Map
// is many small tables, and copies one of them at a time, so no call takes long.
type Map[K comparable, V any] struct {
	first  table[K, V]
	shards *shards[K, V] // nil while they would all be empty
}

type shards[K comparable, V any] struct {
	seed   maphash.Seed
	tables [shardCount]table[K, V]
	length int
}

type table[K comparable, V any] struct {
	values map[K]V
	peak   int
}

// Len returns the number of keys.
func (m *Map[K, V]) Len() int {
	if m.shards == nil {
		return len(m.first.values)
	}
	return len(m.first.values) + m.shards.length
}

// Get returns the zero value for an absent key.
func (m *Map[K, V]) Get(key K) V {
	value, _ := m.Lookup(key)
	return value
}

// Lookup returns a key's value, and reports whether the key is present.
func (m *Map[K, V]) Lookup(key K) (V, bool) {
	value, found := m.first.values[key]
	if !found && m.shards != nil {
		value, found = m.shards.tables[m.shards.index(key)].values[key]
	}
	return value, found
}

// Set adds a key, or replaces its value.
func (m *Map[K, V]) Set(key K, value V) {
	if m.shards == nil && len(m.first.values) < unshardedKeys || m.first.has(key) {
		m.first.set(key, value)
		return
	}
	if m.shards == nil {
		m.shards = &shards[K, V]{seed: maphash.MakeSeed()}
	}
	t := &m.shards.tables[m.shards.index(key)]
	before := len(t.values)
	t.set(key, value)
	m.shards.length += len(t.values) - before
}

// Delete removes a key, if it is present.
func (m *Map[K, V]) Delete(key K) {
	s := m.shards
	if s == nil || m.first.has(key) {
		m.first.delete(key, 0)
		return
	}
	i := s.index(key)
	t := &s.tables[i]
	before := len(t.values)
	t.delete(key, i)
	s.length += len(t.values) - before
	if s.length == 0 {
		m.shards = nil
	}
}

// All ranges, in no order, over a Map that does not change meanwhile.
func (m *Map[K, V]) All(yield func(K, V) bool) {
	if !m.first.each(yield) || m.shards == nil {
		return
	}
	for i := range m.shards.tables {
		if !m.shards.tables[i].each(yield) {
			return
		}
	}
}

func (s *shards[K, V]) index(key K) int { return int(maphash.Comparable(s.seed, key) % shardCount) }

func (t *table[K, V]) has(key K) bool {
	_, found := t.values[key]
	return found
}

func (t *table[K, V]) set(key K, value V) {
	if t.values == nil {
		t.values = map[K]V{}
	}
	t.values[key] = value
	t.peak = max(t.peak, len(t.values))
}

// delete copies a table that has fallen to between an eighth and a quarter of its peak. The shards
// all empty at one pace, so the fraction depends on the shard's number, or they would all be copied at once.
func (t *table[K, V]) delete(key K, shard int) {
	delete(t.values, key)
	if n := len(t.values); t.peak > keptKeys && n*8*shardCount < t.peak*(shardCount+shard) {
		smaller := make(map[K]V, n)
		maps.Copy(smaller, t.values)
		t.values, t.peak = smaller, n
	}
}

func (t *table[K, V]) each(yield func(K, V) bool) bool {
	for key, value := range t.values {
		if !yield(key, value) {
			return false
		}
	}
	return true
}
