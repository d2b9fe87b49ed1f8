package client_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestGetPicksByKeyIDAndSelector(t *testing.T) {
	_, c := start(t, "")
	c.put("q", "passed over")
	c.putAsync("q", client.Message{Body: "key", Key: "k"})
	c.putAsync("q", client.Message{Body: "selector", Headers: []client.Header{{Name: "n", Value: "7"}}})
	receipt, err := c.Put(c.ctx, "q", client.Message{Body: "id"})
	check(t, err)

	for want, filter := range map[string]client.Filter{"key": {Key: "k"}, "selector": {Selector: "n\f> 5"}, "id": {ID: receipt.ID}} {
		d, err := c.Get(c.ctx, "q", &client.GetOptions{Filter: filter})
		check(t, err)
		wantBodies(t, []string{d.Body}, want)
		check(t, d.Ack(c.ctx))
		_, err = c.Get(c.ctx, "q", &client.GetOptions{Filter: filter, Wait: time.Millisecond})
		wantError(t, err, client.ErrEmpty)
	}
}

func TestGetAppliesARule(t *testing.T) {
	_, c := start(t, "")
	c.put("q", "<o><price>3</price><price>5</price><price>7</price></o>")
	_, err := c.Get(c.ctx, "q", &client.GetOptions{Rule: client.Rule{Name: "missing"}})
	wantError(t, err, protocol.UnknownRule)
	d, err := c.Get(c.ctx, "q", &client.GetOptions{Rule: client.Rule{Name: "total", Params: map[string]string{"min": "5"}}})
	check(t, err)
	wantBodies(t, []string{d.Body}, "12")
}

func TestAWaitingGetHoldsNothingUp(t *testing.T) {
	_, c := start(t, "")
	got := make(chan string)
	go func() {
		d, err := c.Get(c.ctx, "q", &client.GetOptions{Wait: testwait.Timeout})
		if err != nil {
			got <- err.Error()
			return
		}
		got <- d.Body
	}()
	c.put("other", "a", "b")
	check(t, c.get("other").Ack(c.ctx))
	c.put("q", "awaited")
	wantBodies(t, []string{<-got}, "awaited")
}

func TestACancelledGetLosesNothing(t *testing.T) {
	srv, other := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)
	ctx, cancel := context.WithCancel(c.ctx)
	result := make(chan error)
	go func() {
		_, err := c.Get(ctx, "q", &client.GetOptions{Wait: testwait.Timeout})
		result <- err
	}()
	testwait.Until(t, "the GET to make its queue", func() bool {
		all, err := other.Stats(other.ctx, "")
		return err == nil && len(all) == 1
	})
	cancel()
	wantError(t, <-result, context.Canceled)

	other.put("q", "a")
	if d := other.get("q"); d.Body != "a" || d.DeliveryCount != 1 {
		t.Errorf("got %+v", d.Message)
	}
}

func TestTheWaysToSettle(t *testing.T) {
	_, c := start(t, "")
	c.put("q", "a")
	check(t, c.get("q").Release(c.ctx))
	d := c.get("q")
	check(t, d.Touch(c.ctx))
	check(t, d.Nack(c.ctx, "first"))
	wantError(t, d.Ack(c.ctx), protocol.StaleAck)

	d = c.get("q")
	if d.DeliveryCount != 2 {
		t.Errorf("delivery count %d after a release and a failure", d.DeliveryCount)
	}
	check(t, d.DeadLetter(c.ctx, "bad \x00 \xff <byte> "+strings.Repeat("é", 100000)))
	d = c.get("DLQ.q")
	if !strings.Contains(d.DeadReason, "bad \uFFFD \uFFFD <byte>") || d.OriginalDestination != "queue://q" {
		t.Errorf("got %.100q from %s", d.DeadReason, d.OriginalDestination)
	}
	check(t, d.Retry(c.ctx, time.Hour, "later"))
	if stats := c.stats("DLQ.q"); stats.Delayed != 1 || stats.Ready != 0 {
		t.Errorf("got %+v", stats)
	}
}

func TestADeliveryThatTimedOutIsStale(t *testing.T) {
	_, c := start(t, "")
	c.put("q", "a")
	d, err := c.Get(c.ctx, "q", &client.GetOptions{AckTimeout: time.Millisecond})
	check(t, err)
	again := c.get("q")
	wantError(t, d.Ack(c.ctx), protocol.StaleAck)
	check(t, again.Ack(c.ctx))
}
