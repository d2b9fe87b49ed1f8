// Package budget bounds the time and memory of one parse, evaluation or
// transformation, and carries its failure to the entry point.
//
// The engine's inner loops return no errors. A failure unwinds as a panic of a
// private type, and every exported entry point turns it back with Catch.
package budget

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultBytes is the memory limit where the caller names none.
const DefaultBytes = 128 << 20

// ErrLimit is what every failure at a limit matches.
var ErrLimit = errors.New("limit reached")

// The limits that a caller can set. Each matches ErrLimit too.
var (
	ErrTime  = fmt.Errorf("%w: time", ErrLimit)
	ErrBytes = fmt.Errorf("%w: memory", ErrLimit)
	ErrDepth = fmt.Errorf("%w: depth", ErrLimit)
)

// ErrInternal marks a fault in the engine itself, rather than in its input.
var ErrInternal = errors.New("internal error")

type abort struct{ err error }

type limitError struct {
	text  string
	limit error
}

func (e limitError) Error() string { return e.text }
func (e limitError) Unwrap() error { return e.limit }

// Abort unwinds to the nearest Catch with err.
func Abort(err error) { panic(abort{err}) }

// Fail aborts with a formatted error.
func Fail(format string, args ...any) { Abort(fmt.Errorf(format, args...)) }

// Exceed aborts with a formatted error that matches ErrLimit.
func Exceed(format string, args ...any) { Reach(ErrLimit, format, args...) }

// Reach aborts with a formatted error that matches one particular limit.
func Reach(limit error, format string, args ...any) {
	Abort(limitError{fmt.Sprintf(format, args...), limit})
}

// Catch runs f, and returns the error that it aborted with. Any other panic
// becomes ErrInternal: one stylesheet must not take its host down.
func Catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			err = fmt.Errorf("%w: %v", ErrInternal, r)
		}
	}()
	f()
	return nil
}

// Budget counts bytes of two kinds. Kept bytes stay until they are given back
// by name. Scoped bytes are values on the way: a value never outlives the
// instruction that made it, so the caller saves Scoped and restores it after.
type Budget struct {
	Scoped int64
	// Reclaim, if set, is asked to give back idle memory before a failure.
	Reclaim func()

	kept, limit int64
	spared      int64 // the part of kept that Spare counted
	ctx         context.Context
	alarm       *alarm
	clock       workClock
}

// An alarm tells the work to look at its context and the clock. Most work ends
// before it first rings, and so pays for neither a watcher nor a new timer.
type alarm struct {
	rung  atomic.Bool
	timer *time.Timer
}

const alarmPeriod = 10 * time.Millisecond

var (
	silent alarm
	alarms = sync.Pool{New: func() any {
		a := new(alarm)
		a.timer = time.AfterFunc(alarmPeriod, func() { a.rung.Store(true) })
		return a
	}}
)

// Start readies b for one piece of work, which Stop must end on the same
// goroutine. maxTime bounds the processor time that the work uses, so waiting
// for a processor costs nothing. With no maxTime, only ctx bounds the work.
func (b *Budget) Start(ctx context.Context, maxBytes int64, maxTime time.Duration) {
	if maxBytes <= 0 {
		maxBytes = DefaultBytes
	}
	*b = Budget{limit: maxBytes, ctx: ctx, alarm: &silent, Reclaim: b.Reclaim}
	b.clock.start(ctx, maxTime)
	if ctx.Done() != nil || b.clock.running() {
		b.alarm = alarms.Get().(*alarm)
		b.alarm.rung.Store(ctx.Err() != nil || b.clock.shared != nil)
		b.alarm.timer.Reset(alarmPeriod)
	}
}

// Stop ends the work.
func (b *Budget) Stop() {
	if b.alarm != &silent {
		b.alarm.timer.Stop() // if it rings late, its next user just looks once more
		alarms.Put(b.alarm)
	}
	b.clock.stop()
	b.ctx, b.alarm = nil, &silent
}

// Tick aborts if the context has ended or the time is up. It costs one load, so
// every loop whose length the input decides calls it.
func (b *Budget) Tick() {
	if b.alarm.rung.Load() {
		b.look()
	}
}

//go:noinline
func (b *Budget) look() {
	if b.ctx.Err() != nil {
		Abort(context.Cause(b.ctx))
	}
	b.clock.check()
	b.alarm.rung.Store(false)
	b.alarm.timer.Reset(alarmPeriod)
}

// Charge counts n scoped bytes. Call it before allocating them.
func (b *Budget) Charge(n int) {
	b.Scoped += int64(n)
	if b.Scoped+b.kept > b.limit {
		b.overdrawn()
	}
}

// Keep counts n kept bytes, or gives them back if n is negative.
func (b *Budget) Keep(n int) {
	b.kept += int64(n)
	if n > 0 && b.Scoped+b.kept > b.limit {
		b.overdrawn()
	}
}

// Spare counts n kept bytes for something that only saves time, such as an index,
// and reports whether there was room. All such things share an eighth of the limit.
func (b *Budget) Spare(n int) bool {
	if b.spared+int64(n) > b.limit/8 || b.Scoped+b.kept+int64(n) > b.limit/2 {
		return false
	}
	b.spared += int64(n)
	b.kept += int64(n)
	return true
}

func (b *Budget) overdrawn() {
	if b.Reclaim != nil {
		b.Reclaim()
	}
	if b.Scoped+b.kept > b.limit {
		Reach(ErrBytes, "the output and the values on the way take more than the limit of %d bytes", b.limit)
	}
}
