package foreign

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// Warn reports an instruction that is not obeyed, and what happens instead.
type Warn func(instruction, instead string)

// A Log warns of each instruction once in a period, and of at most maxWarnings different instructions.
const (
	warningPeriod = 10 * time.Minute
	maxWarnings   = 256
)

// Log writes warnings at a limited rate. It is safe for concurrent use.
type Log struct {
	logger *slog.Logger

	mu          sync.Mutex
	periodStart int64
	warned      map[string]bool
}

// NewLog returns a Log that writes to logger.
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger, warned: map[string]bool{}} }

// Warn logs an instruction that was given for a destination. now is the time in milliseconds, on any one clock.
func (l *Log) Warn(now int64, destination, instruction, instead string) {
	instruction = fmt.Sprintf("%.100s", instruction) // a copy, which keeps no frame in memory
	if isNew := l.add(now, instruction); isNew {
		l.logger.Warn("an instruction for another broker is not obeyed",
			"instruction", instruction, "destination", fmt.Sprintf("%.300s", destination), "instead", instead)
	}
}

func (l *Log) add(now int64, instruction string) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now < l.periodStart || now-l.periodStart >= warningPeriod.Milliseconds() {
		l.periodStart = now
		clear(l.warned)
	}
	if l.warned[instruction] || len(l.warned) == maxWarnings {
		return false
	}
	l.warned[instruction] = true
	return true
}
