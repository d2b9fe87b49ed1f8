//go:build unix

package cluster_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/store/vfs"
)

func TestProducersWaitForTheLeadersCompactionAndThenGoOn(t *testing.T) {
	t.Parallel()
	const segmentBytes, rounds = 256 << 10, 16
	c := newCluster(t, 3)
	hosts := c.startOnMemory(64*segmentBytes, "<config/>", "2s")
	leader, conn, ctx := hosts[c.leader()], c.dial(nil), testContext(t)
	put(t, conn, "still", "pins the first segment")
	readable := make(chan struct{})
	allowReads := sync.OnceFunc(func() { close(readable) })
	defer allowReads()
	leader.intercept(func(call vfs.Call) {
		if call.Op == vfs.OpRead && filepath.Ext(call.Name) == ".segment" {
			<-readable
		}
	})

	waited := testwait.HeldBack(t, rounds, func() error {
		_, err := conn.Put(ctx, "flow", client.Message{Body: strings.Repeat("x", segmentBytes/2)})
		if err == nil {
			_, err = conn.Purge(ctx, "flow")
		}
		return err
	}, allowReads)
	if !waited {
		t.Errorf("%d segments flowed past a compaction that could not read", rounds/2)
	}
}
