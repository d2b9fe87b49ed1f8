package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/store"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "copy a running broker's data to a directory that serve opens",
		UsageText: "womp backup DIR [FLAGS]",
		Description: `DIR must be new or empty. The copy is of one moment, holds every persistent
message that was confirmed before the command began, and is verified as it is
written. The broker goes on meanwhile. With users, it takes admin=">" and receive=">".

With - as DIR the snapshot goes to standard output, unverified. --from makes a
directory of such a snapshot, and needs no server.

Examples:
  womp backup /backups/monday
  womp serve --data /backups/monday
  womp backup - | gzip > monday.gz
  gunzip < monday.gz | womp backup --from - restored`,
		Flags: clientFlags(
			&cli.StringFlag{Name: "from", Usage: "read the snapshot from `FILE`, or with - from standard input"},
		),
		Action: runBackup,
	}
}

func runBackup(c *cli.Context) error {
	if err := wantArguments(c, 0, "DIR"); err != nil {
		return err
	}
	dir := c.Args().First()
	switch {
	case dir == "" || dir == "-" && c.IsSet("from"):
		return usageErrorf(c, "DIR must name a directory")
	case dir == "-" && isTerminal(os.Stdout):
		return usageErrorf(c, "a snapshot is not text; send standard output to a file or a pipe")
	case dir == "-":
		return download(c.Context, c, c.App.Writer)
	}
	if err := checkEmpty(dir); err != nil {
		return err
	}
	var err error
	if c.IsSet("from") {
		err = unpack(c.String("from"), dir)
	} else {
		err = backupToDirectory(c, dir)
	}
	if err != nil && checkEmpty(dir) != nil {
		err = fmt.Errorf("%w; %s is no backup, and can be deleted", err, dir)
	}
	return err
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; a backup needs a directory of its own", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func download(ctx context.Context, c *cli.Context, w io.Writer) error {
	return withClient(ctx, c, func(conn *client.Client) error {
		return conn.Backup(ctx, w, showProgress("backing up"))
	})
}

func backupToDirectory(c *cli.Context, dir string) error {
	ctx, stop := untilSignal(c.Context)
	defer stop()
	snapshot, w := io.Pipe()
	downloaded := make(chan error, 1)
	go func() {
		err := download(ctx, c, w)
		downloaded <- err
		w.CloseWithError(err)
	}()
	err := store.Restore(dir, snapshot, store.Options{})
	snapshot.CloseWithError(err)
	if cause := <-downloaded; err != nil && cause != nil {
		return cause
	}
	return err
}

func unpack(path, dir string) error {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	snapshot := &progressReader{Reader: file, progress: showProgress("unpacking")}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		snapshot.total = info.Size()
	}
	return store.Restore(dir, snapshot, store.Options{})
}

type progressReader struct {
	io.Reader
	progress    func(doneBytes, totalBytes int64)
	done, total int64
}

func (m *progressReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	m.progress(m.done, m.total)
	return n, err
}
