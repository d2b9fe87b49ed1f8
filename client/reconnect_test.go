package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestCutConnectionsAndRefusalsLoseAndDoubleNothing(t *testing.T) {
	srv, direct := start(t, "")
	p := startProxy(t, srv.Addr())
	p.cutAfterBytes.Store(60_000)
	c := dial(t, p.addr(), &client.Options{Window: 64})
	var refused []*client.Pending
	for i, body := range numbers(1200) {
		c.putAsync("q", client.Message{Body: body})
		if i%97 == 0 {
			refused = append(refused, c.putAsync("a..b", client.Message{}))
		}
	}
	if c.Flush(c.ctx) == nil {
		t.Error("Flush reported no refusal")
	}
	for _, pending := range refused {
		if _, err := pending.Wait(c.ctx); !errors.Is(err, protocol.BadDestination) && !errors.Is(err, client.ErrUnknownOutcome) {
			t.Errorf("a bad send ended with %v", err)
		}
	}
	wantBodies(t, direct.bodies("q"), numbers(1200)...)
	if p.accepted.Load() < 4 {
		t.Errorf("only %d connections were cut", p.accepted.Load()-1)
	}
}

func TestTransactionsMoveEachMessageOnceThroughCutConnections(t *testing.T) {
	srv, direct := start(t, `<config><queues><queue name="in" max-failures="1000" retry-delay="1ms" retry-backoff="1"/></queues></config>`)
	for _, body := range numbers(100) {
		direct.putAsync("in", client.Message{Body: body, Group: "in order"})
	}
	p := startProxy(t, srv.Addr())
	p.cutAfterBytes.Store(12_000)
	c := dial(t, p.addr(), nil)
	var committed atomic.Int64
	c.consume(c.subscribe("in", nil), func(ctx context.Context, d *client.Delivery) error {
		tx := c.Begin()
		_ = tx.Ack(d)
		_ = tx.Put("out", client.Message{Body: d.Body})
		err := tx.Commit(ctx)
		if err == nil {
			committed.Add(1)
		}
		return err
	})
	testwait.Until(t, "100 commits", func() bool { return committed.Load() == 100 })
	wantBodies(t, direct.bodies("out"), numbers(100)...)
	wantBodies(t, direct.bodies("in"))
}

func TestRestartsUnderLoadLoseAndDoubleNothing(t *testing.T) {
	srv, c := start(t, "")
	var mu sync.Mutex
	ids := map[string]map[string]bool{} // by body; a redelivery has the same id
	c.consume(c.subscribe("q", nil), func(_ context.Context, d *client.Delivery) error {
		mu.Lock()
		defer mu.Unlock()
		if ids[d.Body] == nil {
			ids[d.Body] = map[string]bool{}
		}
		ids[d.Body][d.ID] = true
		return nil
	})
	for i, body := range numbers(2000) {
		c.putAsync("q", client.Message{Body: body})
		if i%600 == 599 {
			srv.Restart()
		}
	}
	check(t, c.Flush(c.ctx))
	testwait.Until(t, "an empty queue", func() bool { return len(c.bodies("q")) == 0 })

	mu.Lock()
	defer mu.Unlock()
	for _, body := range numbers(2000) {
		if len(ids[body]) != 1 {
			t.Fatalf("%s was stored %d times", body, len(ids[body]))
		}
	}
}

func TestSendingGoesOnAfterARestartForgetsNonPersistentNumbers(t *testing.T) {
	srv, c := start(t, "")
	c.put("q", "a")
	_, err := c.Put(c.ctx, "other", client.Message{DeliveryMode: protocol.NonPersistent})
	check(t, err)
	srv.Restart()
	c.put("q", "b", "c")
	wantBodies(t, c.bodies("q"), "a", "b", "c")
}

func TestALostConnectionStalesAQueuesDeliveriesAndKeepsATopics(t *testing.T) {
	srv, c := start(t, "")
	queue, topic := c.subscribe("q", nil), c.subscribe("topic://t", nil)
	c.put("q, topic://t", "a", "b")
	held := c.next(queue)
	testwait.Until(t, "the deliveries", func() bool { return c.stats("q").InFlight == 2 })
	srv.Restart()
	c.put("topic://t", "c")

	wantError(t, held.Ack(c.ctx), protocol.StaleAck)
	for s, bodies := range map[*client.Subscription]string{queue: "ab", topic: "abc"} {
		for _, want := range bodies {
			d := c.next(s)
			wantBodies(t, []string{d.Body}, string(want))
			check(t, d.Ack(c.ctx))
		}
	}
}

func TestADurableNameThatIsStillTakenIsTriedAgain(t *testing.T) {
	srv, other := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)
	options := &client.SubscribeOptions{Name: "audit", Durable: true}
	s := c.subscribe("topic://t", options)

	p.down.Store(true)
	p.cut()
	var competitor *client.Subscription
	testwait.Until(t, "the name to be free", func() bool {
		competitor, _ = other.Subscribe(other.ctx, "topic://t", options)
		return competitor != nil
	})
	p.down.Store(false)
	c.put("topic://t", "a")
	check(t, competitor.Close())
	wantBodies(t, []string{c.next(s).Body}, "a")
}

