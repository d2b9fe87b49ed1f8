package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

func transactionsCommand() *cli.Command {
	return &cli.Command{
		Name:      "transactions",
		Usage:     "list the XA transactions that are in doubt, or force an outcome",
		UsageText: "womp transactions [commit|rollback|forget XID] [FLAGS]",
		Description: `A transaction is in doubt from its prepare until its transaction manager commits it or rolls it back.
Force an outcome only if the manager will not come back, and choose the one that its other resources had.
Where there are users, that needs admin=">". The server logs who did it, and reports the outcome to the
transaction manager until the manager, or the action forget, has it forgotten.

Examples:
  womp transactions
  womp transactions --json
  womp transactions rollback 131077:0a1b:01`,
		Flags:  clientFlags(jsonFlag("print a JSON array")),
		Action: runTransactions,
	}
}

// transactionActions are arguments and not subcommands, because a subcommand would not get a --server that comes before it.
var transactionActions = map[string]func(*client.Client, context.Context, string) error{
	"commit":   (*client.Client).ForceCommit,
	"rollback": (*client.Client).ForceRollback,
	"forget":   (*client.Client).ForgetPrepared,
}

func runTransactions(c *cli.Context) error {
	if !c.Args().Present() {
		return listTransactions(c)
	}
	resolve := transactionActions[c.Args().First()]
	switch {
	case resolve == nil:
		return usageErrorf(c, "there is no action %q; it must be commit, rollback or forget, or be left out for a listing", c.Args().First())
	case c.Bool("json"):
		return usageErrorf(c, "--json is for the listing; %s prints nothing", c.Args().First())
	}
	if err := wantArguments(c, 0, "ACTION", "XID"); err != nil {
		return err
	}
	return withClient(c.Context, c, func(conn *client.Client) error { return resolve(conn, c.Context, c.Args().Get(1)) })
}

func listTransactions(c *cli.Context) error {
	return withClient(c.Context, c, func(conn *client.Client) error {
		transactions, err := conn.Prepared(c.Context)
		if err != nil {
			return err
		}
		if c.Bool("json") {
			return writeJSON(c.App.Writer, transactions)
		}
		rows := newTable(c.App.Writer, "XID", "STATE", "USER", "PREPARED", "SENT", "RECEIVED")
		for _, tx := range transactions {
			prepared := time.UnixMilli(tx.Prepared).UTC().Format(time.RFC3339)
			if err := rows.add(tx.XID, string(tx.State), tx.User, prepared, tx.Sent, tx.Received); err != nil {
				return err
			}
		}
		return rows.flush()
	})
}
