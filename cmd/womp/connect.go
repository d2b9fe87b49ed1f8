package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

// clientFlags returns a command's own flags, followed by those that say how to
// reach the server.
func clientFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{
			Name:    "server",
			Aliases: []string{"s"},
			Usage:   "`LIST` of HOST:PORT, womp:// or womps:// URLs, comma-separated",
			Value:   "127.0.0.1:9667",
			EnvVars: []string{"WOMP_SERVER"},
		},
		durationFlag("timeout", 30*time.Second, "give up after `DURATION` without a server; 0 is never"),
	)
}

// dialServer connects as the command's flags and the environment say. A login comes
// from the URL or from variables, so that the passcode need not show in ps.
func dialServer(ctx context.Context, c *cli.Context, options client.Options) (*client.Client, error) {
	options.GiveUpAfter = durationOf(c, "timeout")
	options.Logger = slog.New(slog.NewTextHandler(c.App.ErrWriter, nil))
	conn, err := client.Dial(ctx, c.String("server"), &options)
	if errors.Is(err, protocol.Unauthenticated) {
		err = fmt.Errorf("%w (set WOMP_LOGIN and WOMP_PASSCODE, or use womp://LOGIN:PASSCODE@HOST:PORT)", err)
	}
	return conn, err
}

// withClient runs work on a connection, and closes the connection afterwards.
func withClient(ctx context.Context, c *cli.Context, work func(*client.Client) error) error {
	conn, err := dialServer(ctx, c, client.Options{ClientID: c.String("client-id")})
	if err != nil {
		return err
	}
	if err := work(conn); err != nil {
		conn.Close()
		return err
	}
	return conn.Close()
}
