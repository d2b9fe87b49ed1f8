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
	"sync/atomic"
)

// DefaultBytes is the memory limit where the caller names none.
const DefaultBytes = 128 << 20

// ErrLimit is what every failure at a limit of memory or depth matches.
var ErrLimit = errors.New("limit reached")

// ErrInternal marks a fault in the engine itself, rather than in its input.
var ErrInternal = errors.New("internal error")

type abort struct{ err error }

type limitError struct{ text string }

func (e limitError) Error() string { return e.text }
func (e limitError) Unwrap() error { return ErrLimit }

// Abort unwinds to the nearest Catch with err.
func Abort(err error) { panic(abort{err}) }

// Fail aborts with a formatted error.
func Fail(format string, args ...any) { Abort(fmt.Errorf(format, args...)) }

// Exceed aborts with a formatted error that matches ErrLimit.
func Exceed(format string, args ...any) { Abort(limitError{fmt.Sprintf(format, args...)}) }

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
	ctx         context.Context
	ended       *atomic.Bool
	unwatch     func() bool
}

var neverEnded atomic.Bool

// Start readies b for one piece of work, which Stop must end.
func (b *Budget) Start(ctx context.Context, limitBytes int64) {
	if limitBytes <= 0 {
		limitBytes = DefaultBytes
	}
	*b = Budget{limit: limitBytes, ctx: ctx, ended: &neverEnded, Reclaim: b.Reclaim}
	if ctx.Done() != nil {
		// The flag is not part of b: the callback may run late, when b is reused.
		ended := new(atomic.Bool)
		ended.Store(ctx.Err() != nil)
		b.ended, b.unwatch = ended, context.AfterFunc(ctx, func() { ended.Store(true) })
	}
}

// Stop stops watching the context.
func (b *Budget) Stop() {
	if b.unwatch != nil {
		b.unwatch()
	}
	b.ctx, b.unwatch = nil, nil
}

// Tick aborts if the context has ended. It costs one load, so every loop whose
// length the input decides calls it.
func (b *Budget) Tick() {
	if b.ended.Load() {
		b.expire()
	}
}

//go:noinline
func (b *Budget) expire() { Abort(context.Cause(b.ctx)) }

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

func (b *Budget) overdrawn() {
	if b.Reclaim != nil {
		b.Reclaim()
	}
	if b.Scoped+b.kept > b.limit {
		Exceed("the output and the values on the way take more than the limit of %d bytes", b.limit)
	}
}
