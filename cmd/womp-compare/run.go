package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// stallTimeout is how long a run may go without progress before its messages count as
// lost.
const stallTimeout = 30 * time.Second

// A run is one workload on one broker, on a destination of its own.
type run struct {
	workload
	broker      *broker
	destination string
	verifier    *verifier

	confirmed       atomic.Int64
	producerBlocked atomic.Bool
	room            chan struct{} // has a token when a blocked producer may go on
}

type result struct {
	perSecond   float64
	median, p99 time.Duration
}

var runs atomic.Int64

func newRun(b *broker, w workload) *run {
	return &run{workload: w, broker: b, destination: fmt.Sprint("run", runs.Add(1)), verifier: newVerifier(w), room: make(chan struct{}, 1)}
}

// sendAndReceive sends for the given duration, and receives every message.
func (r *run) sendAndReceive(ctx context.Context, duration time.Duration) (result, error) {
	return r.drive(ctx, r.producers, r.consumers, math.MaxInt64, duration)
}

func (r *run) fill(ctx context.Context, messages int) (result, error) {
	return r.drive(ctx, r.producers, 0, int64(messages/r.producers), time.Hour)
}

func (r *run) drain(ctx context.Context) (result, error) { return r.drive(ctx, 0, r.consumers, 0, 0) }

func (r *run) drive(ctx context.Context, producers, consumers int, each int64, duration time.Duration) (result, error) {
	ctx, fail := context.WithCancelCause(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer fail(nil)
	began := time.Now()
	clients := make([]client, consumers+producers)
	for i := range clients {
		c, err := r.broker.open(r.workload, r.destination, i < consumers)
		if err != nil {
			return result{}, err
		}
		clients[i] = c
		context.AfterFunc(ctx, func() { c.Close() })
	}
	if producers > 0 {
		began = time.Now()
	}
	var timeIsUp atomic.Bool
	var sending atomic.Int64
	defer time.AfterFunc(duration, func() { timeIsUp.Store(true) }).Stop()
	sending.Store(int64(producers))
	for i, c := range clients {
		work.Go(func() {
			if i < consumers {
				fail(r.consume(c, i))
			} else if err := r.produce(ctx, c, i-consumers, each, &timeIsUp); err != nil {
				fail(err)
			} else {
				sending.Add(-1)
			}
		})
	}
	err := r.await(ctx, func() bool { return sending.Load() == 0 && (consumers == 0 || r.verifier.outstanding() == 0) })
	if err != nil {
		return result{}, err
	}
	done := result{perSecond: float64(r.verifier.sent.Load()) / time.Since(began).Seconds()}
	fail(nil)
	work.Wait()
	done.median, done.p99 = r.verifier.arrivals.Latency()
	return done, nil
}

func (r *run) await(ctx context.Context, finished func() bool) error {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for progress, since := int64(0), time.Now(); !finished(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
		if now := r.confirmed.Load() + r.verifier.arrivals.Total(); now > progress {
			progress, since = now, time.Now()
		} else if time.Since(since) > stallTimeout {
			return fmt.Errorf("nothing has arrived for %v, with %d messages outstanding", stallTimeout, r.verifier.outstanding())
		}
		r.producerBlocked.Store(true) // several producers may be waiting for the one token
		r.wakeProducer()
	}
	return nil
}

func (r *run) produce(ctx context.Context, c client, producer int, messages int64, timeIsUp *atomic.Bool) error {
	body, unconfirmed := slices.Clone(filler), 0
	confirm := func(remaining int) error {
		for ; unconfirmed > remaining; unconfirmed-- {
			if err := c.confirm(); err != nil {
				return err
			}
			r.confirmed.Add(1)
		}
		return nil
	}
	for n := int64(0); n < messages && !timeIsUp.Load(); n++ {
		if err := r.awaitRoom(ctx, c); err != nil {
			return err
		}
		var at time.Duration
		if r.measuresLatency() {
			at = time.Since(epoch)
		}
		r.verifier.sent.Add(1)
		stamp(body, producer, n, at)
		c.send(body)
		if r.window > 0 {
			unconfirmed++
			if err := confirm(r.window - 1); err != nil {
				return err
			}
		}
	}
	if err := confirm(0); err != nil {
		return err
	}
	return c.Flush()
}

func (r *run) awaitRoom(ctx context.Context, c client) error {
	for r.verifier.outstanding() >= r.maxOutstanding {
		r.producerBlocked.Store(true)
		if err := c.Flush(); err != nil || r.verifier.outstanding() < r.maxOutstanding {
			return err
		}
		select {
		case <-r.room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *run) consume(c client, consumer int) error {
	for {
		body, err := c.receive()
		if err != nil {
			return err
		}
		sentAt, err := r.verifier.record(consumer, body)
		if err != nil {
			return err
		}
		if r.measuresLatency() {
			r.verifier.arrivals.RecordLatency(time.Since(epoch) - sentAt)
		}
		r.wakeProducer()
	}
}

// wakeProducer wakes a blocked producer once at most half of maxOutstanding messages
// are outstanding.
func (r *run) wakeProducer() {
	if r.producerBlocked.Load() && r.verifier.outstanding() <= r.maxOutstanding/2 {
		r.producerBlocked.Store(false)
		select {
		case r.room <- struct{}{}:
		default:
		}
	}
}
