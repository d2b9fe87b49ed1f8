package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// compareBacklogs fills each broker from empty, kills it, starts it again and drains it.
func compareBacklogs(ctx context.Context, messages int, brokers []*broker, out io.Writer) error {
	writeHead(out, "Backlog of "+thousands(float64(messages)), "Fill, per second", "Memory, MB", "Back after kill -9, ms", "Drain, per second")
	for _, b := range brokers {
		b.kill()
	}
	for _, used := range brokers {
		if !used.runs(backlogWorkload) {
			continue
		}
		parent, err := os.MkdirTemp(used.dir, "backlog")
		if err != nil {
			return err
		}
		b, err := used.prepare(used.commands[0].Path, parent)
		if err == nil {
			err = measureBacklog(ctx, messages, b, out)
		}
		if err != nil {
			return fmt.Errorf("a backlog on %s: %w", used.name, err)
		}
	}
	return nil
}

func measureBacklog(ctx context.Context, messages int, b *broker, out io.Writer) error {
	defer b.kill()
	if err := b.start(ctx); err != nil {
		return err
	}
	r := newRun(b, backlogWorkload)
	filled, err := r.fill(ctx, messages)
	if err != nil {
		return err
	}
	resident, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(b.running[0].Process.Pid)).Output()
	if err != nil {
		return fmt.Errorf("ps: %w", err)
	}
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(resident)), 64)
	if err != nil {
		return err
	}
	b.kill()
	killed := time.Now()
	if err := b.start(ctx); err != nil {
		return err
	}
	restart := time.Since(killed)
	drained, err := r.drain(ctx)
	if err == nil {
		writeRow(out, b.name, thousands(filled.perSecond), thousands(kilobytes/1024), thousands(float64(restart.Milliseconds())), thousands(drained.perSecond))
	}
	return err
}
