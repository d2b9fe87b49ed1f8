// Package testwait lets a test wait for something that another goroutine or process does.
package testwait

import (
	"testing"
	"time"
)

// Timeout is how long a test waits before it fails. It is long because the machine may be busy.
const Timeout = 2 * time.Minute

// The pause between two checks doubles from firstPause up to longestPause.
const (
	firstPause   = time.Millisecond
	longestPause = 16 * time.Millisecond
)

// Until polls condition until it is true, and fails the test after [Timeout].
// The argument what completes the sentence "gave up waiting for".
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(Timeout, condition) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// UntilState is [Until] for a condition that also returns what it saw. A failure shows the last state.
func UntilState(t testing.TB, what string, condition func() (ok bool, state any)) {
	t.Helper()
	var state any
	met := poll(Timeout, func() (ok bool) {
		ok, state = condition()
		return ok
	})
	if !met {
		t.Fatalf("gave up waiting for %s; the last state was:\n%+v", what, state)
	}
}

// poll reports whether condition became true within the timeout.
func poll(timeout time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(timeout)
	for pause := firstPause; !condition(); pause = min(2*pause, longestPause) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
