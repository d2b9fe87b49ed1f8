package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func subCommand() *cli.Command {
	return &cli.Command{
		Name:      "sub",
		Usage:     "print messages as they come, or run a command on each",
		UsageText: "womp sub DESTINATION [FLAGS]",
		Description: `Prints each body and a newline, and acknowledges it once that is written. With
--exec the body goes to the command's stdin and the headers to WOMP_ variables;
exit status 0 acknowledges, and any other has the message retried.

Examples:
  womp sub topic://prices --count 10
  womp sub 'orders.>' --json --wait 5s
  womp sub jobs --exec './work.sh' --concurrency 4
  womp sub pricing --exec 'tr a-z A-Z' --reply
  womp sub topic://prices --durable --name audit`,
		Flags: clientFlags(
			countFlag("count", 0, 1, "stop after `N` messages"),
			durationFlag("wait", 0, "stop once no message has come for `DURATION`"),
			selectorFlag(), ruleFlag(), paramFlag(),
			jsonFlag("print each message as a line of JSON"),
			textFlag("exec", "run the shell `COMMAND` on each message"),
			countFlag("concurrency", 1, 1, "run up to `N` commands at once"),
			&cli.BoolFlag{Name: "reply", Usage: "send the command's output to the message's reply-to"},
			withDefault("100, or one for each command", countFlag("prefetch", 0, 1, "hold up to `N` unsettled messages")),
			durationFlag("ack-timeout", 0, "have a message returned if it is not settled within `DURATION`"),
			&cli.BoolFlag{Name: "exclusive", Usage: "take all of the queue's messages, while other subscribers wait"},
			textFlag("name", "the `NAME` of a durable or shared subscription"),
			textFlag("client-id", "the `ID` that the name belongs to"),
			&cli.BoolFlag{Name: "durable", Usage: "have the topic's messages kept while nobody is attached"},
			&cli.BoolFlag{Name: "shared", Usage: "split the messages with other subscribers of this name"},
			&cli.BoolFlag{Name: "replace", Usage: "discard a durable subscription that has this name and another topic or selector"},
		),
		Action: runSub,
	}
}

func runSub(c *cli.Context) error {
	options, err := subscribeOptionsOf(c)
	if err != nil {
		return err
	}
	run := &subRun{limit: c.Int("count"), wait: durationOf(c, "wait")}
	run.handle = func(_ context.Context, d *client.Delivery) error {
		if err := writeMessage(c, &d.Message, "\n"); err != nil {
			return &fatalError{fmt.Errorf("%w; the message was not acknowledged", err)}
		}
		return nil
	}
	if c.IsSet("exec") {
		if run.handle, err = execHandler(c); err != nil {
			return err
		}
	}

	surviveBrokenPipe()
	ctx, cancel := untilSignal(c.Context)
	defer cancel()
	return withClient(ctx, c, func(conn *client.Client) error {
		subscription, err := conn.Subscribe(ctx, c.Args().First(), options)
		if err != nil {
			return err
		}
		return run.consume(ctx, subscription)
	})
}

func subscribeOptionsOf(c *cli.Context) (*client.SubscribeOptions, error) {
	if err := wantArguments(c, 0, "DESTINATION"); err != nil {
		return nil, err
	}
	for _, name := range []string{"concurrency", "reply"} {
		if c.IsSet(name) && !c.IsSet("exec") {
			return nil, usageErrorf(c, "--%s needs --exec", name)
		}
	}
	if c.IsSet("exec") && c.Bool("json") {
		return nil, usageErrorf(c, "give either --exec or --json, not both")
	}
	rule, err := ruleOf(c)
	if err != nil {
		return nil, err
	}

	prefetch := 100
	switch {
	case c.IsSet("prefetch"):
		prefetch = c.Int("prefetch")
	case c.IsSet("exec"):
		prefetch = c.Int("concurrency")
	}
	if c.IsSet("count") {
		prefetch = min(prefetch, c.Int("count"))
	}
	return &client.SubscribeOptions{
		Concurrency: c.Int("concurrency"),
		Prefetch:    prefetch,
		AckTimeout:  durationOf(c, "ack-timeout"),
		Selector:    c.String("selector"),
		Rule:        rule,
		Exclusive:   c.Bool("exclusive"),
		Name:        c.String("name"),
		Durable:     c.Bool("durable"),
		Shared:      c.Bool("shared"),
		Replace:     c.Bool("replace"),
	}, nil
}

// fatalError is a handler's failure that the message did not cause, and that every
// later message would hit too.
type fatalError struct{ error }

// subRun consumes from a subscription until --count is reached, --wait has passed, or a
// fatal error occurs.
type subRun struct {
	handle client.Handler
	limit  int           // 0 is none
	wait   time.Duration // 0 is for ever

	mu      sync.Mutex
	started int
	running int
	fatal   error
	idle    *time.Timer // runs while no handler does
	stop    context.CancelFunc
}

func (r *subRun) consume(parent context.Context, subscription *client.Subscription) error {
	var ctx context.Context
	ctx, r.stop = context.WithCancel(parent)
	defer r.stop()
	if r.wait > 0 {
		r.idle = time.AfterFunc(r.wait, r.stop)
	}

	// A command that has started runs to its end, and its message is settled.
	settling := context.WithoutCancel(parent)
	err := subscription.Consume(ctx, func(_ context.Context, d *client.Delivery) error {
		wanted := r.begin()
		if !wanted {
			return d.Release(settling)
		}
		err := r.handle(settling, d)
		defer r.end(err)
		switch {
		case err == nil, parent.Err() != nil: // Ctrl-C reaches the command too, and that does not count as a failure
			return err
		case errors.As(err, new(*fatalError)):
			r.stop()
			return d.Release(settling)
		default:
			return d.Nack(settling, err.Error())
		}
	})
	switch {
	case r.fatal != nil:
		return r.fatal
	case err == nil && r.started == 0 && parent.Err() == nil:
		return errNoMessage
	}
	return err
}

// begin counts the start of a handler. It returns false if no more messages are wanted.
func (r *subRun) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limit > 0 && r.started == r.limit {
		return false
	}
	r.running++
	r.started++
	if r.started == r.limit {
		r.stop()
	}
	if r.idle != nil {
		r.idle.Stop()
	}
	return true
}

func (r *subRun) end(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.As(err, new(*fatalError)) {
		r.fatal = err
	}
	r.running--
	if r.running == 0 && r.idle != nil {
		r.idle.Reset(r.wait)
	}
}
