package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// drawChart draws a panel of bars for each workload that measures a rate.
func drawChart(workloads []workload, brokers []*broker, all results) []byte {
	const width, left, longest, pitch = 760, 150, 520, 20
	var body bytes.Buffer
	y := 10
	for _, w := range workloads {
		rate := func(b *broker) float64 {
			r, _ := all.median(b, w)
			return r.perSecond
		}
		ranked := slices.DeleteFunc(slices.Clone(brokers), func(b *broker) bool { return !b.runs(w) })
		if w.measuresLatency() || len(ranked) == 0 {
			continue
		}
		slices.SortFunc(ranked, func(a, b *broker) int { return cmp.Compare(rate(b), rate(a)) })
		y += pitch
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s. %s: messages a second</text>`+"\n", y, w.name, w.title)
		y += pitch / 2
		for _, b := range ranked {
			length, colour, note := int(longest*rate(b)/rate(ranked[0]))+1, "#9aa3ad", ""
			if b.program == "" {
				colour = "#1f6feb"
			}
			if w.durable && !strings.HasPrefix(b.sync, "synced") {
				note = " (no sync)"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+12, b.name)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="15" fill="%s"/>`, left, y, length, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s%s</text>`+"\n", left+length+6, y+12, thousands(rate(b)), note)
			y += pitch
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, y+10, &body)
}
