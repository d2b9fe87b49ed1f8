//go:build unix

package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func schedules(t *testing.T, conn *client.Client) (all []protocol.ScheduleStats) {
	t.Helper()
	for s, err := range conn.Schedules(testContext(t)) {
		check(t, err)
		all = append(all, s)
	}
	return all
}

func TestEachFiringHappensOnceAcrossChangesOfLeaderAndABackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	ctx, conn := testContext(t), c.dial(nil)
	const count = 100
	endless, err := conn.Put(ctx, "endless", client.Message{Body: "tick", Schedule: &client.Schedule{Every: 20 * time.Millisecond}})
	check(t, err)
	_, err = conn.Put(ctx, "counted", client.Message{Body: "tick", Schedule: &client.Schedule{Every: 20 * time.Millisecond, Count: count}})
	check(t, err)
	awaitFirings := func() {
		before := schedules(t, conn)[0].Fired
		testwait.Until(t, "more firings", func() bool { return schedules(t, conn)[0].Fired > before+2 })
	}

	awaitFirings()
	restored := newCluster(t, 1)
	c.expect("backup "+restored[0].data(), 0)
	killed := c.leader()
	killed.kill()
	awaitFirings()
	killed.start()
	c.awaitAllVoting()
	c.lead(killed)
	awaitFirings()

	for _, conn := range []*client.Client{conn, restored.start().dial(nil)} {
		testwait.Until(t, "the counted schedule to end", func() bool { return len(schedules(t, conn)) == 1 })
		wantBodies(t, conn, "counted", slices.Repeat([]string{"tick"}, count)...)
		before, sent, after := schedules(t, conn)[0].Fired, int64(len(bodies(t, conn, "endless"))), schedules(t, conn)[0].Fired
		if sent < before || sent > after {
			t.Errorf("the queue has %d messages, after %d to %d firings", sent, before, after)
		}
		check(t, conn.Unschedule(ctx, endless.ID))
	}
}
