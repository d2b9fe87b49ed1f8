package client

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
)

// Handler handles one delivery: see [Subscription.Consume].
type Handler func(ctx context.Context, d *Delivery) error

// Consume runs handler on each delivery, as many at once as the subscription's
// Concurrency, until ctx ends. Then it waits for the handlers, closes the subscription
// and returns nil. If the subscription ends for another reason, Consume returns the
// error that Next would.
//
// A delivery is acknowledged when its handler returns nil, without waiting for the
// confirmation. An error or a panic causes a Nack with that reason. Once ctx has ended,
// the message is instead requeued without counting a failure. A handler may instead
// settle the delivery itself, or in a transaction.
func (s *Subscription) Consume(ctx context.Context, handler Handler) error {
	errs := make([]error, s.concurrency)
	var workers sync.WaitGroup
	for i := range errs {
		workers.Go(func() { errs[i] = s.work(ctx, handler) })
	}
	workers.Wait()

	if err := s.Close(); err != nil || ctx.Err() != nil {
		return err
	}
	return errs[0]
}

// work handles one delivery after another.
func (s *Subscription) work(ctx context.Context, handler Handler) error {
	c := s.client
	c.mu.Lock()
	for {
		d, err := s.next(ctx)
		c.mu.Unlock()
		if err != nil {
			return err
		}
		failure := s.handle(ctx, handler, d)
		var reason string
		if failure != nil {
			reason = failure.Error()
		}

		c.mu.Lock()
		switch {
		case d.settled || d.conn != c.conn:
		case failure == nil:
			d.settled = true
			d.conn.postAck(d.ackID)
		case ctx.Err() == nil:
			d.settled = true
			request := nack(reason)
			request.AckIDs = []string{d.ackID}
			d.conn.postSettlement(request)
		}
	}
}

// handle runs the handler, and turns a panic into a failure of that one message. After
// a crash the server would count the failure against the oldest delivery, which may be
// a different message.
func (s *Subscription) handle(ctx context.Context, handler Handler, d *Delivery) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			s.client.options.Logger.Error("a handler panicked", "message", d.ID, "cause", value, "stack", string(debug.Stack()))
		}
	}()
	return handler(ctx, d)
}
