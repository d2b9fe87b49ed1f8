package route

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
)

// A Union is the items of some sets. It follows the changes to those sets.
type Union[T comparable] []*container.OrderedSet[T]

// Len counts an item once for each set that has it.
func (u Union[T]) Len() (n int) {
	for _, set := range u {
		n += set.Len()
	}
	return n
}

// All yields each item once. The sets may change meanwhile.
func (u Union[T]) All(yield func(T) bool) {
	for i, set := range u {
		for item := range set.All {
			repeated := slices.ContainsFunc(u[:i], func(earlier *container.OrderedSet[T]) bool { return earlier.Contains(item) })
			if !repeated && !yield(item) {
				return
			}
		}
	}
}
