package daemon_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

// log keeps the lines that a daemon has logged.
type log struct {
	mu    sync.Mutex
	lines []string
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *log) linesWith(parts ...string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// expectOne waits for a line that has all the parts, and fails the test if there are several.
func (l *log) expectOne(t *testing.T, parts ...string) {
	t.Helper()
	testwait.Until(t, "a log line with "+strings.Join(parts, " and "), func() bool { return len(l.linesWith(parts...)) > 0 })
	if lines := l.linesWith(parts...); len(lines) > 1 {
		t.Errorf("the log has %q", lines)
	}
}
