package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func getCommand() *cli.Command {
	return &cli.Command{
		Name:      "get",
		Usage:     "take one message from a queue",
		UsageText: "womp get QUEUE [FLAGS]",
		Description: `Prints the body exactly, and acknowledges the message once that is written. The
exit status is 3 if there is none.

Examples:
  womp get orders
  womp get orders --rule sortinvoice --wait 10s
  womp get orders --selector "region = 'NL'" --json`,
		Flags: clientFlags(
			durationFlag("wait", 0, "wait up to `DURATION` for a message"),
			keyFlag(), idFlag(), selectorFlag(), ruleFlag(), paramFlag(),
			jsonFlag("print the headers and the body as JSON"),
		),
		Action: runGet,
	}
}

func runGet(c *cli.Context) error {
	if err := wantArguments(c, 0, "QUEUE"); err != nil {
		return err
	}
	rule, err := ruleOf(c)
	if err != nil {
		return err
	}
	options := &client.GetOptions{Wait: durationOf(c, "wait"), Filter: filterOf(c), Rule: rule}

	surviveBrokenPipe()
	return withClient(c.Context, c, func(conn *client.Client) error {
		d, err := conn.Get(c.Context, c.Args().First(), options)
		if errors.Is(err, client.ErrEmpty) {
			return errNoMessage
		}
		if err != nil {
			return err
		}
		if err := writeMessage(c, &d.Message, terminalNewline(d.Body)); err != nil {
			return errors.Join(fmt.Errorf("%w; the message stays in its queue", err), d.Release(c.Context))
		}
		if err := d.Ack(c.Context); err != nil {
			return fmt.Errorf("the message was printed, but may come again: %w", err)
		}
		return nil
	})
}
