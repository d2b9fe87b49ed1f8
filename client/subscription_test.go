package client_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// consume runs a handler until the function that it returns is called.
func (c testClient) consume(s *client.Subscription, handler client.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	result := make(chan error, 1)
	go func() { result <- s.Consume(ctx, handler) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			c.t.Errorf("Consume: %v", err)
		}
	})
	c.t.Cleanup(stop)
	return stop
}

func TestConsumeAcknowledgesSuccessAndNacksFailure(t *testing.T) {
	_, c := start(t, `<config><queues><queue name="q" max-failures="1"/></queues></config>`)
	c.put("q", "good", "error", "panic", "own")
	c.consume(c.subscribe("q", nil), func(ctx context.Context, d *client.Delivery) error {
		switch d.Body {
		case "error":
			return errors.New("no such customer")
		case "panic":
			panic("out of range")
		case "own":
			return d.DeadLetter(ctx, "by the handler")
		}
		return nil
	})
	for _, want := range []string{"no such customer", "panic: out of range", "by the handler"} {
		if d := c.get("DLQ.q"); !strings.Contains(d.DeadReason, want) {
			t.Errorf("%s died of %q; want %q", d.Body, d.DeadReason, want)
		}
	}
	wantBodies(t, c.bodies("q"))
}

func TestConsumeRunsAndPrefetchesByItsConcurrency(t *testing.T) {
	_, c := start(t, "")
	c.put("q", numbers(100)...)
	var running atomic.Int64
	stop := c.consume(c.subscribe("q", &client.SubscribeOptions{Concurrency: 3}), func(ctx context.Context, _ *client.Delivery) error {
		running.Add(1)
		<-ctx.Done()
		return ctx.Err()
	})
	testwait.Until(t, "3 handlers and 48 deliveries", func() bool { return running.Load() == 3 && c.stats("q").InFlight == 48 })
	stop()

	for i, want := range numbers(5) {
		if d := c.get("q"); d.Body != want || (d.DeliveryCount == 2) != (i < 3) {
			t.Errorf("message %d came back as %q, delivery %d", i, d.Body, d.DeliveryCount)
		}
	}
	if running.Load() != 3 {
		t.Errorf("%d handlers ran", running.Load())
	}
}

func TestOneStaleAcknowledgementDoesNotUndoThoseSentWithIt(t *testing.T) {
	_, c := start(t, "")
	c.putAsync("q", client.Message{Body: "deleted", Key: "k"})
	c.put("q", numbers(200)...)
	s := c.subscribe("q", &client.SubscribeOptions{Prefetch: 300})
	testwait.Until(t, "the deliveries", func() bool { return c.stats("q").InFlight == 201 })
	_, err := c.Delete(c.ctx, "q", client.Filter{Key: "k"})
	check(t, err)

	c.consume(s, func(context.Context, *client.Delivery) error { return nil })
	testwait.Until(t, "every acknowledgement", func() bool { return len(c.bodies("q")) == 0 })
}

func TestASubscriberThatFellBehindSubscribesAgain(t *testing.T) {
	srv, publisher := start(t, `<config><limits max-backlog="10"/></config>`)
	p := startProxy(t, srv.Addr())
	s := dial(t, p.addr(), nil).subscribe("topic://t", &client.SubscribeOptions{Prefetch: 1})
	publisher.put("topic://t", "held")
	held := publisher.next(s)
	publisher.put("topic://t", "missed")
	testwait.Until(t, "the subscription on a second connection", func() bool {
		return p.accepted.Load() == 2 && publisher.stats("topic://t").Consumers == 1
	})
	check(t, held.Ack(publisher.ctx))
	publisher.put("topic://t", "later")
	wantBodies(t, []string{held.Body, publisher.next(s).Body}, "held", "later")
}

func TestClosingCountsNoFailureForWhatWasOnlyPrefetched(t *testing.T) {
	srv, other := start(t, `<config><queues><queue name="q" max-failures="1"/></queues></config>`)
	other.put("q", "a", "b", "c")
	c := dial(t, srv.Addr(), nil)
	s := c.subscribe("q", nil)
	check(t, c.next(s).Ack(c.ctx))
	check(t, c.Close())
	_, err := s.Next(c.ctx)
	wantError(t, err, client.ErrClosed)

	if d := other.get("q"); d.Body != "b" || d.DeliveryCount != 1 {
		t.Errorf("got %+v", d.Message)
	}
}