func TestAPurgeIsNotRepeatedAfterItsReplyIsLost(t *testing.T) {
	srv, direct := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)
	c.put("q", "old")
	p.dropReplies.Store(true)
	result := make(chan error)
	go func() {
		_, err := c.Purge(c.ctx, "q")
		result <- err
	}()
	testwait.Until(t, "the purge", func() bool { return direct.stats("q").Ready == 0 })
	direct.put("q", "new")
	p.cut()
	wantError(t, <-result, client.ErrUnknownOutcome)
	wantBodies(t, c.bodies("q"), "new")
}

func TestDialPassesDeadServersAndFollowsTheLeader(t *testing.T) {
	srv, direct := start(t, "")
	var asked atomic.Int64
	electing := startScripted(t, func(*protocol.Request) *protocol.Reply {
		if asked.Add(1) < 3 {
			return refuse(protocol.NotLeader, "")
		}
		return refuse(protocol.NotLeader, srv.Addr())
	})
	dial(t, deadAddress(t)+","+electing, nil).put("q", "a")
	wantBodies(t, direct.bodies("q"), "a")
}

func TestAServerThatCannotAnswerIsLeftForTheNext(t *testing.T) {
	srv, direct := start(t, "")
	for _, code := range []protocol.Code{protocol.NotLeader, protocol.StoreFailed, protocol.ShuttingDown} {
		failing := startScripted(t, func(r *protocol.Request) *protocol.Reply {
			if r.Command == protocol.Connect {
				return accept()
			}
			return refuse(code, "")
		})
		dial(t, failing+","+srv.Addr(), nil).put("q", "a", "b")
		wantBodies(t, direct.bodies("q"), "a", "b")

		count, err := dial(t, failing+","+srv.Addr(), nil).Purge(direct.ctx, "q")
		if code == protocol.StoreFailed {
			wantError(t, err, client.ErrUnknownOutcome)
			count, err = direct.Purge(direct.ctx, "q")
		}
		if err != nil || count != 2 {
			t.Errorf("%s: purged %d, %v", code, count, err)
		}
	}
}

func TestASilentServerIsLeftForTheNext(t *testing.T) {
	srv, direct := start(t, "")
	frozen := startScripted(t, func(r *protocol.Request) *protocol.Reply {
		if r.Command == protocol.Connect {
			return accept()
		}
		return nil
	})
	dial(t, frozen+","+srv.Addr(), &client.Options{Heartbeat: 100 * time.Millisecond}).put("q", "a")
	wantBodies(t, direct.bodies("q"), "a")
}

func TestHeartbeatsGoOnWhileAHandlerIsBusy(t *testing.T) {
	srv, direct := start(t, "")
	direct.put("q", numbers(50)...)
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), &client.Options{Heartbeat: 200 * time.Millisecond})
	busy := make(chan int64, 1)
	c.consume(c.subscribe("q", nil), func(ctx context.Context, _ *client.Delivery) error {
		busy <- p.forwardedBytes.Load()
		<-ctx.Done()
		return nil
	})
	before := <-busy
	const ping = len("14\n<ping></ping>\n")
	testwait.Until(t, "three pings", func() bool { return p.forwardedBytes.Load() >= before+3*int64(ping) })
}

func TestGivingUpEndsEveryCall(t *testing.T) {
	srv, _ := start(t, "")
	p := startProxy(t, srv.Addr())
	var c testClient
	testwait.Until(t, "a connection within the limit", func() bool {
		c = testClient{t: t, ctx: testContext(t)}
		c.Client, _ = client.Dial(c.ctx, p.addr(), &client.Options{GiveUpAfter: 100 * time.Millisecond})
		return c.Client != nil
	})
	defer c.Close()
	s := c.subscribe("q", nil)
	p.dropReplies.Store(true)
	pending := c.putAsync("other", client.Message{})
	p.down.Store(true)
	p.cut()

	wantError(t, s.Consume(c.ctx, nil), client.ErrUnreachable)
	_, err := pending.Wait(c.ctx)
	wantError(t, err, client.ErrUnreachable)
	wantError(t, c.Ping(c.ctx), client.ErrUnreachable)
}

func TestDialNamesWhatIsWrongWithEachServer(t *testing.T) {
	t.Parallel()
	dead := deadAddress(t)
	web := listen(t, func(socket net.Conn) {
		_, _ = io.WriteString(socket, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, socket)
	}).Addr().String()

	_, err := client.Dial(testContext(t), dead+","+web, nil)
	wantError(t, err, client.ErrUnreachable)
	if text := err.Error(); !strings.Contains(text, dead+": ") || !strings.Contains(text, web+`: it does not speak WOMP on this port: it sent "HTTP/1.1 400 Bad Request"`) {
		t.Errorf("got %q", text)
	}
}
