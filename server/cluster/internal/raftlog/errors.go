package raftlog

import (
	"errors"
	"fmt"
)

// ErrClosed is what a closed log answers.
var ErrClosed = errors.New("the cluster's log is closed")

// DamageError says that bytes which were once synced are changed or gone.
type DamageError struct {
	File  string
	Cause string
	// Through is the last entry that the damage makes unreadable. It is 0 when
	// the damage hides more than entries, such as the vote.
	Through uint64
}

func (e *DamageError) Error() string { return fmt.Sprintf("%s is damaged: %s", e.File, e.Cause) }

// Harmless reports whether a state machine that has stored the entry applied can
// do without all that is damaged. The entry applied itself is needed, for its term.
func (e *DamageError) Harmless(applied uint64) bool { return e.Through != 0 && e.Through < applied }

// syncError is a failed sync. The kernel may have dropped the pages that it
// could not write, so a second sync would succeed and mean nothing.
type syncError struct{ cause error }

// Error hides the cause from errors.Is, so that no caller retries a sync that failed for lack of space.
func (e syncError) Error() string { return "a sync failed: " + e.cause.Error() }

func syncOnce(f interface{ Sync() error }) error {
	if err := f.Sync(); err != nil {
		return syncError{err}
	}
	return nil
}
