//go:build unix

package cluster_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store/vfs"
)

func TestSendsAreRefusedOnceAMajoritysDisksAreNearlyFull(t *testing.T) {
	t.Parallel()
	const roomy, tight = 1 << 30, 40 << 20
	c := newCluster(t, 3)
	hosts := c.startOnMemory(roomy, "<config/>", "2s")
	followers, conn, ctx := c.without(c.leader()), c.dial(nil), testContext(t)
	sendEndsIn := func(want error) func() bool {
		return func() bool {
			_, err := conn.Put(ctx, "q", client.Message{Body: "x"})
			return errors.Is(err, want)
		}
	}

	hosts[followers[0]].disk().SetCapacity(tight)
	testwait.Until(t, "the full disk to show", func() bool {
		nodes, _ := conn.Nodes(ctx)
		return slices.ContainsFunc(nodes, func(n protocol.NodeStats) bool { return n.Problem == "its disk is nearly full" })
	})
	put(t, conn, "q", "a majority has room")

	hosts[followers[1]].disk().SetCapacity(tight)
	testwait.Until(t, "a refusal", sendEndsIn(protocol.StoreFull))
	d, err := conn.Get(ctx, "q", nil)
	check(t, err)
	check(t, d.Ack(ctx))

	hosts[followers[1]].disk().SetCapacity(roomy)
	testwait.Until(t, "a confirmation", sendEndsIn(nil))
}

func TestASendThatAMajorityCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	const small = 16 << 20
	c := newCluster(t, 3)
	hosts := c.startOnMemory(small, "<config/>", "2s")
	hosts[c.leader()].disk().SetCapacity(1 << 30)
	conn, ctx := c.dial(nil), testContext(t)
	put(t, conn, "q", "small")
	for _, size := range []int{20 << 20, 9 << 20} { // the second would fit once, but not in both the log and the journal
		if _, err := conn.Put(ctx, "q", client.Message{Body: strings.Repeat("x", size)}); !errors.Is(err, protocol.StoreFull) {
			t.Fatalf("a send of %d MiB to disks of %d MiB gave %v", size>>20, small>>20, err)
		}
	}
	sent := 0
	testwait.Until(t, "messages to fill half of a disk", func() bool { // room comes back as the log drops its copies
		sent += fill(t, conn, "q", 100<<10)
		return sent*100<<10 > small/2
	})
	drain(t, conn, "q", 1+sent)
}

func TestTheLogGivesItsSpaceBack(t *testing.T) {
	t.Parallel()
	const size = 16 << 20
	c := newCluster(t, 3)
	hosts := c.startOnMemory(size, "<config/>", "2s")
	conn, ctx := c.dial(nil), testContext(t)
	for range 6 { // far fewer entries than one call to a follower may hold, and more bytes than the disk has
		testwait.Until(t, "room for a large message", func() bool {
			_, err := conn.Put(ctx, "q", client.Message{Body: strings.Repeat("x", size/4)})
			return err == nil
		})
		drain(t, conn, "q", 1)
	}
	for n, h := range hosts {
		testwait.Until(t, n.name+" to free its disk", func() bool { return h.disk().Used() < size/4 })
	}
}

func TestAFollowerWhoseDiskIsFullWaitsForSpace(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	hosts := c.startOnMemory(64<<20, "<config/>", "2s")
	follower, conn := c.without(c.leader())[0], c.dial(nil)
	disk := hosts[follower].disk()
	disk.SetCapacity(disk.Used())
	var sent []string
	for i := range 10 {
		sent = append(sent, strings.Repeat(string(rune('a'+i)), 200<<10))
	}
	put(t, conn, "q", sent...)
	testwait.Until(t, "the follower to run out of space", func() bool { return follower.logged("cannot store entries") })

	disk.SetCapacity(64 << 20)
	testwait.Until(t, "the follower to lead", func() bool { return conn.TransferLeadership(testContext(t), follower.name) == nil && follower.ready() })
	wantBodies(t, conn, "q", sent...)
}

func TestAFollowerThatHasNoRoomForTheJournalSaysSo(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	c := newCluster(t, 3)
	hosts := c.startOnMemory(size, "<config/>", "2s")
	away, conn := hosts[c.without(c.leader())[0]], c.dial(nil)
	check(t, away.daemon.Close())
	away.daemon = nil
	var logsCut atomic.Int32
	for _, n := range c.without(away.node) {
		hosts[n].intercept(func(call vfs.Call) {
			if call.Op == vfs.OpRemove && call.Name == "0000000001.log" {
				logsCut.Add(1)
			}
		})
	}
	for range 8 {
		put(t, conn, "q", strings.Repeat("x", size/64))
	}
	testwait.Until(t, "the others to drop the start of their logs", func() bool { return logsCut.Load() == 2 })
	cannotCatchUp := func() bool {
		nodes, err := conn.Nodes(testContext(t))
		check(t, err)
		return slices.ContainsFunc(nodes, func(n protocol.NodeStats) bool {
			return n.Name == away.name && strings.Contains(n.Problem, "the leader's journal does not fit")
		})
	}

	away.disk().SetCapacity(away.disk().Used() + size/32)
	away.boot()
	testwait.Until(t, "the problem to show", cannotCatchUp)
	away.disk().SetCapacity(size)
	testwait.Until(t, "the problem to pass", func() bool { return !cannotCatchUp() && away.logged("this node has the leader's journal") })
}

// fill sends messages of a size until one is refused for lack of room, and returns how many were stored.
func fill(t *testing.T, conn *client.Client, queue string, size int) (stored int) {
	t.Helper()
	for ctx := testContext(t); ; stored++ {
		_, err := conn.Put(ctx, queue, client.Message{Body: strings.Repeat("x", size)})
		if errors.Is(err, protocol.StoreFull) {
			return stored
		}
		check(t, err)
	}
}

// drain consumes a queue that must hold just so many messages.
func drain(t *testing.T, conn *client.Client, queue string, messages int) {
	t.Helper()
	ctx := testContext(t)
	for range messages {
		d, err := conn.Get(ctx, queue, nil)
		check(t, err)
		check(t, d.Ack(ctx))
	}
	wantBodies(t, conn, queue)
}
