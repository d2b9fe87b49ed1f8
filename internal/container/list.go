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
