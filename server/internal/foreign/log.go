package foreign

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/wompmq/womp/server/internal/loglimit"
)

// Warn reports an instruction that is not obeyed, and what happens instead.
type Warn func(instruction, instead string)

// warningPeriod is the least time between two warnings of one instruction.
const warningPeriod = 10 * time.Minute

// Log writes warnings at a limited rate. It is safe for concurrent use.
type Log struct {
	logger  *slog.Logger
	limiter *loglimit.Limiter
}

// NewLog returns a Log that writes to logger.
func NewLog(logger *slog.Logger) *Log {
	return &Log{logger: logger, limiter: loglimit.New(warningPeriod)}
}

// Warn logs an instruction that was given for a destination. now is the time in milliseconds, on the server's steady clock.
func (l *Log) Warn(now int64, destination, instruction, instead string) {
	instruction = fmt.Sprintf("%.100s", instruction) // a copy, which keeps no frame in memory
	if allowed := l.limiter.Take(now, instruction); allowed {
		l.logger.Warn("an instruction for another broker is not obeyed",
			"instruction", instruction, "destination", fmt.Sprintf("%.300s", destination), "instead", instead)
	}
}
