package container

import "slices"

// A FIFO is a slice that is cheap to change near either end. It reuses its memory, and gives back what a burst has left unused.
type FIFO[T any] struct {
	buffer []T
	start  int
}

// NewFIFO returns a FIFO of these items, which takes over their memory.
func NewFIFO[T any](items []T) FIFO[T] { return FIFO[T]{buffer: items} }

// Len returns the number of items.
func (f *FIFO[T]) Len() int { return len(f.buffer) - f.start }

// Items returns the items, oldest first. The slice is valid until f changes.
func (f *FIFO[T]) Items() []T { return f.buffer[f.start:] }

// Push adds an item at the back.
func (f *FIFO[T]) Push(item T) {
	if len(f.buffer) == cap(f.buffer) && f.start > f.Len() {
		f.moveToStart()
	}
	f.buffer = append(f.buffer, item)
}

func (f *FIFO[T]) moveToStart() {
	n := copy(f.buffer, f.Items())
	clear(f.buffer[n:])
	f.buffer, f.start = f.buffer[:n], 0
}

// Pop removes the oldest item, and reports whether there was one.
func (f *FIFO[T]) Pop() (item T, ok bool) {
	if f.Len() == 0 {
		return item, false
	}
	item = f.buffer[f.start]
	f.Drop(1)
	return item, true
}

// Drop removes the n oldest items.
func (f *FIFO[T]) Drop(n int) {
	f.Skip(n)
	f.shrink()
}

// Skip is Drop that keeps all the memory, for an owner that takes the memory back with Drain.
func (f *FIFO[T]) Skip(n int) {
	clear(f.buffer[f.start : f.start+n])
	f.start += n
	if f.start == len(f.buffer) {
		f.buffer, f.start = f.buffer[:0], 0
	}
}

func (f *FIFO[T]) shrink() {
	if isOversized(f.Len(), cap(f.buffer)) {
		f.buffer, f.start = resized(f.Items()), 0
	}
}

// Drain empties f, and returns its items at the start of the memory that f had.
func (f *FIFO[T]) Drain() []T {
	if f.start > 0 {
		f.moveToStart()
	}
	items := f.buffer
	*f = FIFO[T]{}
	return items
}

// Insert adds an item at index i of Items.
func (f *FIFO[T]) Insert(i int, item T) {
	switch {
	case i == f.Len():
		f.Push(item)
	case f.start > 0 && i < f.Len()/2:
		f.start--
		items := f.Items()
		copy(items, items[1:i+1])
		items[i] = item
	default:
		f.buffer = slices.Insert(f.buffer, f.start+i, item)
	}
}

// Delete removes the item at index i of Items.
func (f *FIFO[T]) Delete(i int) {
	if items := f.Items(); i <= len(items)/2 {
		copy(items[1:], items[:i])
		f.Drop(1)
	} else {
		f.buffer = slices.Delete(f.buffer, f.start+i, f.start+i+1)
		f.shrink()
	}
}
