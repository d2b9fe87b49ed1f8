package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func statsCommand() *cli.Command {
	return &cli.Command{
		Name:      "stats",
		Usage:     "show the destinations' counts, or the connections",
		UsageText: "womp stats [DESTINATION] [FLAGS]",
		Description: `RECEIVED and the columns after it count from the server's start.

Examples:
  womp stats
  womp stats 'NL.>' --json
  womp stats --connections`,
		Flags: clientFlags(
			&cli.BoolFlag{Name: "connections", Usage: "list the connections, and what each holds"},
			jsonFlag("print a JSON array"),
		),
		Action: runStats,
	}
}

func runStats(c *cli.Context) error {
	if err := wantArguments(c, 1); err != nil {
		return err
	}
	show := showDestinations
	if c.Bool("connections") {
		if c.NArg() > 0 {
			return usageErrorf(c, "give either DESTINATION or --connections, not both")
		}
		show = showConnections
	}
	return withClient(c.Context, c, func(conn *client.Client) error { return show(c, conn) })
}

func showDestinations(c *cli.Context, conn *client.Client) error {
	destinations, err := conn.Stats(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return writeJSON(c.App.Writer, destinations)
	}
	if len(destinations) == 0 {
		fmt.Fprintln(c.App.ErrWriter, "No destinations.")
	}
	rows := newTable(c.App.Writer, "DESTINATION", "READY", "IN-FLIGHT", "DELAYED", "CONSUMERS", "BYTES", "OLDEST", "RECEIVED", "SETTLED", "EXPIRED", "DEAD")
	for _, d := range destinations {
		err := rows.add(d.Name, d.Ready, d.InFlight, d.Delayed, d.Consumers, d.Bytes, ageOf(d.Oldest), d.Received, d.Settled, d.Expired, d.Dead)
		if err != nil {
			return err
		}
	}
	return rows.flush()
}

func showConnections(c *cli.Context, conn *client.Client) error {
	connections, err := conn.Connections(c.Context)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return writeJSON(c.App.Writer, connections)
	}
	rows := newTable(c.App.Writer, "CONNECTION", "TRANSPORT", "REMOTE", "USER", "CLIENT-ID", "AGE", "IN-FLIGHT", "HOLDS")
	for _, peer := range connections {
		var holds []string
		for _, holding := range peer.Holdings {
			holds = append(holds, fmt.Sprintf("%s (%d)", holding.Destination, holding.InFlight))
		}
		err := rows.add(peer.ID, peer.Transport, peer.Remote, peer.User, peer.ClientID, ageOf(peer.Since), peer.InFlight, strings.Join(holds, ", "))
		if err != nil {
			return err
		}
	}
	return rows.flush()
}

// ageOf says how long ago a timestamp was. Zero has no age.
func ageOf(milliseconds int64) string {
	if milliseconds == 0 {
		return ""
	}
	return max(time.Since(time.UnixMilli(milliseconds)), 0).Round(time.Second).String()
}
