package main

import (
	"bytes"
	"runtime"
)

// formulaMB sums the table under "Memory" in docs/operations.md for the server as it is now, which has the default
// limits but for max-transaction-bytes. It leaves out the rows for rules and links, which no load uses.
// It also leaves out indexes, selectors, keys, delays and failures, which STATS cannot count, so it is stricter than the table.
func (r *costRun) formulaMB() float64 {
	c := dialRaw(r.leader.addresses["womp"], r.b.Fatalf)
	defer c.Close()
	destinations, connections, _ := bytes.Cut(c.do("STATS", "connections"), []byte("<connection "))
	messages := 0
	for _, state := range []string{"ready", "in-flight", "delayed"} {
		messages += c.sum(destinations, state)
	}
	const mib = 1 << 20
	const cache, transit, frame = 64 * mib, 384 * mib, 32 * mib
	queues := 2560*bytes.Count(destinations, []byte(`"queue://`)) + 4608*bytes.Count(destinations, []byte(`"subscription://`))
	deliveries := 200 * c.sum(destinations, "in-flight")
	rows := map[string]int{
		"the program":               40 * mib,
		"cached bodies":             cache,
		"queues":                    queues,
		"unacknowledged deliveries": deliveries,
		"compaction":                2 * frame,
		"waiting messages":          80 * messages,
		"requests":                  transit/3 + 3*frame,
		"deliveries and replies":    transit/2 + frame,
		"workers":                   8 * mib * max(16, 2*runtime.NumCPU()),
		"connections":               512 << 10 * len(c.numbers(connections, "since")),
		"open transactions":         4 * r.maxTransactionBytes(),
		"unsynced records":          12*mib + frame,
		"garbage":                   max(cache/2, queues+deliveries),
	}
	if len(r.servers) > 1 {
		rows["replication"] = 100*mib + 4*frame
	}
	total := 0
	for _, row := range rows {
		total += row
	}
	return float64(total) / 1e6
}
