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
	transferTimeout     = 30 * time.Second
	// A leader closes its connections as soon as it has agreed to hand over. A leader
	// that answers this many polls afterwards has abandoned the handover and serves
	// again.
	resumedPolls = 10
	// A new node that is unreachable for this many polls in a row is not catching up.
	unreachablePolls = 100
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
			Description: `Without NAME the leader picks one. If the lead does not pass, the command fails and says who leads.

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
		return awaitVote(c.Context, conn, name)
	})
}

// awaitVote waits until a node that was added has its vote. It fails if the node is removed or stops answering.
func awaitVote(ctx context.Context, conn *client.Client, name string) error {
	for missed := 0; ; time.Sleep(clusterPollInterval) {
		nodes, err := conn.Nodes(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(nodes, func(n protocol.NodeStats) bool { return n.Name == name })
		if i < 0 {
			return fmt.Errorf("%s is no longer a member of the cluster", name)
		}
		switch nodes[i].Role {
		case "follower", "leader":
			return nil
		case "unreachable":
			missed++
		default:
			missed = 0
		}
		if missed == unreachablePolls {
			return fmt.Errorf("%s was added but does not answer (%s); it gets its vote when it returns and catches up, unless you remove it", name, printable(nodes[i].Problem))
		}
	}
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
	ctx, cancel := context.WithTimeout(c.Context, transferTimeout)
	defer cancel()
	return withClient(ctx, c, func(conn *client.Client) error {
		before, err := currentLeader(ctx, conn)
		if err == nil {
			err = conn.TransferLeadership(ctx, name)
		}
		if err != nil {
			return err
		}
		after := before
		for poll := 0; poll < resumedPolls && after == before && name != before && err == nil; poll++ {
			time.Sleep(clusterPollInterval)
			after, err = currentLeader(ctx, conn)
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("%s agreed to hand over, but no leader answered within %s; see womp cluster status", printable(before), transferTimeout)
		case err != nil:
			return fmt.Errorf("%s agreed to hand over, but the outcome is unknown: %w", printable(before), err)
		case after == before && name != before:
			return fmt.Errorf("the lead did not pass, and %s is still the leader; the log of %[1]s says why", printable(before))
		case after != name && name != "":
			return fmt.Errorf("the lead passed to %s, not to %s", printable(after), name)
		}
		fmt.Fprintf(c.App.ErrWriter, "%s is the leader.\n", printable(after))
		return nil
	})
}

// currentLeader asks until a node leads, and returns that node's name. A former leader may be listed in its old
// role for a while, so only the latest term counts.
func currentLeader(ctx context.Context, conn *client.Client) (string, error) {
	for {
		nodes, err := conn.Nodes(ctx)
		if err != nil {
			return "", err
		}
		var latest int64
		for _, n := range nodes {
			latest = max(latest, n.Term)
		}
		if i := slices.IndexFunc(nodes, func(n protocol.NodeStats) bool { return n.Role == "leader" && n.Term == latest }); i >= 0 {
			return nodes[i].Name, nil
		}
		time.Sleep(clusterPollInterval)
	}
}
