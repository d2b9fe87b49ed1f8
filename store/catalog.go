package store

import (
	"encoding/binary"
	"hash/maphash"
)

// catalog is the in-memory index of the log: it says where each live entry and value lies. Appending and recovery
// both build it with apply.
type catalog struct {
	entries   index
	states    states
	refCounts shrinkingMap[int64, int] // the number of entries at each place that has several

	values index // a value's id is its place
	keys   shrinkingMap[keyHash, int64]

	liveBytes  int64 // of the records that are still needed, each counted once
	valueBytes int64 // the part of liveBytes that is values

	oldestLinked int64 // the lowest place that a link has named since Journal.anyLiveBefore last began
}

// keyHash stands for a key, so that millions of keys need no strings. It has 128 bits and secret seeds, so a
// collision is far less likely than an undetected disk error.
type keyHash [2]uint64

var keySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashKey(key []byte) keyHash {
	return keyHash{maphash.Bytes(keySeeds[0], key), maphash.Bytes(keySeeds[1], key)}
}

// apply updates the catalog with the record at place. It returns false for a link from an absent entry. That is
// normal in recovery: the body's segment has been retired, so a later record copied or removed the link's entry.
func (c *catalog) apply(r *record, place int64) bool {
	switch r.kind {
	case kindPut, kindCopy:
		c.put(r, place)
	case kindLink:
		from := c.entries.find(r.from)
		if from == nil {
			return false
		}
		count, _ := c.refCounts.get(from.place)
		c.refCounts.set(from.place, max(count, 1)+1)
		c.oldestLinked = min(c.oldestLinked, from.place)
		c.add(r.id, slot{from.place, r.queue, uint32(from.size())}, r.state)
	case kindMark:
		c.mark(r.id, r.state)
	case kindRemove:
		c.release(r.id, c.entries.remove(r.id))
	case kindSet:
		key := hashKey(r.key)
		c.unset(key)
		c.keys.set(key, place)
		c.values.put(uint64(place), slot{place: place, bits: uint32(r.size())})
		c.liveBytes += int64(r.size())
		c.valueBytes += int64(r.size())
	case kindUnset:
		c.unset(hashKey(r.key))
	}
	return true
}

func (c *catalog) put(r *record, place int64) {
	count := 0
	r.eachTarget(func(id uint64, queue uint32, state []byte) {
		c.add(id, slot{place, queue, uint32(r.size())}, state)
		count++
	})
	if count > 0 {
		c.liveBytes += int64(r.size())
	}
	if count > 1 {
		c.refCounts.set(place, count)
	}
}

func (c *catalog) add(id uint64, s slot, state []byte) {
	c.release(id, c.entries.put(id, s))
	if len(state) > 0 {
		c.mark(id, state)
	}
}

func (c *catalog) mark(id uint64, state []byte) {
	s := c.entries.find(id)
	if s == nil {
		return
	}
	if s.bits&hasState != 0 {
		c.states.delete(id)
		s.bits &^= hasState
	}
	if len(state) > 0 {
		c.states.add(id, state)
		s.bits |= hasState
	}
}

// release updates the counts for a slot that has been removed from the index. It ignores a zero slot.
func (c *catalog) release(id uint64, s slot) {
	if s.bits == 0 {
		return
	}
	if s.bits&hasState != 0 {
		c.states.delete(id)
	}
	switch count, _ := c.refCounts.get(s.place); count {
	case 0:
		c.liveBytes -= int64(s.size())
	case 2:
		c.refCounts.delete(s.place)
	default:
		c.refCounts.set(s.place, count-1)
	}
}

func (c *catalog) unset(key keyHash) {
	if place, ok := c.keys.get(key); ok {
		c.keys.delete(key)
		size := int64(c.values.remove(uint64(place)).size())
		c.liveBytes -= size
		c.valueBytes -= size
	}
}

func (c *catalog) appendState(dst []byte, id uint64, s slot) []byte {
	if s.bits&hasState == 0 {
		return dst
	}
	return append(dst, c.states.get(id)...)
}

// appendTargets encodes the targets of a copy record. The refs share one place, and only the refs that still live
// there become targets.
func (c *catalog) appendTargets(dst []byte, refs []ref) []byte {
	var room [64]byte
	for _, x := range refs {
		if s := c.entries.find(x.id); s != nil && s.place == x.place {
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, x.id-refs[0].id), uint64(s.queue))
			dst = appendText(dst, c.appendState(room[:0], x.id, *s))
		}
	}
	return dst
}

// removalBytes is enough to remove every entry and value, each in a frame of its own.
func (c *catalog) removalBytes() int64 {
	return removalBytes*int64(c.entries.count+c.values.count) + c.valueBytes
}

// growthBytes is the most by which copies of all live records can be larger than the originals.
func (c *catalog) growthBytes() int64 { return copyTargetBytes*int64(c.entries.count) + c.states.bytes }

// copyBytes is about the size of a copy of the record that refs share, or 0 if none of them lives there.
func (c *catalog) copyBytes(refs []ref) (bytes int64) {
	if c.values.find(uint64(refs[0].place)) != nil {
		return int64(refs[0].size())
	}
	for _, x := range refs {
		if s := c.entries.find(x.id); s != nil && s.place == x.place {
			bytes += copyTargetBytes
			if s.bits&hasState != 0 {
				bytes += int64(len(c.states.get(x.id)))
			}
		}
	}
	if bytes > 0 {
		bytes += int64(refs[0].size())
	}
	return bytes
}
