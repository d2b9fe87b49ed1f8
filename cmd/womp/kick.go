package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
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
		err := conn.Kick(c.Context, c.Args().First())
		if errors.Is(err, protocol.NotFound) {
			return protocol.Errorf(protocol.NotFound, "there is no connection %q; womp stats --connections lists them", c.Args().First())
		}
		return err
	})
}
