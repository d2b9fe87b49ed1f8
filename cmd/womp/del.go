package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func delCommand() *cli.Command {
	return &cli.Command{
		Name:      "del",
		Usage:     "delete a queue's messages",
		UsageText: "womp del QUEUE [FLAGS]",
		Description: `Deletes every message, the delayed and the delivered too, unless a flag picks
some. Prints the number deleted.

Examples:
  womp del orders
  womp del orders --key A-17
  womp del subscription://audit --remove`,
		Flags: clientFlags(
			keyFlag(), idFlag(), selectorFlag(),
			&cli.BoolFlag{Name: "remove", Usage: "delete the queue or the durable subscription itself too"},
		),
		Action: runDel,
	}
}

func runDel(c *cli.Context) error {
	if err := wantArguments(c, 0, "QUEUE"); err != nil {
		return err
	}
	queue, filter := c.Args().First(), filterOf(c)
	filtered := filter != client.Filter{}
	if filtered && c.Bool("remove") {
		return usageErrorf(c, "--remove deletes every message, so it cannot go with --key, --id or --selector")
	}
	return withClient(c.Context, c, func(conn *client.Client) (err error) {
		var count int
		switch {
		case filtered:
			count, err = conn.Delete(c.Context, queue, filter)
		case c.Bool("remove"):
			count, err = conn.Remove(c.Context, queue)
		default:
			count, err = conn.Purge(c.Context, queue)
		}
		if err == nil {
			_, err = fmt.Fprintln(c.App.Writer, count)
		}
		return err
	})
}
