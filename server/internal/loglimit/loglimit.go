// Package loglimit keeps clients from filling the log with the same line.
package loglimit

import (
	"maps"
	"sync"
	"time"
)

// MaxSubjects is the most subjects that a Limiter remembers. While it has that many, it allows no line about a new one.
const MaxSubjects = 256

// A Limiter allows one line about each subject in an interval. It is safe for concurrent use.
type Limiter struct {
	interval int64

	mu       sync.Mutex
	loggedAt map[string]int64 // by subject
	sweptAt  int64
}

// New returns a Limiter with that interval.
func New(interval time.Duration) *Limiter {
	return &Limiter{interval: interval.Milliseconds(), loggedAt: map[string]int64{}}
}

// Take reports whether a line about the subject may be logged, and notes the time if so.
// now is the time in milliseconds, on a clock that does not go back.
func (l *Limiter) Take(now int64, subject string) (allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now-l.sweptAt >= l.interval {
		l.sweptAt = now
		maps.DeleteFunc(l.loggedAt, func(_ string, at int64) bool { return now-at >= l.interval })
	}
	last, known := l.loggedAt[subject]
	if known && now-last < l.interval || !known && len(l.loggedAt) == MaxSubjects {
		return false
	}
	l.loggedAt[subject] = now
	return true
}
