package store

import "maps"

// shrinkingMap is a map that gives its memory back as it empties. The zero value is ready to use.
type shrinkingMap[K comparable, V any] struct {
	m    map[K]V
	peak int
}

func (t *shrinkingMap[K, V]) set(key K, value V) {
	if t.m == nil {
		t.m = map[K]V{}
	}
	t.m[key] = value
	t.peak = max(t.peak, len(t.m))
}

func (t *shrinkingMap[K, V]) delete(key K) {
	delete(t.m, key)
	if t.peak > 1<<15 && len(t.m) < t.peak/16 {
		smaller := make(map[K]V, len(t.m))
		maps.Copy(smaller, t.m)
		t.m, t.peak = smaller, len(smaller)
	}
}

// states holds the entries' states. A short state needs no pointer and no allocation.
type states struct {
	short shrinkingMap[uint64, shortState]
	long  shrinkingMap[uint64, string]
	bytes int64 // of all the states
}

type shortState struct {
	length byte
	bytes  [23]byte
}

// add stores the state of an entry that has none.
func (s *states) add(id uint64, state []byte) {
	s.bytes += int64(len(state))
	var short shortState
	if len(state) > len(short.bytes) {
		s.long.set(id, string(state))
		return
	}
	short.length = byte(copy(short.bytes[:], state))
	s.short.set(id, short)
}

func (s *states) delete(id uint64) {
	s.bytes -= int64(s.length(id))
	s.short.delete(id)
	s.long.delete(id)
}

func (s *states) length(id uint64) int {
	if short, ok := s.short.m[id]; ok {
		return int(short.length)
	}
	return len(s.long.m[id])
}

func (s *states) appendTo(dst []byte, id uint64) []byte {
	if short, ok := s.short.m[id]; ok {
		return append(dst, short.bytes[:short.length]...)
	}
	return append(dst, s.long.m[id]...)
}
