package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wompmq/womp/client"
)

const (
	// benchStallTimeout is how long nothing may arrive before the missing messages
	// count as lost.
	benchStallTimeout = 15 * time.Second
	// benchMaxAheadBytes bounds how far producers run ahead of consumers, well below
	// the backlog at which a topic's subscriber is cut off.
	benchMaxAheadBytes         = 8 << 20
	benchLatencySampleInterval = 32
)

// benchRun is one run of a benchPlan.
type benchRun struct {
	plan     benchPlan
	verifier *benchVerifier
	began    time.Time

	issued      atomic.Int64 // how many message numbers were given out
	sent        atomic.Int64
	stopSending atomic.Bool   // no more messages are to be sent
	awaited     atomic.Int64  // the arrivals that someone waits for, or 0
	arrival     chan struct{} // signals that a subscription has the awaited number of messages
	pacing      sync.Mutex    // lets one goroutine at a time wait for arrivals
}

// runLoad runs a plan. When ctx ends, runLoad stops sending, but still checks the
// arrivals and cleans up. It returns a result if there is one, even with an error.
func runLoad(ctx context.Context, plan benchPlan, dial func() (*client.Client, error)) (result *benchResult, err error) {
	conns := make([]*client.Client, plan.Producers+plan.Consumers)
	for i := range conns {
		if conns[i], err = dial(); err != nil {
			return nil, err
		}
		defer conns[i].Close()
	}
	work := context.WithoutCancel(ctx)
	queue := "queue://" + plan.destination[strings.Index(plan.destination, "//")+2:]
	if !plan.Topic || plan.Rule != "" {
		defer func() {
			for _, conn := range conns {
				_ = conn.Flush(work) // a send still under way would make the queue again; produce has reported any failure
			}
			if _, removeErr := conns[0].Remove(work, queue); removeErr != nil && err == nil {
				err = fmt.Errorf("%s is left behind: %w", queue, removeErr)
			}
		}()
	}

	r := &benchRun{plan: plan, arrival: make(chan struct{}, 1)}
	body := plan.message.Body
	if plan.Rule != "" {
		if body, err = r.tryRule(work, conns[0], queue); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, func() { r.stopSending.Store(true) })()
	return r.run(work, conns[:plan.Producers], conns[plan.Producers:], body)
}

// tryRule returns the rule's output for the plan's body, or why there is none.
func (r *benchRun) tryRule(ctx context.Context, conn *client.Client, queue string) (string, error) {
	if _, err := conn.Put(ctx, queue, r.plan.message); err != nil {
		return "", err
	}
	d, err := conn.Get(ctx, queue, &client.GetOptions{Rule: r.plan.rule, Wait: benchStallTimeout})
	if err != nil {
		return "", err
	}
	return d.Body, d.Ack(ctx)
}

func (r *benchRun) run(ctx context.Context, producers, consumers []*client.Client, body string) (*benchResult, error) {
	subscriptions := make([]*client.Subscription, len(consumers))
	for i, conn := range consumers {
		var err error
		subscriptions[i], err = conn.Subscribe(ctx, r.plan.destination, &client.SubscribeOptions{Prefetch: r.plan.Prefetch, Rule: r.plan.rule})
		if err != nil {
			return nil, err
		}
	}
	r.verifier = newBenchVerifier(r.plan, body)

	r.began = time.Now()
	if r.plan.count == 0 {
		defer time.AfterFunc(r.plan.duration, func() { r.stopSending.Store(true) }).Stop()
	}
	receiving, stopReceiving := context.WithCancel(ctx)
	defer stopReceiving()
	receivers, receiving := errgroup.WithContext(receiving)
	for i, subscription := range subscriptions {
		receivers.Go(func() error { return subscription.Consume(receiving, r.handlerFor(i)) })
	}
	senders, sending := errgroup.WithContext(receiving)
	for _, conn := range producers {
		senders.Go(func() error { return r.produce(sending, conn) })
	}
	sendErr := senders.Wait()
	if sendErr == nil {
		r.awaitArrivals(receiving, r.sent.Load())
	}
	stopReceiving()
	if err := receivers.Wait(); err != nil {
		return nil, err
	}
	if sendErr != nil {
		return nil, sendErr
	}

	result := &benchResult{benchPlan: r.plan, Seconds: time.Since(r.began).Seconds(), Sent: r.sent.Load()}
	result.Rate = float64(result.Sent) / result.Seconds
	r.verifier.report(result)
	return result, r.verifyQueue(ctx, producers[0], result)
}

