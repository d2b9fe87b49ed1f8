//go:build !linux

package transport

// UnsentBytes is known only on Linux. Elsewhere only the writes that return show a reader's progress.
func UnsentBytes(uintptr) int { return 0 }
