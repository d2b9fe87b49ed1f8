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

// patience is how long a run may go without progress before its messages count as lost.
const patience = 30 * time.Second

// A run is one workload on one broker, on a destination of its own.
type run struct {
	workload
	broker      *broker
	destination string
	ledger      *ledger

	confirmed atomic.Int64
	latencies []time.Duration // one consumer writes them
}

type result struct {
	perSecond      float64
	median, tail99 time.Duration
}

var runs atomic.Int64

func newRun(b *broker, w workload) *run {
	return &run{workload: w, broker: b, destination: fmt.Sprint("run", runs.Add(1)), ledger: newLedger(w)}
}

// both sends for a while, and receives it all.
func (r *run) both(ctx context.Context, duration time.Duration) (result, error) {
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
	links := make([]link, consumers+producers)
	for i := range links {
		l, err := r.broker.open(r.workload, r.destination, i < consumers)
		if err != nil {
			return result{}, err
		}
		links[i] = l
		context.AfterFunc(ctx, func() { l.Close() })
	}
	if producers > 0 {
		began = time.Now()
	}
	var over atomic.Bool
	var sending atomic.Int64
	defer time.AfterFunc(duration, func() { over.Store(true) }).Stop()
	sending.Store(int64(producers))
	for i, l := range links {
		work.Go(func() {
			if i < consumers {
				fail(r.consume(l, i))
			} else if err := r.produce(ctx, l, i-consumers, each, &over); err != nil {
				fail(err)
			} else {
				sending.Add(-1)
			}
		})
	}
	err := r.await(ctx, func() bool { return sending.Load() == 0 && (consumers == 0 || r.ledger.outstanding() == 0) })
	if err != nil {
		return result{}, err
	}
	done := result{perSecond: float64(r.ledger.sent.Load()) / time.Since(began).Seconds()}
	fail(nil)
	work.Wait()
	if slices.Sort(r.latencies); len(r.latencies) > 0 {
		done.median, done.tail99 = r.latencies[len(r.latencies)/2], r.latencies[len(r.latencies)*99/100]
	}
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
		if now := r.confirmed.Load() + r.ledger.received.Load(); now > progress {
			progress, since = now, time.Now()
		} else if time.Since(since) > patience {
			return fmt.Errorf("nothing has arrived for %v, with %d messages outstanding", patience, r.ledger.outstanding())
		}
		r.ledger.starved.Store(true) // several producers may be waiting for the one token
		r.ledger.feed(r.ahead)
	}
	return nil
}

func (r *run) produce(ctx context.Context, l link, producer int, messages int64, over *atomic.Bool) error {
	body, unconfirmed := slices.Clone(filler), 0
	confirm := func(leave int) error {
		for ; unconfirmed > leave; unconfirmed-- {
			if err := l.confirm(); err != nil {
				return err
			}
			r.confirmed.Add(1)
		}
		return nil
	}
	for n := int64(0); n < messages && !over.Load(); n++ {
		if err := r.awaitRoom(ctx, l); err != nil {
			return err
		}
		var at time.Duration
		if r.measuresLatency() {
			at = time.Since(epoch)
		}
		r.ledger.sent.Add(1)
		stamp(body, producer, n, at)
		if l.send(body); r.window > 0 {
			unconfirmed++
			if err := confirm(r.window - 1); err != nil {
				return err
			}
		}
	}
	if err := confirm(0); err != nil {
		return err
	}
	return l.Flush()
}

func (r *run) awaitRoom(ctx context.Context, l link) error {
	for r.ledger.outstanding() >= r.ahead {
		r.ledger.starved.Store(true)
		if err := l.Flush(); err != nil || r.ledger.outstanding() < r.ahead {
			return err
		}
		select {
		case <-r.ledger.room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *run) consume(l link, consumer int) error {
	for {
		body, err := l.receive()
		if err != nil {
			return err
		}
		sentAt, err := r.ledger.record(consumer, body)
		if err != nil {
			return err
		}
		if r.measuresLatency() {
			r.latencies = append(r.latencies, time.Since(epoch)-sentAt)
		}
		r.ledger.feed(r.ahead)
	}
}
