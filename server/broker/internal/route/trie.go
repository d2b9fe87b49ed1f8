package route

import (
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// A Trie finds the items whose patterns may match a name, in time that does not
// grow with the number of patterns. It looks only at the parts of a name, so the
// caller confirms each item with Destination.Matches.
type Trie[T comparable] struct {
	items    []T
	children map[string]*Trie[T]
}

// Add files an item under a pattern.
func (t *Trie[T]) Add(pattern protocol.Destination, item T) {
	for part := range strings.SplitSeq(pattern.Name, ".") {
		if t.children[part] == nil {
			if t.children == nil {
				t.children = map[string]*Trie[T]{}
			}
			t.children[strings.Clone(part)] = &Trie[T]{}
		}
		t = t.children[part]
	}
	t.items = append(t.items, item)
}

// Remove undoes one Add.
func (t *Trie[T]) Remove(pattern protocol.Destination, item T) { t.removeAt(pattern.Name, item) }

func (t *Trie[T]) removeAt(name string, item T) {
	part, rest, more := strings.Cut(name, ".")
	child := t.children[part]
	if more {
		child.removeAt(rest, item)
	} else {
		child.items = container.Without(child.items, item)
	}
	if len(child.items) == 0 && len(child.children) == 0 {
		delete(t.children, part)
	}
}

// Candidates appends to found the items that may match a name. An item comes once for each of its patterns that fits.
func (t *Trie[T]) Candidates(found []T, name string) []T {
	if tail := t.children[">"]; tail != nil {
		found = append(found, tail.items...)
	}
	if name == "" {
		return append(found, t.items...)
	}
	part, rest, _ := strings.Cut(name, ".")
	if child := t.children[part]; child != nil {
		found = child.Candidates(found, rest)
	}
	if child := t.children["*"]; child != nil && part != "*" {
		found = child.Candidates(found, rest)
	}
	return found
}

// Each visits every item, in no order.
func (t *Trie[T]) Each(visit func(T)) {
	for _, item := range t.items {
		visit(item)
	}
	for _, child := range t.children {
		child.Each(visit)
	}
}
