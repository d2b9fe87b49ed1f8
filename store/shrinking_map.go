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
