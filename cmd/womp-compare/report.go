package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

type cell struct{ peer, workload string }

// results holds the result of every round, for each broker and workload.
type results map[cell][]result

func (all results) median(b *broker, w workload) (r result, found bool) {
	rounds := all[cell{b.name, w.name}]
	if len(rounds) == 0 {
		return r, false
	}
	return result{
		perSecond: medianOf(rounds, func(r result) float64 { return r.perSecond }),
		median:    medianOf(rounds, func(r result) time.Duration { return r.median }),
		p99:       medianOf(rounds, func(r result) time.Duration { return r.p99 }),
	}, true
}

func medianOf[T cmp.Ordered](rounds []result, field func(result) T) T {
	var values []T
	for _, r := range rounds {
		values = append(values, field(r))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (r result) describe(w workload) string {
	if w.measuresLatency() {
		return fmt.Sprintf("%d / %d µs", r.median.Microseconds(), r.p99.Microseconds())
	}
	return thousands(r.perSecond)
}

// thousands formats a number with separators. It keeps three significant digits, which
// is more than two runs agree on.
func thousands(n float64) string {
	scale := 1.0
	for n/scale >= 1000 {
		scale *= 10
	}
	text := fmt.Sprintf("%.0f", float64(int(n/scale+0.5))*scale)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func writeRow(out io.Writer, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func writeHead(out io.Writer, cells ...string) {
	fmt.Fprintln(out)
	writeRow(out, cells...)
	fmt.Fprintf(out, "|%s\n", strings.Repeat("---|", len(cells)))
}

func writeTable(out io.Writer, workloads []workload, brokers []*broker, all results) {
	head := []string{"Broker", "A confirmed message is"}
	for _, w := range workloads {
		head = append(head, w.name)
	}
	writeHead(out, head...)
	for _, b := range brokers {
		row := []string{b.name, b.sync}
		for _, w := range workloads {
			text := ""
			if r, found := all.median(b, w); found {
				text = r.describe(w)
			}
			row = append(row, text)
		}
		if slices.ContainsFunc(workloads, b.runs) {
			writeRow(out, row...)
		}
	}
}
