package broker

import "slices"

// A link is an item's place in at most one list. It lives inside the item, so
// that joining and leaving allocate nothing.
type link[T any] struct {
	prev, next *link[T]
	list       *list[T]
	item       *T
}

type list[T any] struct {
	first, last *link[T]
	len         int
}

// push moves the item to the back of l, from whichever list holds it.
func (l *list[T]) push(n *link[T], item *T) {
	n.unlink()
	n.prev, n.list, n.item = l.last, l, item
	if l.last == nil {
		l.first = n
	} else {
		l.last.next = n
	}
	l.last = n
	l.len++
}

func (n *link[T]) unlink() {
	l := n.list
	if l == nil {
		return
	}
	if n.prev == nil {
		l.first = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		l.last = n.prev
	} else {
		n.next.prev = n.prev
	}
	l.len--
	n.prev, n.next, n.list = nil, nil, nil
}

func (l *list[T]) front() *T {
	if l.first == nil {
		return nil
	}
	return l.first.item
}

// all ranges over a list that does not change meanwhile.
func (l *list[T]) all(yield func(*T) bool) {
	for n := l.first; n != nil && yield(n.item); n = n.next {
	}
}

// items returns a copy, for a loop that changes the list.
func (l *list[T]) items() []*T { return slices.Collect(l.all) }

// A fifo is a slice that is cheap to change near either end.
type fifo[T any] struct {
	buffer []T
	start  int
}

func (f *fifo[T]) items() []T { return f.buffer[f.start:] }
func (f *fifo[T]) len() int   { return len(f.buffer) - f.start }

func (f *fifo[T]) push(item T) {
	if len(f.buffer) == cap(f.buffer) && f.start > f.len() {
		n := copy(f.buffer, f.items())
		clear(f.buffer[n:])
		f.buffer, f.start = f.buffer[:n], 0
	}
	f.buffer = append(f.buffer, item)
}

func (f *fifo[T]) pop() (item T, ok bool) {
	if f.len() == 0 {
		return item, false
	}
	item = f.buffer[f.start]
	f.drop(1)
	return item, true
}

// drop removes the first n items.
func (f *fifo[T]) drop(n int) {
	clear(f.buffer[f.start : f.start+n])
	if f.start += n; f.start == len(f.buffer) {
		f.buffer, f.start = f.buffer[:0], 0
	}
}

func (f *fifo[T]) insert(i int, item T) {
	switch {
	case i == f.len():
		f.push(item)
	case f.start > 0 && i < f.len()/2:
		f.start--
		items := f.items()
		copy(items, items[1:i+1])
		items[i] = item
	default:
		f.buffer = slices.Insert(f.buffer, f.start+i, item)
	}
}

func (f *fifo[T]) delete(i int) {
	if items := f.items(); i <= len(items)/2 {
		copy(items[1:], items[:i])
		f.drop(1)
	} else {
		f.buffer = slices.Delete(f.buffer, f.start+i, f.start+i+1)
	}
}

// A slab gives its items small handles, so that an entry can name one without
// a pointer. Handle 0 is never given out.
type slab[T any] struct {
	items []T
	free  []uint32
}

func (s *slab[T]) add(item T) uint32 {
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

func (s *slab[T]) remove(handle uint32) {
	var zero T
	s.items[handle] = zero
	s.free = append(s.free, handle)
}

// without removes one item from a slice, keeping the order of the rest.
func without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}
