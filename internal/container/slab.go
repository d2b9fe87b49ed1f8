package container

import "iter"

const (
	slabPageSize = 256
	// keptSlabPages is how many pages a Slab keeps although they are empty, so that a steady flow allocates nothing.
	keptSlabPages = 16
)

// A Slab gives its items small handles, so that a struct without pointers can refer to one. The handle 0 is never
// given out. It grows and shrinks a page at a time, so it never copies its items. It must not be copied after an Add.
type Slab[T any] struct {
	pages    []*slabPage[T]    // nil for a page that has been released
	released []uint32          // the numbers of those pages
	open     List[slabPage[T]] // the pages that have a free slot
	length   int
}

type slabPage[T any] struct {
	items     [slabPageSize]T
	used      [slabPageSize]bool
	free      [slabPageSize]uint8 // the first freeCount are the indexes of the free slots
	freeCount int
	number    uint32
	inOpen    Node[slabPage[T]]
}

// Len returns the number of items.
func (s *Slab[T]) Len() int { return s.length }

// Add stores an item, and returns its handle.
func (s *Slab[T]) Add(item T) uint32 {
	p := s.open.Front()
	if p == nil {
		p = s.addPage()
	}
	p.freeCount--
	i := p.free[p.freeCount]
	p.items[i], p.used[i] = item, true
	if p.freeCount == 0 {
		p.inOpen.Remove()
	}
	s.length++
	return p.number*slabPageSize + uint32(i) + 1
}

func (s *Slab[T]) addPage() *slabPage[T] {
	p := &slabPage[T]{freeCount: slabPageSize}
	for i := range p.free {
		p.free[i] = uint8(slabPageSize - 1 - i)
	}
	if n := len(s.released); n > 0 {
		p.number, s.released = s.released[n-1], s.released[:n-1]
		s.pages[p.number] = p
	} else {
		p.number = uint32(len(s.pages))
		s.pages = append(s.pages, p)
	}
	s.open.PushBack(&p.inOpen, p)
	return p
}

// At returns the item with a handle that is in use. The pointer is valid until that handle is freed.
func (s *Slab[T]) At(handle uint32) *T {
	return &s.pages[(handle-1)/slabPageSize].items[(handle-1)%slabPageSize]
}

// Find is At for any number. It returns nil if the number is not a handle in use.
func (s *Slab[T]) Find(handle uint32) *T {
	number, i := (handle-1)/slabPageSize, (handle-1)%slabPageSize
	if int(number) >= len(s.pages) || s.pages[number] == nil || !s.pages[number].used[i] {
		return nil
	}
	return &s.pages[number].items[i]
}

// Remove frees a handle for reuse.
func (s *Slab[T]) Remove(handle uint32) {
	var zero T
	p, i := s.pages[(handle-1)/slabPageSize], uint8((handle-1)%slabPageSize)
	p.items[i], p.used[i] = zero, false
	p.free[p.freeCount] = i
	p.freeCount++
	s.length--
	switch {
	case p.freeCount == 1:
		s.open.PushBack(&p.inOpen, p)
	case p.freeCount == slabPageSize && s.open.Len() > keptSlabPages:
		p.inOpen.Remove()
		s.pages[p.number] = nil
		s.released = append(s.released, p.number)
	}
}

// Slots ranges over the handles and items of a slab that may change meanwhile. It may leave out the items that are added.
func (s *Slab[T]) Slots() iter.Seq2[uint32, T] {
	return func(yield func(uint32, T) bool) {
		for number := range uint32(len(s.pages)) {
			for i := uint32(0); i < slabPageSize && s.pages[number] != nil; i++ {
				if p := s.pages[number]; p.used[i] && !yield(number*slabPageSize+i+1, p.items[i]) {
					return
				}
			}
		}
	}
}