// verifyQueue checks what is left in the queue: all that was sent if nobody
// consumed, and otherwise nothing.
func (r *benchRun) verifyQueue(ctx context.Context, conn *client.Client, result *benchResult) error {
	if r.plan.Topic {
		return nil
	}
	stats, err := conn.Stats(ctx, r.plan.destination)
	if err != nil {
		return err
	}
	var left int64
	for _, queue := range stats {
		left += queue.Ready + queue.InFlight + queue.Delayed
	}
	if r.plan.Consumers == 0 {
		result.Lost, result.Doubled = max(result.Sent-left, 0), max(left-result.Sent, 0)
	} else {
		result.Doubled += max(left-result.Lost, 0)
	}
	return nil
}

func (r *benchRun) produce(ctx context.Context, conn *client.Client) error {
	maxAhead := max(int64(benchMaxAheadBytes/(r.plan.Size+256)), 2)
	if r.plan.Latency {
		maxAhead = 1
	}
	m := r.plan.message
	var allowed int64 // numbers below this can be sent without checking the arrivals
	recent := make([]*client.Pending, r.plan.Window)
	for count := 0; !r.stopSending.Load(); count++ {
		number := r.issued.Add(1) - 1
		if r.plan.count > 0 && number >= int64(r.plan.count) {
			break
		}
		if number >= allowed && r.plan.Consumers > 0 {
			// Waiting until half of maxAhead has arrived lets the sends go in batches,
			// as the sends of a busy producer do.
			arrived, ok := r.awaitArrivals(ctx, number-maxAhead/2)
			if !ok {
				r.stopSending.Store(true)
			}
			allowed = arrived + maxAhead
		}

		slot := &recent[count%len(recent)]
		var sentAt time.Duration
		if r.plan.Latency || count%benchLatencySampleInterval == 0 {
			// Waiting for the window here keeps that wait out of the latency, and finds a refusal early.
			if *slot != nil {
				if _, err := (*slot).Wait(ctx); err != nil {
					return err
				}
			}
			sentAt = time.Since(r.began)
		}
		m.CorrelationID = stamp(number, sentAt)
		send, err := conn.PutAsync(ctx, r.plan.destination, m)
		if err != nil {
			return err
		}
		r.sent.Add(1)
		*slot = send
	}
	return conn.Flush(ctx)
}

func (r *benchRun) handlerFor(consumer int) client.Handler {
	return func(_ context.Context, d *client.Delivery) error {
		r.verifier.record(consumer, &d.Message, r.issued.Load(), r.began)
		if wanted := r.awaited.Load(); wanted > 0 && r.verifier.arrivals.ReceivedBy(consumer) >= wanted {
			select {
			case r.arrival <- struct{}{}:
			default:
			}
		}
		return nil
	}
}

// awaitArrivals waits until every subscription has received the wanted number of
// messages. It returns the count of the slowest subscription, and false if messages
// stopped arriving.
func (r *benchRun) awaitArrivals(ctx context.Context, wanted int64) (arrived int64, ok bool) {
	r.pacing.Lock()
	defer r.pacing.Unlock()
	r.awaited.Store(wanted)
	defer r.awaited.Store(0)
	for stalledAt := int64(-1); ; {
		arrived = r.verifier.arrivals.Least()
		if arrived >= wanted || arrived == stalledAt {
			return arrived, arrived >= wanted
		}
		select {
		case <-r.arrival:
			stalledAt = -1
		case <-time.After(benchStallTimeout):
			stalledAt = arrived
		case <-ctx.Done():
			return arrived, false
		}
	}
}
