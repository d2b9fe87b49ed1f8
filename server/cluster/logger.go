package cluster

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// libraryLogger passes Raft's warnings on to the server's log, each kind once a
// minute. They are routine while a node is away, which the node logs itself.
func libraryLogger(logger *slog.Logger) hclog.Logger {
	library := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	library.RegisterSink(&logSink{logger: logger, last: map[string]time.Time{}})
	return library
}

// routineMessages are the failures that Raft logs during an ordinary snapshot, handover or stop.
var routineMessages = []string{
	"failed to get log", "failed to get previous log", "appendEntries rejected, sending older logs",
	"peer has newer term, stopping replication", "failed to accept connection",
}

type logSink struct {
	logger *slog.Logger

	mu   sync.Mutex
	last map[string]time.Time
}

func (s *logSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level < hclog.Warn || slices.Contains(routineMessages, message) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last[message]) < time.Minute {
		return
	}
	s.last[message] = time.Now()
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	s.logger.Info("raft: "+message, texts...)
}
