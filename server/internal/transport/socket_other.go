//go:build !linux

package transport

// unsentBytes is known only on Linux. Elsewhere only the writes that return show a reader's progress.
func unsentBytes(uintptr) int { return 0 }

// isReset is known only on Linux. Elsewhere the next read or write shows a reset.
func isReset(uintptr) bool { return false }
