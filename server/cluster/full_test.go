//go:build unix

package cluster_test

import (
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
	"github.com/wompmq/womp/store/vfs"
)

// startOn runs a node inside the test, with its journal on a disk whose size can change.
func (n *node) startOn(disk *vfs.Memory) {
	cfg := config.Default()
	for flag, value := range map[string]string{
		"node": n.name, "peers": n.peers, "listen": n.wire, "http": n.http, "stomp": "off", "data": n.data(), "election-timeout": "2s",
	} {
		check(n.t, cfg.SetFlag(flag, value))
	}
	d, err := daemon.Start(server.Options{Config: cfg, FS: disk, Logger: slog.New(slog.DiscardHandler)})
	check(n.t, err)
	n.t.Cleanup(func() { check(n.t, d.Close()) })
}

func TestSendsAreRefusedOnceAMajoritysDisksAreNearlyFull(t *testing.T) {
	t.Parallel()
	const roomy, tight = 1 << 30, 40 << 20
	c, disks := newCluster(t, 3), map[*node]*vfs.Memory{}
	for _, n := range c {
		disks[n] = vfs.NewMemory()
		disks[n].SetCapacity(roomy)
		n.startOn(disks[n])
	}
	followers, conn, ctx := c.without(c.leader()), c.dial(nil), patient(t)
	sendEndsIn := func(want error) func() bool {
		return func() bool {
			_, err := conn.Put(ctx, "q", client.Message{Body: "x"})
			return errors.Is(err, want)
		}
	}

	disks[followers[0]].SetCapacity(tight)
	eventually(t, "the full disk to show", func() bool {
		nodes, _ := conn.Nodes(ctx)
		return slices.ContainsFunc(nodes, func(n protocol.NodeStats) bool { return n.Problem == "its disk is nearly full" })
	})
	put(t, conn, "q", "a majority has room")

	disks[followers[1]].SetCapacity(tight)
	eventually(t, "a refusal", sendEndsIn(protocol.StoreFull))
	d, err := conn.Get(ctx, "q", nil)
	check(t, err)
	check(t, d.Ack(ctx))

	disks[followers[1]].SetCapacity(roomy)
	eventually(t, "a confirmation", sendEndsIn(nil))
}
