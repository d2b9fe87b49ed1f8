package store

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that an entry was removed, or never put.
	ErrNotFound = errors.New("no such entry in the journal")
	// ErrClosed means that the journal, or the snapshot, was closed.
	ErrClosed = errors.New("the journal is closed")
)

// DamageError says that bytes which were once synced are changed or gone.
type DamageError struct {
	File   string
	Offset int64
	Cause  string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Cause)
}

// syncError is a failed sync. The kernel may have dropped the pages that it
// could not write, so a second sync would succeed and mean nothing.
type syncError struct{ cause error }

func (e syncError) Error() string { return "a sync failed: " + e.cause.Error() }
func (e syncError) Unwrap() error { return e.cause }

func syncOnce(f interface{ Sync() error }) error {
	if err := f.Sync(); err != nil {
		return syncError{err}
	}
	return nil
}
