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

// stallTime is how long work must make no progress to count as held back. A busy machine can only make that come early.
const stallTime = 300 * time.Millisecond

// HeldBack calls round that many times on another goroutine, and reports whether
// the rounds stalled. It calls release whenever they do, and fails the test on an error.
func HeldBack(t testing.TB, rounds int, round func() error, release func()) (stalled bool) {
	t.Helper()
	results := make(chan error, rounds)
	go func() {
		for range rounds {
			results <- round()
		}
	}()
	for done := 0; done < rounds; {
		select {
		case err := <-results:
			if err != nil {
				t.Fatal(err)
			}
			done++
		case <-time.After(stallTime):
			stalled = true
			release()
		}
	}
	return stalled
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
