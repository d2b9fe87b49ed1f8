package xpath

import (
	"context"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// WithTimeLimit returns a context under which all parsing and evaluation
// together get that much processor time, and then fail with ErrLimit. Unlike a
// deadline, it does not count waiting for a processor. Use the context on one
// goroutine at a time.
func WithTimeLimit(ctx context.Context, limit time.Duration) context.Context {
	return budget.WithTimeLimit(ctx, limit)
}
