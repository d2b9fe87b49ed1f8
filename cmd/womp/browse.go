package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func browseCommand() *cli.Command {
	return &cli.Command{
		Name:      "browse",
		Usage:     "list a queue's messages without taking them",
		UsageText: "womp browse QUEUE [FLAGS]",
		Description: `Lists in delivery order. On a terminal, long bodies are cut short.

Examples:
  womp browse DLQ.orders
  womp browse orders --selector "region = 'NL'" --limit 10 --json
  womp browse subscription://audit`,
		Flags: clientFlags(
			countFlag("limit", 0, 1, "list at most `N` messages"),
			keyFlag(), idFlag(), selectorFlag(), ruleFlag(), paramFlag(),
			jsonFlag("print each message as a line of JSON"),
		),
		Action: runBrowse,
	}
}

func runBrowse(c *cli.Context) error {
	if err := wantArguments(c, 0, "QUEUE"); err != nil {
		return err
	}
	rule, err := ruleOf(c)
	if err != nil {
		return err
	}
	options := &client.BrowseOptions{Filter: filterOf(c), Rule: rule, Limit: c.Int("limit")}
	brief := isTerminal(os.Stdout)

	return withClient(c.Context, c, func(conn *client.Client) error {
		rows := newTable(c.App.Writer, "ID", "STATE", "SENT", "HEADERS", "BODY")
		for m, err := range conn.Browse(c.Context, c.Args().First(), options) {
			switch {
			case err != nil:
				rows.flush()
			case c.Bool("json"):
				err = writeJSON(c.App.Writer, newMessageJSON(m))
			case brief:
				err = rows.add(m.ID, m.State, m.Timestamp.Format(time.DateTime), headerSummary(m), preview(m.Body))
			default:
				err = rows.add(m.ID, m.State, m.Timestamp.Format(time.RFC3339), headerSummary(m), m.Body)
			}
			if err != nil {
				return err
			}
		}
		return rows.flush()
	})
}

// headerSummary lists the headers that tell one message from another.
func headerSummary(m *client.Message) string {
	var pairs []string
	add := func(name, value string) {
		if strings.Contains(value, " ") {
			value = `"` + value + `"`
		}
		if value != "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	add("key", m.Key)
	add("group", m.Group)
	if m.Priority != nil {
		add("priority", strconv.Itoa(*m.Priority))
	}
	for _, header := range m.Headers {
		add(header.Name, header.Value)
	}
	add("dead-reason", m.DeadReason)
	if m.OriginalTimeToLive != 0 {
		add("original-time-to-live", m.OriginalTimeToLive.String())
	}
	return strings.Join(pairs, " ")
}

func preview(body string) string {
	const width = 60
	count := 0
	for at := range body {
		count++
		if count > width {
			return body[:at] + "…"
		}
	}
	return body
}
