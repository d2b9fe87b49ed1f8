//go:build unix

package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

// BenchmarkFailover times from the leader's kill -9 to the next confirmation
// that a Go client gets, over a backlog of 256-byte messages.
//
//	go test ./server/cluster -run '^$' -bench Failover -benchtime 11x
func BenchmarkFailover(b *testing.B) {
	for _, backlog := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("backlog=", backlog), func(b *testing.B) {
			c := newCluster(b, 3).start()
			conn := c.dial(nil)
			put(b, conn, "backlog", slices.Repeat([]string{strings.Repeat("x", 256)}, backlog)...)
			var times []time.Duration
			for b.Loop() {
				b.StopTimer()
				c.awaitAllVoting()
				leader := c.leader()
				put(b, conn, "q", "before")
				b.StartTimer()
				began := time.Now()
				leader.kill()
				_, err := conn.Put(testContext(b), "q", client.Message{Body: "after"})
				check(b, err)
				times = append(times, time.Since(began))
				leader.start()
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
			b.ReportMetric(times[len(times)-1].Seconds(), "worst-s")
		})
	}
}