func TestStopHoldsDeliveriesUntilStartEvenOverARestart(t *testing.T) {
	srv, c := start(t, "")
	s := c.subscribe("q", nil)
	check(t, s.Stop(c.ctx))
	c.put("q", "a")
	if stats := c.stats("q"); stats.Ready != 1 {
		t.Errorf("got %+v", stats)
	}
	srv.Restart()
	check(t, c.Ping(c.ctx))
	brief, cancel := context.WithTimeout(c.ctx, 20*time.Millisecond)
	defer cancel()
	_, err := s.Next(brief)
	wantError(t, err, context.DeadlineExceeded)

	check(t, s.Start(c.ctx))
	wantBodies(t, []string{c.next(s).Body}, "a")
}

func TestADurableSubscriptionCollectsUntilItIsRemoved(t *testing.T) {
	_, c := start(t, "")
	options := &client.SubscribeOptions{Name: "audit", Durable: true, Selector: "JMSPriority = 4"}
	check(t, c.subscribe("topic://t", options).Close())
	c.putAsync("topic://t", client.Message{Body: "not selected", Priority: new(9)})
	c.put("topic://t", "kept")

	s := c.subscribe("topic://t", options)
	wantBodies(t, []string{c.next(s).Body}, "kept")
	_, err := c.Subscribe(c.ctx, "topic://t", options)
	wantError(t, err, protocol.InUse)
	check(t, s.Close())
	wantBodies(t, c.bodies("subscription://audit"), "kept")

	check(t, c.RemoveSubscription(c.ctx, "audit"))
	c.put("topic://t", "unheard")
	s = c.subscribe("topic://t", options)
	c.put("topic://t", "new")
	wantBodies(t, []string{c.next(s).Body}, "new")
}

func TestASharedSubscriptionSplitsItsMessages(t *testing.T) {
	_, c := start(t, "")
	options := &client.SubscribeOptions{Name: "pool", Shared: true, Prefetch: 1}
	one, two := c.subscribe("topic://t", options), c.subscribe("topic://t", options)
	c.put("topic://t", "a", "b")
	if got := c.next(one).Body + c.next(two).Body; got != "ab" && got != "ba" {
		t.Errorf("got %q", got)
	}
}

func TestARefusedSubscriptionIsAnError(t *testing.T) {
	_, c := start(t, "")
	_, err := c.Subscribe(c.ctx, "q", &client.SubscribeOptions{Selector: "n >"})
	wantError(t, err, protocol.BadSelector)
}

func TestRequestsFindTheirOwnAnswers(t *testing.T) {
	srv, c := start(t, "")
	responder := dial(t, srv.Addr(), nil)
	responder.consume(responder.subscribe("echo", &client.SubscribeOptions{Concurrency: 4}), func(ctx context.Context, d *client.Delivery) error {
		return d.Reply(ctx, client.Message{Body: "re " + d.Body})
	})
	var requesters sync.WaitGroup
	for _, body := range numbers(30) {
		requesters.Go(func() {
			if answer, err := c.Request(c.ctx, "echo", client.Message{Body: body}); err != nil || answer.Body != "re "+body {
				t.Errorf("%s was answered with %v, %v", body, answer, err)
			}
		})
	}
	requesters.Wait()
}

func TestARequestFailsWithItsConnectionAndItsAnswerIsDropped(t *testing.T) {
	srv, responder := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)
	result := make(chan error)
	go func() {
		_, err := c.Request(c.ctx, "echo", client.Message{})
		result <- err
	}()
	d := responder.get("echo")
	p.cut()
	wantError(t, <-result, client.ErrUnknownOutcome)

	testwait.Until(t, "the reply queue to go", func() bool {
		_, err := responder.Put(responder.ctx, d.ReplyTo, client.Message{})
		return errors.Is(err, protocol.NotFound)
	})
	check(t, d.Reply(responder.ctx, client.Message{}))
}
