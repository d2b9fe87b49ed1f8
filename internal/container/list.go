// Package container holds the generic data structures that the server and the Go client share.
// The zero value of each is empty and ready to use. None is safe for concurrent use.
package container

import "slices"

// A Node is an item's place in at most one List. It is a field of the item, so
// that joining and leaving a list allocate nothing.
type Node[T any] struct {
	prev, next *Node[T]
	list       *List[T]
	item       *T
}

// List returns the list that holds the node, or nil.
func (n *Node[T]) List() *List[T] { return n.list }

// Remove takes the node out of its list, if it is in one.
func (n *Node[T]) Remove() {
	l := n.list
	if l == nil {
		return
	}
	for c := l.cursors; c != nil; c = c.other {
		c.skip(n)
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

// List is a doubly linked list. It must not be copied while it has items.
type List[T any] struct {
	first, last *Node[T]
	len         int
	cursors     *cursor[T] // of the walks that are under way
}

// Len returns the number of items.
func (l *List[T]) Len() int { return l.len }

// PushBack moves an item to the back of l, from whichever list holds its node n.
func (l *List[T]) PushBack(n *Node[T], item *T) {
	n.Remove()
	n.prev, n.list, n.item = l.last, l, item
	if l.last == nil {
		l.first = n
	} else {
		l.last.next = n
	}
	l.last = n
	l.len++
}

// InsertBefore is PushBack, except that the item goes before the first item that follows accepts.
func (l *List[T]) InsertBefore(n *Node[T], item *T, follows func(*T) bool) {
	n.Remove()
	next := l.first
	for next != nil && !follows(next.item) {
		next = next.next
	}
	if next == nil {
		l.PushBack(n, item)
		return
	}
	n.prev, n.next, n.list, n.item = next.prev, next, l, item
	if next.prev == nil {
		l.first = n
	} else {
		next.prev.next = n
	}
	next.prev = n
	l.len++
}

// Front returns the first item, or nil.
func (l *List[T]) Front() *T {
	if l.first == nil {
		return nil
	}
	return l.first.item
}

// All ranges over a list that does not change meanwhile.
func (l *List[T]) All(yield func(*T) bool) {
	for n := l.first; n != nil && yield(n.item); n = n.next {
	}
}

// Items returns a copy of the items, for a loop that changes the list.
func (l *List[T]) Items() []*T { return slices.Collect(l.All) }

// A cursor is the nodes that a walk has yet to visit.
type cursor[T any] struct {
	next, last *Node[T]
	other      *cursor[T] // of the same list
}

// skip takes a node out of those that are left.
func (c *cursor[T]) skip(n *Node[T]) {
	switch {
	case n == c.next && n == c.last:
		c.next, c.last = nil, nil
	case n == c.next:
		c.next = n.next
	case n == c.last:
		c.last = n.prev
	}
}

// Walk ranges over a list that may change meanwhile, without copying the list. It yields each
// item that l has at the start, unless the item is removed, or moved to the back, before its turn.
func (l *List[T]) Walk(yield func(*T) bool) {
	if l.len == 0 {
		return
	}
	c := &cursor[T]{next: l.first, last: l.last, other: l.cursors}
	l.cursors = c
	for n := c.next; n != nil; n = c.next {
		c.skip(n)
		if !yield(n.item) {
			break
		}
	}
	link := &l.cursors
	for *link != c {
		link = &(*link).other
	}
	*link = c.other
}
