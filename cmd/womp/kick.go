package main

import (
	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func kickCommand() *cli.Command {
	return &cli.Command{
		Name:      "kick",
		Usage:     "close a connection, returning the messages that it holds",
		UsageText: "womp kick CONNECTION [FLAGS]",
		Description: `CONNECTION is an id that stats lists.

Examples:
  womp stats --connections
  womp kick 12`,
		Flags:  clientFlags(),
		Action: runKick,
	}
}

func runKick(c *cli.Context) error {
	if err := wantArguments(c, 0, "CONNECTION"); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		return conn.Kick(c.Context, c.Args().First())
	})
}
