package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func statsCommand() *cli.Command {
	return &cli.Command{
		Name:      "stats",
		Usage:     "show the destinations' counts, the links, or the connections",
		UsageText: "womp stats [DESTINATION] [FLAGS]",
		Description: `RECEIVED and the columns after it count from the server's start. With no
DESTINATION, a second table shows the links to other brokers, if there are any.

Examples:
  womp stats
  womp stats 'NL.>' --json
  womp stats --connections
  womp stats --links --json`,
		Flags: clientFlags(
			&cli.BoolFlag{Name: "connections", Usage: "list the connections, and what each holds"},
			&cli.BoolFlag{Name: "links", Usage: "list only the links to other brokers, with their state and lag"},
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
	switch connections, links := c.Bool("connections"), c.Bool("links"); {
	case connections && c.NArg() > 0:
		return usageErrorf(c, "give either DESTINATION or --connections, not both")
	case links && (connections || c.NArg() > 0):
		return usageErrorf(c, "--links takes neither DESTINATION nor --connections")
	case connections:
		show = showConnections
	case links:
		show = showLinks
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
	if err := rows.flush(); err != nil || c.NArg() > 0 {
		return err
	}
	links, err := conn.Links(c.Context)
	if err != nil || len(links) == 0 {
		return err
	}
	fmt.Fprintln(c.App.Writer)
	return writeLinks(c.App.Writer, links)
}

func showLinks(c *cli.Context, conn *client.Client) error {
	links, err := conn.Links(c.Context)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return writeJSON(c.App.Writer, links)
	}
	if len(links) == 0 {
		fmt.Fprintln(c.App.ErrWriter, "No links.")
	}
	return writeLinks(c.App.Writer, links)
}

func writeLinks(w io.Writer, links []protocol.LinkStats) error {
	rows := newTable(w, "LINK", "MODE", "STATE", "FOR", "WAITING", "OLDEST", "IN-FLIGHT", "MOVED", "CONNECTION", "ERROR")
	for _, l := range links {
		if err := rows.add(l.Target, l.Mode, l.State, ageOf(l.Since), l.Waiting, ageOf(l.Oldest), l.InFlight, l.Moved, l.Connection, l.Error); err != nil {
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
