package route

import (
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// A Trie finds the items whose patterns may match a name, in time that does not
// grow with the number of patterns. It looks only at the parts of a name, so the
// caller confirms each item with Destination.Matches. It cannot hold the zero value of T.
type Trie[T comparable] struct {
	items    container.OrderedSet[T]
	children container.Map[string, *Trie[T]]
}

// Add files an item under a pattern, unless the item is filed there already.
func (t *Trie[T]) Add(pattern protocol.Destination, item T) {
	for part := range strings.SplitSeq(pattern.Name, ".") {
		child := t.children.Get(part)
		if child == nil {
			child = &Trie[T]{}
			t.children.Set(strings.Clone(part), child)
		}
		t = child
	}
	t.items.Add(item)
}

// Remove takes an item from under a pattern, if the item is filed there.
func (t *Trie[T]) Remove(pattern protocol.Destination, item T) { t.removeAt(pattern.Name, item) }

func (t *Trie[T]) removeAt(name string, item T) {
	part, rest, more := strings.Cut(name, ".")
	child := t.children.Get(part)
	switch {
	case child == nil:
		return
	case more:
		child.removeAt(rest, item)
	default:
		child.items.Remove(item)
	}
	if child.items.Len() == 0 && child.children.Len() == 0 {
		t.children.Delete(part)
	}
}

// Candidates appends to found the items that may match a name. An item comes once for each of its patterns that fits.
func (t *Trie[T]) Candidates(found []T, name string) []T {
	if tail := t.children.Get(">"); tail != nil {
		found = tail.appendItems(found)
	}
	if name == "" {
		return t.appendItems(found)
	}
	part, rest, _ := strings.Cut(name, ".")
	if child := t.children.Get(part); child != nil {
		found = child.Candidates(found, rest)
	}
	if child := t.children.Get("*"); child != nil && part != "*" {
		found = child.Candidates(found, rest)
	}
	return found
}

func (t *Trie[T]) appendItems(found []T) []T {
	for item := range t.items.All {
		found = append(found, item)
	}
	return found
}
