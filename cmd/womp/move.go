package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func moveCommand() *cli.Command {
	return &cli.Command{
		Name:      "move",
		Usage:     "move messages, by default dead letters back to where they died",
		UsageText: "womp move QUEUE [TO] [FLAGS]",
		Description: `Prints the number of messages moved.

Examples:
  womp move DLQ.orders
  womp move orders orders.held --selector "region = 'NL'"`,
		Flags:  clientFlags(textFlag("to", "the `DESTINATION` to move them to, as TO"), idFlag(), selectorFlag()),
		Action: runMove,
	}
}

func runMove(c *cli.Context) error {
	if err := wantArguments(c, 1, "QUEUE"); err != nil {
		return err
	}
	to := c.String("to")
	if c.NArg() > 1 {
		if c.IsSet("to") {
			return usageErrorf(c, "give either TO or --to, not both")
		}
		to = c.Args().Get(1)
		if strings.TrimSpace(to) == "" {
			return usageErrorf(c, "TO is empty")
		}
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		count, err := conn.Move(c.Context, c.Args().First(), to, filterOf(c))
		if err != nil && count == 0 {
			return err
		}
		_, printErr := fmt.Fprintln(c.App.Writer, count)
		return cmp.Or(err, printErr)
	})
}
