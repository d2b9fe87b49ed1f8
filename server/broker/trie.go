package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A trie finds the items whose patterns may match a name, in time that does not
// grow with the number of patterns. It goes by the parts alone: the caller has
// Destination.Matches confirm each.
type trie[T comparable] struct {
	items    []T
	children map[string]*trie[T]
}

func (t *trie[T]) add(pattern protocol.Destination, item T) {
	for part := range strings.SplitSeq(pattern.Name, ".") {
		if t.children[part] == nil {
			if t.children == nil {
				t.children = map[string]*trie[T]{}
			}
			t.children[strings.Clone(part)] = &trie[T]{}
		}
		t = t.children[part]
	}
	t.items = append(t.items, item)
}

func (t *trie[T]) remove(pattern protocol.Destination, item T) { t.removeAt(pattern.Name, item) }

func (t *trie[T]) removeAt(name string, item T) {
	part, rest, more := strings.Cut(name, ".")
	child := t.children[part]
	if more {
		child.removeAt(rest, item)
	} else {
		child.items = without(child.items, item)
	}
	if len(child.items) == 0 && len(child.children) == 0 {
		delete(t.children, part)
	}
}

// candidates appends to found. An item comes once for each of its patterns that fits.
func (t *trie[T]) candidates(found []T, name string) []T {
	if tail := t.children[">"]; tail != nil {
		found = append(found, tail.items...)
	}
	if name == "" {
		return append(found, t.items...)
	}
	part, rest, _ := strings.Cut(name, ".")
	if child := t.children[part]; child != nil {
		found = child.candidates(found, rest)
	}
	if child := t.children["*"]; child != nil && part != "*" {
		found = child.candidates(found, rest)
	}
	return found
}

// each visits every item, in no order.
func (t *trie[T]) each(visit func(T)) {
	for _, item := range t.items {
		visit(item)
	}
	for _, child := range t.children {
		child.each(visit)
	}
}
