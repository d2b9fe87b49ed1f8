package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// table writes aligned columns of printable text, under a heading that comes
// with the first row.
type table struct {
	out     *tabwriter.Writer
	heading []string
	rows    int
}

func newTable(w io.Writer, heading ...string) *table {
	return &table{out: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), heading: heading}
}

func (t *table) add(cells ...any) error {
	if t.rows == 0 {
		fmt.Fprintln(t.out, strings.Join(t.heading, "\t"))
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
		if texts[i] == "" {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(t.out, strings.Join(texts, "\t"))
	// Aligning holds the rows in memory, and a queue may have millions.
	t.rows++
	if t.rows%1000 == 0 {
		return t.flush()
	}
	return nil
}

func (t *table) flush() error { return t.out.Flush() }
