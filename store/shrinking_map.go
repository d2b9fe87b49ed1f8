package store

import (
	"hash/maphash"
	"maps"
)

const (
	mapShards    = 64
	minShardPeak = 512 // a shard that was never larger is not worth rebuilding
)

var shardSeed = maphash.MakeSeed()

// shrinkingMap is a map that gives its memory back as it empties. It does that by rebuilding
// one shard at a time, so that no single deletion takes long. The zero value is ready to use.
type shrinkingMap[K comparable, V any] struct {
	shards [mapShards]mapShard[K, V]
	count  int
}

type mapShard[K comparable, V any] struct {
	m    map[K]V
	peak int
}

func shardOf[K comparable](key K) int { return int(maphash.Comparable(shardSeed, key) % mapShards) }

func (t *shrinkingMap[K, V]) get(key K) (value V, found bool) {
	if t.count > 0 {
		value, found = t.shards[shardOf(key)].m[key]
	}
	return value, found
}

func (t *shrinkingMap[K, V]) set(key K, value V) {
	s := &t.shards[shardOf(key)]
	if s.m == nil {
		s.m = map[K]V{}
	}
	before := len(s.m)
	s.m[key] = value
	t.count += len(s.m) - before
	s.peak = max(s.peak, len(s.m))
}

func (t *shrinkingMap[K, V]) delete(key K) {
	if t.count == 0 {
		return
	}
	i := shardOf(key)
	s := &t.shards[i]
	before := len(s.m)
	delete(s.m, key)
	t.count -= before - len(s.m)
	// The shards empty at the same pace, so each has a threshold of its own, from a 16th to a 32nd of its peak.
	if s.peak > minShardPeak && 16*len(s.m)*(mapShards+i) < s.peak*mapShards {
		smaller := make(map[K]V, len(s.m))
		maps.Copy(smaller, s.m)
		s.m, s.peak = smaller, len(smaller)
	}
}
