package container

import (
	"cmp"
	"slices"
)

// unindexedItems is the size up to which an OrderedSet finds an item by searching, and needs no map.
const unindexedItems = 8

// An OrderedSet keeps distinct items in the order in which they were added. Adding and removing
// take logarithmic time, and its memory follows its size. It cannot hold the zero value of T.
type OrderedSet[T comparable] struct {
	slots   []orderedSlot[T] // by serial; the first is not vacant
	serials *Map[T, uint64]  // nil for a small set
	last    uint64
	length  int
	vacated int // slots, since the last compaction
}

type orderedSlot[T comparable] struct {
	item   T // the zero value once it has been removed
	serial uint64
}

func (s orderedSlot[T]) vacant() bool {
	var zero T
	return s.item == zero
}

// Len returns the number of items.
func (s *OrderedSet[T]) Len() int { return s.length }

// First returns the item that was added first, or the zero value.
func (s *OrderedSet[T]) First() (item T) {
	if s.length > 0 {
		item = s.slots[0].item
	}
	return item
}

// Contains reports whether s has an item.
func (s *OrderedSet[T]) Contains(item T) bool { return s.find(item) >= 0 }

// Add puts an item at the end, unless s has it already.
func (s *OrderedSet[T]) Add(item T) {
	if s.Contains(item) {
		return
	}
	if s.serials == nil && s.length == unindexedItems {
		s.serials = &Map[T, uint64]{}
		for _, slot := range s.slots {
			if !slot.vacant() {
				s.serials.Set(slot.item, slot.serial)
			}
		}
	}
	s.last++
	s.length++
	s.slots = append(s.slots, orderedSlot[T]{item, s.last})
	if s.serials != nil {
		s.serials.Set(item, s.last)
	}
}

// Remove removes an item, if s has it.
func (s *OrderedSet[T]) Remove(item T) {
	i := s.find(item)
	if i < 0 {
		return
	}
	s.slots[i] = orderedSlot[T]{serial: s.slots[i].serial}
	s.length--
	if s.serials != nil {
		s.serials.Delete(item)
	}
	s.vacated++
	for len(s.slots) > 0 && s.slots[0].vacant() {
		s.slots = s.slots[1:]
	}
	if s.vacated > s.length {
		s.compact()
	}
}

// compact moves the items to memory that fits them.
func (s *OrderedSet[T]) compact() {
	slots := make([]orderedSlot[T], 0, s.length)
	for _, slot := range s.slots {
		if !slot.vacant() {
			slots = append(slots, slot)
		}
	}
	s.slots, s.vacated = slots, 0
	if s.length <= unindexedItems/2 {
		s.serials = nil
	}
}

// find returns the index of an item's slot, or -1.
func (s *OrderedSet[T]) find(item T) int {
	if s.serials == nil {
		return slices.IndexFunc(s.slots, func(slot orderedSlot[T]) bool { return slot.item == item })
	}
	if serial, found := s.serials.Lookup(item); found {
		return s.search(serial)
	}
	return -1
}

// search returns the index of the first slot whose serial is not less than this one.
func (s *OrderedSet[T]) search(serial uint64) int {
	i, _ := slices.BinarySearchFunc(s.slots, serial, func(slot orderedSlot[T], serial uint64) int { return cmp.Compare(slot.serial, serial) })
	return i
}

// Position stands for the present end of s. The items that are added later come after it.
func (s *OrderedSet[T]) Position() uint64 { return s.last }

// Next returns the first item after a position, and the position of that item. The position 0
// is before every item. If no item follows, Next returns the zero value and the end of s.
func (s *OrderedSet[T]) Next(position uint64) (item T, next uint64) {
	for _, slot := range s.slots[s.search(position+1):] {
		if !slot.vacant() {
			return slot.item, slot.serial
		}
	}
	return item, s.last
}

// All ranges over a set that may change meanwhile. It yields each item
// that s has at the start, unless the item is removed before its turn.
func (s *OrderedSet[T]) All(yield func(T) bool) {
	for i, end := 0, s.last; i < len(s.slots) && s.slots[i].serial <= end; {
		slot := s.slots[i]
		if !slot.vacant() && !yield(slot.item) {
			return
		}
		if i < len(s.slots) && s.slots[i].serial == slot.serial {
			i++
		} else {
			i = s.search(slot.serial + 1)
		}
	}
}
