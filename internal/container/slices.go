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

// keptCapacity is the number of items up to which a slice is not worth shrinking.
const keptCapacity = 4096

// Shrink returns the same items, in less memory if they use only a small part of a large slice.
func Shrink[S ~[]T, T any](items S) S {
	if isOversized(len(items), cap(items)) {
		return resized(items)
	}
	return items
}

func isOversized(length, capacity int) bool { return capacity > keptCapacity && length < capacity/8 }

func resized[S ~[]T, T any](items S) S { return append(make(S, 0, 2*len(items)), items...) }
