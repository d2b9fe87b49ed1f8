// Command womp-compare measures WOMP beside whichever other brokers are
// installed. It starts each on loopback, drives all with one load generator in
// interleaved rounds, checks that every message arrives exactly once, and prints
// the medians as Markdown. `make bench` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	womp      string
	peers     []*peer
	workloads []workload
	rounds    int
	duration  time.Duration
	backlog   int
	limits    bool
	chart     string
}

func main() {
	s, err := parseFlags(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "womp-compare:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = compare(ctx, s, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "womp-compare:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (s settings, err error) {
	peerName := func(p *peer) string { return p.name }
	workloadName := func(w workload) string { return w.name }
	flags := flag.NewFlagSet("womp-compare", flag.ExitOnError)
	flags.StringVar(&s.womp, "womp", "./womp", "the WOMP `binary`")
	peerList := flags.String("peers", names(peers, peerName), "the brokers to measure, if they are installed")
	workloadList := flags.String("workloads", names(workloads, workloadName), "the workloads to run")
	flags.IntVar(&s.rounds, "rounds", 3, "how often to run each")
	flags.DurationVar(&s.duration, "duration", 3*time.Second, "how long one run sends")
	flags.IntVar(&s.backlog, "backlog", 500_000, "the `messages` to fill, restart with and drain; 0 leaves that out")
	flags.BoolVar(&s.limits, "limits", true, "measure the disk under $TMPDIR, and loopback")
	flags.StringVar(&s.chart, "chart", "", "write an SVG chart to this `file`")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if s.rounds < 1 || flags.NArg() > 0 {
		return s, errors.New("it takes no arguments, and at least one round")
	}
	if s.peers, err = choose(peers, peerName, *peerList); err == nil {
		s.workloads, err = choose(workloads, workloadName, *workloadList)
	}
	return s, err
}

func names[T any](all []T, name func(T) string) string {
	var list []string
	for _, item := range all {
		list = append(list, name(item))
	}
	return strings.Join(list, ",")
}

func choose[T any](all []T, name func(T) string, list string) (chosen []T, err error) {
	for wanted := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		i := slices.IndexFunc(all, func(item T) bool { return name(item) == wanted })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", wanted, names(all, name))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func compare(ctx context.Context, s settings, out, progress io.Writer) error {
	dir, err := os.MkdirTemp("", "womp-compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var brokers []*broker
	defer func() {
		for _, b := range brokers {
			b.kill()
		}
	}()
	for _, p := range s.peers {
		b, err := p.prepare(s.womp, dir)
		if errors.Is(err, errNotInstalled) {
			fmt.Fprintf(progress, "left out %s: %v\n", p.name, err)
			continue
		}
		if err == nil {
			brokers = append(brokers, b)
			err = b.start(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}

	results, err := runRounds(ctx, s, brokers, progress)
	if err != nil {
		return err
	}
	writeTable(out, s.workloads, brokers, results)
	if s.chart != "" {
		if err := os.WriteFile(s.chart, drawChart(s.workloads, brokers, results), 0o666); err != nil {
			return err
		}
	}
	if s.backlog > 0 {
		if err := compareBacklogs(ctx, s.backlog, brokers, out); err != nil {
			return err
		}
	}
	if s.limits {
		return writeLimits(out, dir)
	}
	return nil
}

// runRounds interleaves the brokers, so that a machine whose speed drifts treats them alike.
func runRounds(ctx context.Context, s settings, brokers []*broker, progress io.Writer) (results, error) {
	all := results{}
	for round := 0; round <= s.rounds; round++ {
		for _, w := range s.workloads {
			for _, b := range brokers {
				if !b.runs(w) || round == 0 && !b.warmsUp {
					continue
				}
				r, err := newRun(b, w).sendAndReceive(ctx, s.duration)
				if err != nil {
					return nil, fmt.Errorf("%s on %s: %w", w.name, b.name, err)
				}
				fmt.Fprintf(progress, "round %d: %s on %s: %s\n", round, w.name, b.name, r.describe(w))
				if round > 0 {
					all[cell{b.name, w.name}] = append(all[cell{b.name, w.name}], r)
				}
			}
		}
	}
	return all, nil
}
