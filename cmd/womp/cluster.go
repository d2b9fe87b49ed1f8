package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

const (
	clusterPollInterval = 100 * time.Millisecond
	transferTime        = 30 * time.Second
)

func clusterCommand() *cli.Command {
	return &cli.Command{
		Name:      "cluster",
		Usage:     "show or change a replicated cluster",
		UsageText: "womp cluster COMMAND [ARGUMENTS] [FLAGS]",
		Description: `Any node will do as --server. Where there are users, a change needs admin=">".

Examples:
  womp cluster status
  womp cluster add d=10.0.0.4:9677
  womp cluster remove a
  womp cluster transfer b`,
		Subcommands: []*cli.Command{{
			Name:      "status",
			Usage:     "list the nodes, as the leader sees them",
			UsageText: "womp cluster status [FLAGS]",
			Description: `LAG counts the log entries that a node is behind the leader. Without a leader, it fails with
what each server says of itself.

Examples:
  womp cluster status --server a:9667,b:9667,c:9667 --timeout 2s`,
			Flags:  clientFlags(jsonFlag("print a JSON array")),
			Action: runClusterStatus,
		}, {
			Name:      "add",
			Usage:     "take in a new node, and wait until it has caught up",
			UsageText: "womp cluster add NAME=HOST:PORT [FLAGS]",
			Description: `Start the node first, with an empty data directory and every node in its --peers.

Examples:
  womp cluster add d=10.0.0.4:9677`,
			Flags:  clientFlags(),
			Action: runClusterAdd,
		}, {
			Name:      "remove",
			Usage:     "take a node out",
			UsageText: "womp cluster remove NAME [FLAGS]",
			Description: `It may be running or gone, but not the leader.

Examples:
  womp cluster remove a`,
			Flags:  clientFlags(),
			Action: runClusterRemove,
		}, {
			Name:      "transfer",
			Usage:     "hand the lead to another node",
			UsageText: "womp cluster transfer [NAME] [FLAGS]",
			Description: `Without NAME the leader picks one.

Examples:
  womp cluster transfer b`,
			Flags:  clientFlags(),
			Action: runClusterTransfer,
		}},
	}
}

func runClusterStatus(c *cli.Context) error {
	if err := wantArguments(c, 0); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		nodes, err := conn.Nodes(c.Context)
		if err != nil {
			return err
		}
		if c.Bool("json") {
			return writeJSON(c.App.Writer, nodes)
		}
		rows := newTable(c.App.Writer, "NODE", "ROLE", "CLIENTS", "REPLICATION", "TERM", "APPLIED", "LAG", "PROBLEM")
		for _, n := range nodes {
			var term, applied, lag any = n.Term, n.Applied, n.Lag
			if n.Role == "unreachable" {
				term, applied, lag = "", "", ""
			}
			if err := rows.add(n.Name, n.Role, n.Advertise, n.Address, term, applied, lag, n.Problem); err != nil {
				return err
			}
		}
		return rows.flush()
	})
}

func runClusterAdd(c *cli.Context) error {
	if err := wantArguments(c, 0, "NAME=HOST:PORT"); err != nil {
		return err
	}
	name, address, _ := strings.Cut(c.Args().First(), "=")
	if name == "" || address == "" {
		return usageErrorf(c, "the node is %q; it must be NAME=HOST:PORT, as in --peers", c.Args().First())
	}
	return withClient(c.Context, c, func(conn *client.Client) error {
		if err := conn.AddNode(c.Context, name, address); err != nil {
			return err
		}
		fmt.Fprintf(c.App.ErrWriter, "Added %s. Waiting until it has caught up, which goes on if you interrupt.\n", name)
		_, err := awaitNode(c.Context, conn, func(n protocol.NodeStats) bool {
			return n.Name == name && (n.Role == "follower" || n.Role == "leader")
		})
		return err
	})
}

func runClusterRemove(c *cli.Context) error {
	if err := wantArguments(c, 0, "NAME"); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error { return conn.RemoveNode(c.Context, c.Args().First()) })
}

func runClusterTransfer(c *cli.Context) error {
	if err := wantArguments(c, 1); err != nil {
		return err
	}
	name := c.Args().First()
	ctx, cancel := context.WithTimeout(c.Context, transferTime)
	defer cancel()
	return withClient(ctx, c, func(conn *client.Client) error {
		before, err := awaitNode(ctx, conn, func(n protocol.NodeStats) bool { return n.Role == "leader" })
		if err == nil {
			err = conn.TransferLeadership(ctx, name)
		}
		if err != nil {
			return err
		}
		after, err := awaitNode(ctx, conn, func(n protocol.NodeStats) bool {
			return n.Role == "leader" && (n.Name == name || name == "" && n.Name != before.Name)
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("the lead did not pass within %s; see the log of %s, and womp cluster status", transferTime, before.Name)
		} else if err == nil {
			fmt.Fprintf(c.App.ErrWriter, "%s is the leader.\n", printable(after.Name))
		}
		return err
	})
}

// awaitNode asks until there is such a node.
func awaitNode(ctx context.Context, conn *client.Client, such func(protocol.NodeStats) bool) (protocol.NodeStats, error) {
	for {
		nodes, err := conn.Nodes(ctx)
		if err != nil {
			return protocol.NodeStats{}, err
		}
		if i := slices.IndexFunc(nodes, such); i >= 0 {
			return nodes[i], nil
		}
		time.Sleep(clusterPollInterval)
	}
}
