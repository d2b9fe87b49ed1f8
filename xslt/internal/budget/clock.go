package budget

import (
	"context"
	"runtime"
	"time"
)

// A timeLimit is processor time that several pieces of work use up in turn.
type timeLimit struct {
	limit, used time.Duration
}

type timeLimitKey struct{}

// WithTimeLimit returns a context whose pieces of work together get that much
// processor time. They must run one after another.
func WithTimeLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, timeLimitKey{}, &timeLimit{limit: limit})
}

// A workClock measures the processor time of one piece of work. Go keeps no
// such time for a goroutine, so the clock locks the goroutine to its thread and
// reads the time of the thread.
type workClock struct {
	maxTime time.Duration // 0 for no limit of its own
	shared  *timeLimit    // nil if the context has none

	// The first check sets the origin, so work that ends sooner makes no system call.
	origin    time.Duration
	hasOrigin bool
}

func (c *workClock) running() bool { return c.maxTime > 0 || c.shared != nil }

func (c *workClock) start(ctx context.Context, maxTime time.Duration) {
	c.maxTime = maxTime
	c.shared, _ = ctx.Value(timeLimitKey{}).(*timeLimit)
	if c.running() {
		runtime.LockOSThread()
	}
}

func (c *workClock) used() time.Duration {
	now := threadTime()
	if !c.hasOrigin {
		c.origin, c.hasOrigin = now, true
	}
	return now - c.origin
}

// check aborts work that has used up its time.
func (c *workClock) check() {
	if !c.running() {
		return
	}
	used := c.used()
	if c.maxTime > 0 && used > c.maxTime {
		Reach(ErrTime, "the transformation takes longer than the limit of %v", c.maxTime)
	}
	if c.shared != nil && c.shared.used+used > c.shared.limit {
		Reach(ErrTime, "the evaluation takes longer than the limit of %v", c.shared.limit)
	}
}

func (c *workClock) stop() {
	if c.shared != nil {
		c.shared.used += c.used()
	}
	if c.running() {
		runtime.UnlockOSThread()
	}
	*c = workClock{}
}
