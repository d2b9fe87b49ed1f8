package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wompmq/womp/client"
)

const (
	// benchPatience is how long nothing may arrive before the rest count as lost.
	benchPatience = 15 * time.Second
	// benchLeadBytes bounds how far producers run ahead of consumers, well below
	// the backlog at which a topic's subscriber is cut off.
	benchLeadBytes = 8 << 20
	benchTimeEvery = 32
)

// load is one run of a benchPlan.
type load struct {
	plan    benchPlan
	ledgers []*ledger
	began   time.Time

	issued  atomic.Int64 // message numbers
	sent    atomic.Int64
	over    atomic.Bool   // no more are to be sent
	awaited atomic.Int64  // the arrivals that someone waits for, or 0
	arrival chan struct{} // a ledger has that many
	pacing  sync.Mutex    // one waits at a time
}

// runLoad runs a plan. When ctx ends it stops sending, and still checks and
// cleans up. It returns a result if there is one, even with an error.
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

	l := &load{plan: plan, arrival: make(chan struct{}, 1)}
	body := plan.message.Body
	if plan.Rule != "" {
		if body, err = l.tryRule(work, conns[0], queue); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, func() { l.over.Store(true) })()
	return l.run(work, conns[:plan.Producers], conns[plan.Producers:], body)
}

// tryRule returns the rule's output for the plan's body, or why there is none.
func (l *load) tryRule(ctx context.Context, conn *client.Client, queue string) (string, error) {
	if _, err := conn.Put(ctx, queue, l.plan.message); err != nil {
		return "", err
	}
	d, err := conn.Get(ctx, queue, &client.GetOptions{Rule: l.plan.rule, Wait: benchPatience})
	if err != nil {
		return "", err
	}
	return d.Body, d.Ack(ctx)
}

func (l *load) run(ctx context.Context, producers, consumers []*client.Client, body string) (*benchResult, error) {
	subscriptions := make([]*client.Subscription, len(consumers))
	for i, conn := range consumers {
		var err error
		subscriptions[i], err = conn.Subscribe(ctx, l.plan.destination, &client.SubscribeOptions{Prefetch: l.plan.Prefetch, Rule: l.plan.rule})
		if err != nil {
			return nil, err
		}
		if i == 0 || l.plan.Topic {
			l.ledgers = append(l.ledgers, &ledger{body: body})
		}
	}

	l.began = time.Now()
	if l.plan.count == 0 {
		defer time.AfterFunc(l.plan.duration, func() { l.over.Store(true) }).Stop()
	}
	receiving, stopReceiving := context.WithCancel(ctx)
	defer stopReceiving()
	receivers, receiving := errgroup.WithContext(receiving)
	for i, subscription := range subscriptions {
		receivers.Go(func() error { return subscription.Consume(receiving, l.receiver(l.ledgers[i%len(l.ledgers)])) })
	}
	senders, sending := errgroup.WithContext(receiving)
	for _, conn := range producers {
		senders.Go(func() error { return l.produce(sending, conn) })
	}
	sendErr := senders.Wait()
	if sendErr == nil {
		l.awaitArrivals(receiving, l.sent.Load())
	}
	stopReceiving()
	if err := receivers.Wait(); err != nil {
		return nil, err
	}
	if sendErr != nil {
		return nil, sendErr
	}

	result := &benchResult{benchPlan: l.plan, Seconds: time.Since(l.began).Seconds(), Sent: l.sent.Load()}
	result.Rate = float64(result.Sent) / result.Seconds
	audit(result, l.ledgers)
	return result, l.auditQueue(ctx, producers[0], result)
}

// auditQueue checks what is left in the queue: all that was sent if nobody
// consumed, and otherwise nothing.
func (l *load) auditQueue(ctx context.Context, conn *client.Client, result *benchResult) error {
	if l.plan.Topic {
		return nil
	}
	stats, err := conn.Stats(ctx, l.plan.destination)
	if err != nil {
		return err
	}
	var left int64
	for _, queue := range stats {
		left += queue.Ready + queue.InFlight + queue.Delayed
	}
	if l.plan.Consumers == 0 {
		result.Lost, result.Doubled = max(result.Sent-left, 0), max(left-result.Sent, 0)
	} else {
		result.Doubled += max(left-result.Lost, 0)
	}
	return nil
}

func (l *load) produce(ctx context.Context, conn *client.Client) error {
	lead := max(int64(benchLeadBytes/(l.plan.Size+256)), 2)
	if l.plan.Latency {
		lead = 1
	}
	m := l.plan.message
	var allowed int64 // the numbers below this need no look at the ledgers
	recent := make([]*client.Pending, l.plan.Window)
	for count := 0; !l.over.Load(); count++ {
		number := l.issued.Add(1) - 1
		if l.plan.count > 0 && number >= int64(l.plan.count) {
			break
		}
		if number >= allowed && len(l.ledgers) > 0 {
			// Waiting for half of the lead lets the sends go in batches, as a busy producer's do.
			arrived, ok := l.awaitArrivals(ctx, number-lead/2)
			if !ok {
				l.over.Store(true)
			}
			allowed = arrived + lead
		}

		slot := &recent[count%len(recent)]
		var sentAt time.Duration
		if l.plan.Latency || count%benchTimeEvery == 0 {
			// Waiting for the window here keeps that wait out of the latency, and finds a refusal early.
			if *slot != nil {
				if _, err := (*slot).Wait(ctx); err != nil {
					return err
				}
			}
			sentAt = time.Since(l.began)
		}
		m.CorrelationID = stamp(number, sentAt)
		send, err := conn.PutAsync(ctx, l.plan.destination, m)
		if err != nil {
			return err
		}
		l.sent.Add(1)
		*slot = send
	}
	return conn.Flush(ctx)
}

func (l *load) receiver(ledger *ledger) client.Handler {
	return func(_ context.Context, d *client.Delivery) error {
		ledger.record(&d.Message, l.issued.Load(), l.began)
		if wanted := l.awaited.Load(); wanted > 0 && ledger.arrived() >= wanted {
			select {
			case l.arrival <- struct{}{}:
			default:
			}
		}
		return nil
	}
}

// awaitArrivals waits until every ledger has that many messages. It returns the
// least that one has, and false if they stopped coming.
func (l *load) awaitArrivals(ctx context.Context, wanted int64) (arrived int64, ok bool) {
	l.pacing.Lock()
	defer l.pacing.Unlock()
	l.awaited.Store(wanted)
	defer l.awaited.Store(0)
	for stalledAt := int64(-1); ; {
		arrived = math.MaxInt64 / 2
		for _, ledger := range l.ledgers {
			arrived = min(arrived, ledger.arrived())
		}
		if arrived >= wanted || arrived == stalledAt {
			return arrived, arrived >= wanted
		}
		select {
		case <-l.arrival:
			stalledAt = -1
		case <-time.After(benchPatience):
			stalledAt = arrived
		case <-ctx.Done():
			return arrived, false
		}
	}
}
