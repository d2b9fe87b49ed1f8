package route

import (
	"iter"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// Names finds the items whose names may match a pattern, which is the inverse of a Trie. It files a name under each
// of its parts and under its length, so a search visits only the names that share the pattern's rarest plain part,
// wherever the wildcards stand. The caller confirms each item with Destination.Matches. It cannot hold the zero value of T.
type Names[T comparable] struct {
	sets    container.Map[nameKey, *container.OrderedSet[T]]
	longest int // in parts, of all the names that there have been
}

// A nameKey is the names that have a part at an index. With the empty part, it is the names that end before that index.
type nameKey struct {
	index int
	part  string
}

// keysOf files a dead-letter queue under no length, since only a pattern that begins with its first part matches it.
func keysOf(name string) iter.Seq[nameKey] {
	return func(yield func(nameKey) bool) {
		index := 0
		for part := range strings.SplitSeq(name, ".") {
			if !yield(nameKey{index, part}) {
				return
			}
			index++
		}
		if !strings.HasPrefix(name, dest.DeadLetterPrefix) {
			yield(nameKey{index: index})
		}
	}
}

// Add files an item under its name, and keeps that string.
func (n *Names[T]) Add(name string, item T) {
	for key := range keysOf(name) {
		set := n.sets.Get(key)
		if set == nil {
			set = &container.OrderedSet[T]{}
			n.sets.Set(key, set)
		}
		set.Add(item)
		n.longest = max(n.longest, key.index)
	}
}

// Remove undoes Add.
func (n *Names[T]) Remove(name string, item T) {
	for key := range keysOf(name) {
		if set := n.sets.Get(key); set != nil {
			set.Remove(item)
			if set.Len() == 0 {
				n.sets.Delete(key)
			}
		}
	}
}

// Candidates yields, once each, the items that may match a pattern. The index may change
// meanwhile. An item that is removed before its turn is left out, and one that is added may be.
func (n *Names[T]) Candidates(pattern protocol.Destination) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, set := range n.smallestCover(pattern.Name) {
			for item := range set.All {
				if !yield(item) {
					return
				}
			}
		}
	}
}

// smallestCover returns disjoint sets that together hold every name which a pattern matches.
func (n *Names[T]) smallestCover(pattern string) (cover Union[T]) {
	index, open := 0, false
	for part := range strings.SplitSeq(pattern, ".") {
		if part == ">" {
			open = true
			break
		}
		if part != "*" {
			set := n.sets.Get(nameKey{index, part})
			if set == nil {
				return nil
			}
			if cover == nil || set.Len() < cover.Len() {
				cover = Union[T]{set}
			}
		}
		index++
	}
	if strings.HasPrefix(pattern, dest.DeadLetterPrefix) {
		return cover
	}
	var byLength Union[T]
	for length := index; length == index || open && length <= n.longest; length++ {
		if set := n.sets.Get(nameKey{index: length}); set != nil {
			byLength = append(byLength, set)
		}
	}
	if cover == nil || byLength.Len() < cover.Len() {
		return byLength
	}
	return cover
}
