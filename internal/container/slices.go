package container

import "slices"

// Without removes the first occurrence of an item in place, and keeps the order of the rest.
func Without[T comparable](items []T, item T) []T {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(items, i, i+1)
	}
	return items
}

// Distinct removes repeated items in place, and keeps the order of the rest.
func Distinct[T comparable](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
