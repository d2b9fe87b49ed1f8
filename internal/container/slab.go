package container

// A Slab gives its items small handles, so that a struct without pointers can
// refer to one. The handle 0 is never given out.
type Slab[T any] struct {
	items []T
	free  []uint32
}

// Add stores an item, and returns its handle.
func (s *Slab[T]) Add(item T) uint32 {
	if n := len(s.free); n > 0 {
		handle := s.free[n-1]
		s.free = s.free[:n-1]
		s.items[handle] = item
		return handle
	}
	if len(s.items) == 0 {
		s.items = make([]T, 1)
	}
	s.items = append(s.items, item)
	return uint32(len(s.items) - 1)
}

// At returns the item with a handle. The pointer is valid until the next Add.
func (s *Slab[T]) At(handle uint32) *T { return &s.items[handle] }

// Remove frees a handle for reuse.
func (s *Slab[T]) Remove(handle uint32) {
	var zero T
	s.items[handle] = zero
	s.free = append(s.free, handle)
}

// Slots returns the items by handle. A free handle has the zero value.
func (s *Slab[T]) Slots() []T { return s.items }
