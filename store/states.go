package store

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const statesPerPage = 32

// states holds the entries' states. A publication gives a state to a long run of ids, so
// neighbouring ids share a page, which takes one allocation and one place in the map.
type states struct {
	pages shrinkingMap[uint64, statePage]
	bytes int64 // of all the states
}

type statePage struct {
	present uint32 // a bit for each id that has a state
	texts   []byte // those states in the order of their ids, each after its length
}

func stateBit(id uint64) uint32 { return 1 << (id % statesPerPage) }

// offsetOf returns where the state of id is, or where it would go.
func (p statePage) offsetOf(id uint64) (offset int) {
	if stateBit(id) > p.present {
		return len(p.texts)
	}
	for range bits.OnesCount32(p.present & (stateBit(id) - 1)) {
		_, offset = p.textAt(offset)
	}
	return offset
}

func (p statePage) textAt(offset int) (text []byte, end int) {
	length, n := binary.Uvarint(p.texts[offset:])
	end = offset + n + int(length)
	return p.texts[offset+n : end], end
}

// add stores the state of an entry that has none.
func (s *states) add(id uint64, state []byte) {
	page, _ := s.pages.get(id / statesPerPage)
	offset, oldEnd := page.offsetOf(id), len(page.texts)
	var room [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(room[:0], uint64(len(state)))
	added := len(length) + len(state)
	page.texts = slices.Grow(page.texts, added)[:oldEnd+added]
	copy(page.texts[offset+added:], page.texts[offset:oldEnd])
	copy(page.texts[offset:], length)
	copy(page.texts[offset+len(length):], state)
	page.present |= stateBit(id)
	s.pages.set(id/statesPerPage, page)
	s.bytes += int64(len(state))
}

// delete removes the state of an entry that has one.
func (s *states) delete(id uint64) {
	page, _ := s.pages.get(id / statesPerPage)
	offset := page.offsetOf(id)
	state, end := page.textAt(offset)
	s.bytes -= int64(len(state))
	page.present &^= stateBit(id)
	if page.present == 0 {
		s.pages.delete(id / statesPerPage)
		return
	}
	page.texts = slices.Delete(page.texts, offset, end)
	if len(page.texts) < cap(page.texts)/4 {
		page.texts = slices.Clone(page.texts)
	}
	s.pages.set(id/statesPerPage, page)
}

// get returns the state of an entry that has one. It is valid until the states change.
func (s *states) get(id uint64) []byte {
	page, _ := s.pages.get(id / statesPerPage)
	state, _ := page.textAt(page.offsetOf(id))
	return state
}
