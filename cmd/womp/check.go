package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/cluster"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// damagedNodeAdvice is the advice for a damaged node of a cluster.
const damagedNodeAdvice = "move it away and start the node again, and the others will fill it"

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "verify a data directory, or salvage a damaged one",
		UsageText: "womp check [FLAGS]",
		Description: `Reads every stored byte of a directory that no server is using, and changes
nothing. It exits with 1 if there is damage, and says what a salvage would lose.

--salvage rewrites a damaged directory with all that can be read, so that serve
opens it. It needs room for a copy of the waiting messages, and keeps each damaged
segment under a name that ends in .damaged.

Examples:
  womp check --data /backups/monday
  womp check --data /var/lib/womp --salvage`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "data", EnvVars: variableOf("data"), DefaultText: "as for serve", Usage: "check `DIR`"},
			configFlag(),
			&cli.BoolFlag{Name: "salvage", Usage: "give up what cannot be read, and keep the rest"},
		},
		Action: runCheck,
	}
}

func runCheck(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "check takes no arguments; for a directory, use --data %s", c.Args().First())
	}
	dir := c.String("data")
	if dir == "" {
		cfg, err := settings(c)
		if err != nil {
			return err
		}
		dir = cfg.Data
	}
	salvage := c.Bool("salvage")
	if salvage && cluster.Owns(dir) {
		return fmt.Errorf("%s belongs to a node of a cluster, which must not lose messages alone: %s", dir, damagedNodeAdvice)
	}
	report, err := checkOrSalvage(dir, salvage)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%w; stop the server, or check a copy from womp backup", err)
	}
	if err != nil {
		return err
	}
	if cluster.Owns(dir) {
		return checkNode(c.App.Writer, dir, report)
	}
	if err := printReport(c.App.Writer, dir, report, salvage); err != nil || salvage || len(report.Damage) == 0 {
		return err
	}
	return fmt.Errorf("%s is damaged, and nothing was changed: restore a backup, or go on with --salvage", dir)
}

// checkNode adds Raft's log to the check of a journal.
func checkNode(w io.Writer, dir string, journal *store.Report) error {
	log, err := cluster.CheckLog(vfs.OS{}, dir, journal)
	if err != nil {
		return err
	}
	logDamage := slices.Concat(log.Harmless, log.Damage)
	if len(journal.Damage) > 0 || len(logDamage) == 0 {
		if err := printReport(w, dir, journal, false); err != nil {
			return err
		}
	}
	for _, damage := range logDamage {
		fmt.Fprintln(w, printable(damage.Error()))
	}
	switch {
	case len(journal.Damage)+len(log.Damage) > 0:
		return fmt.Errorf("%s is damaged, and belongs to a node of a cluster: %s", dir, damagedNodeAdvice)
	case len(log.Harmless) > 0:
		return fmt.Errorf("%s has damage in entries of the cluster's log that the journal already holds: nothing is lost, and the node drops them when it starts", dir)
	case log.Unapplied > 0:
		_, err = fmt.Fprintf(w, "The count leaves out entries of the cluster's log that the journal has yet to apply: %d.\n", log.Unapplied)
	}
	return err
}

func checkOrSalvage(dir string, salvage bool) (*store.Report, error) {
	o := store.Options{Progress: showProgress("checking")}
	if !salvage {
		return store.Check(dir, o)
	}
	return store.Salvage(dir, o, func(report *store.Report, batch *store.Batch) error {
		broker.TakeInventory(report).Mend(batch)
		return nil
	})
}

func printReport(w io.Writer, dir string, report *store.Report, salvaged bool) error {
	inventory := broker.TakeInventory(report)
	contents := fmt.Sprintf("%s in %s", pluralise(inventory.Messages, "message"), pluralise(inventory.Destinations, "queue"))
	if len(report.Damage) == 0 {
		_, err := fmt.Fprintf(w, "%s is sound: %s\n", printable(dir), contents)
		return err
	}
	for _, damage := range report.Damage {
		fmt.Fprintln(w, printable(damage.Error()))
	}
	for _, unread := range report.Unread {
		fmt.Fprintf(w, "Some of what %s held from offset %d is unknown: messages may be lost that are not listed, and settled ones may come again.\n",
			printable(unread.File), unread.Offset)
	}
	lost := newTable(w, "LOST MESSAGE", "KEY", "DESTINATION")
	for _, e := range report.Lost {
		destination, id, key := inventory.Describe(e)
		if err := lost.add(id, key, destination); err != nil {
			return err
		}
	}
	if err := lost.flush(); err != nil {
		return err
	}
	for _, stray := range inventory.Strays {
		fmt.Fprintf(w, "The queue of %s is unknown; look in queue://%s.\n", pluralise(stray.Messages, "message"), stray.Name)
	}
	outcome := "A salvage would keep %s, and lose %d listed.\n"
	if salvaged {
		outcome = "The salvage kept %s, and lost %d listed.\n"
	}
	_, err := fmt.Fprintf(w, outcome, contents, len(report.Lost))
	return err
}

func pluralise(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
