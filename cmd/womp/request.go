package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func requestCommand() *cli.Command {
	return &cli.Command{
		Name:      "request",
		Usage:     "send a message and print its answer",
		UsageText: "womp request DESTINATION [BODY] [FLAGS]",
		Description: `The body is BODY, or the file, or stdin. The exit status is 3 if no answer comes.
The request then stays in its queue, unless it has a --ttl.

Examples:
  womp request pricing 'A-17'
  womp request pricing --file order.xml --wait 5s --ttl 5s`,
		Flags: clientFlags(append(messageFlags(),
			durationFlag("wait", 30*time.Second, "wait up to `DURATION` for the answer; 0 is for ever"),
			jsonFlag("print the answer's headers and body as JSON"),
		)...),
		Action: runRequest,
	}
}

func runRequest(c *cli.Context) error {
	if err := wantArguments(c, 1, "DESTINATION"); err != nil {
		return err
	}
	m, err := messageOf(c)
	if err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		ctx, wait := c.Context, durationOf(c, "wait")
		if wait > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, wait)
			defer cancel()
		}
		answer, err := conn.Request(ctx, c.Args().First(), m)
		if errors.Is(err, context.DeadlineExceeded) {
			fmt.Fprintf(c.App.ErrWriter, "womp: no answer came within %v\n", wait)
			return errNoMessage
		}
		if err != nil {
			return err
		}
		return writeMessage(c, answer, terminalNewline(answer.Body))
	})
}
