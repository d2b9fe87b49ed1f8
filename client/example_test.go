package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
)

func must[T any](value T, err error) T {
	mustSucceed(err)
	return value
}

func mustSucceed(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// exampleServer runs a broker for one example. A test uses package servertest instead.
func exampleServer() (address string, stop func()) {
	cfg := config.Default()
	cfg.Listen, cfg.HTTP, cfg.STOMP = "127.0.0.1:0", "off", "off"
	cfg.Data, cfg.Rules = must(os.MkdirTemp("", "womp")), "../testdata/rules"
	d := must(daemon.Start(server.Options{Config: cfg, Logger: slog.New(slog.DiscardHandler)}))
	return d.Addr("womp"), func() { mustSucceed(errors.Join(d.Close(), os.RemoveAll(cfg.Data))) }
}

func Example() {
	address, stop := exampleServer()
	defer stop()
	ctx := context.Background()
	c := must(client.Dial(ctx, address, nil))
	defer c.Close()

	must(c.Put(ctx, "orders", client.Message{
		Body:    "<orders><order><itemNumber>9</itemNumber></order><order><itemNumber>4</itemNumber></order></orders>",
		Headers: []client.Header{{Name: "region", Value: "NL"}},
	}))

	d := must(c.Get(ctx, "orders", &client.GetOptions{
		Wait:   10 * time.Second,
		Filter: client.Filter{Selector: "region = 'NL'"},
		Rule:   client.Rule{Name: "sortinvoice"},
	}))
	fmt.Println(d.Body)
	mustSucceed(d.Ack(ctx))
	// Output: <orders><order><itemNumber>4</itemNumber></order><order><itemNumber>9</itemNumber></order></orders>
}

func ExampleClient_PutAsync() {
	address, stop := exampleServer()
	defer stop()
	ctx := context.Background()
	c := must(client.Dial(ctx, address, nil))
	defer c.Close()

	must(c.PutAsync(ctx, "orders", client.Message{Body: "pears"}))
	must(c.PutAsync(ctx, "no..name", client.Message{Body: "figs"}))
	must(c.PutAsync(ctx, "orders", client.Message{Body: "limes"}))
	fmt.Println(errors.Is(c.Flush(ctx), protocol.BadDestination))

	for m, err := range c.Browse(ctx, "orders", nil) {
		fmt.Println(must(m, err).Body)
	}
	// Output:
	// true
	// pears
	// limes
}

func ExampleSubscription_Consume() {
	address, stop := exampleServer()
	defer stop()
	ctx, done := context.WithCancel(context.Background())
	defer done()
	c := must(client.Dial(ctx, address, nil))
	defer c.Close()
	must(c.Put(ctx, "orders", client.Message{Body: "pears"}))

	s := must(c.Subscribe(ctx, "orders", &client.SubscribeOptions{Concurrency: 8}))
	mustSucceed(s.Consume(ctx, func(_ context.Context, d *client.Delivery) error {
		fmt.Println(d.Body, "try", d.DeliveryCount)
		if d.DeliveryCount == 1 {
			return errors.New("the warehouse is busy")
		}
		done()
		return nil
	}))
	// Output:
	// pears try 1
	// pears try 2
}

func ExampleClient_Request() {
	address, stop := exampleServer()
	defer stop()
	ctx := context.Background()
	c := must(client.Dial(ctx, address, nil))
	defer c.Close()

	s := must(c.Subscribe(ctx, "pricing", nil))
	go func() {
		_ = s.Consume(ctx, func(ctx context.Context, d *client.Delivery) error {
			return d.Reply(ctx, client.Message{Body: d.Body + " cost 18.50"})
		})
	}()

	fmt.Println(must(c.Request(ctx, "pricing", client.Message{Body: "pears", TimeToLive: time.Minute})).Body)
	// Output: pears cost 18.50
}

func ExampleClient_Begin() {
	address, stop := exampleServer()
	defer stop()
	ctx := context.Background()
	c := must(client.Dial(ctx, address, nil))
	defer c.Close()
	must(c.Put(ctx, "orders", client.Message{Body: "pears"}))

	d := must(c.Get(ctx, "orders", nil))
	tx := c.Begin()
	mustSucceed(tx.Ack(d))
	mustSucceed(tx.Put("invoices", client.Message{Body: "an invoice for " + d.Body}))
	mustSucceed(tx.Commit(ctx))

	for _, queue := range must(c.Stats(ctx, "")) {
		fmt.Println(queue.Name, queue.Ready)
	}
	// Output:
	// queue://invoices 1
	// queue://orders 0
}
