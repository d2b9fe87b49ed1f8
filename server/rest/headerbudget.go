package rest

import (
	"sync/atomic"

	"github.com/wompmq/womp/server/internal/transport"
)

// minHeaderBudget bounds the large headers in memory, unless two requests at the limit take more.
const minHeaderBudget = 8 << 20

// A headerBudget bounds the large headers that are arriving. Headers come before the login, so they are kept
// apart from the server's budget, and what does not fit is refused.
type headerBudget struct {
	limit int64
	used  atomic.Int64
}

// A headerCount is the headers of one socket's request.
type headerCount struct {
	budget   *headerBudget
	received atomic.Int64
}

func largePart(bytes int64) int64 { return max(0, bytes-transport.SmallFrameBytes) }

// grow counts n more bytes, and reports whether they fit.
func (c *headerCount) grow(n int) (fits bool) {
	received := c.received.Add(int64(n))
	more := largePart(received) - largePart(received-int64(n))
	return more == 0 || c.budget.used.Add(more) <= c.budget.limit
}

func (c *headerCount) release() { c.budget.used.Add(-largePart(c.received.Swap(0))) }
