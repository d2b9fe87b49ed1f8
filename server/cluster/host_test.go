//go:build unix

package cluster_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
	"github.com/wompmq/womp/store/vfs"
)

// A host runs a node inside the test, on a disk that can fill up, stall and lose power.
type host struct {
	*node
	config  *config.Config
	logger  *slog.Logger
	memory  atomic.Pointer[vfs.Memory]
	daemon  *daemon.Daemon
	stalled sync.RWMutex // every sync waits while it is locked
	ahead   atomic.Int64 // the time.Duration by which the broker's clock is ahead
}

func (n *node) newHost(disk *vfs.Memory, configXML, electionTimeout string) *host {
	cfg, err := config.Parse("config.xml", []byte(configXML))
	check(n.t, err)
	for flag, value := range map[string]string{
		"node": n.name, "peers": n.peers, "listen": n.wire, "http": n.http, "stomp": "off", "data": n.data(), "election-timeout": electionTimeout,
	} {
		check(n.t, cfg.SetFlag(flag, value))
	}
	log, err := os.Create(filepath.Join(n.dir, "log"))
	check(n.t, err)
	h := &host{node: n, config: cfg, logger: slog.New(slog.NewTextHandler(log, nil))}
	h.memory.Store(disk)
	n.t.Cleanup(func() {
		if h.daemon != nil {
			check(n.t, h.daemon.Close())
		}
		log.Close()
	})
	return h
}

func (c cluster) startOnMemory(diskBytes int64, configXML, electionTimeout string) map[*node]*host {
	hosts := map[*node]*host{}
	for _, n := range c {
		disk := vfs.NewMemory()
		disk.SetCapacity(diskBytes)
		hosts[n] = n.newHost(disk, configXML, electionTimeout)
		hosts[n].boot()
	}
	c.awaitAllVoting()
	return hosts
}

func (h *host) disk() *vfs.Memory { return h.memory.Load() }

func (h *host) boot() {
	h.t.Helper()
	h.intercept(func(vfs.Call) {})
	var err error
	clock := func() time.Time { return time.Now().Add(time.Duration(h.ahead.Load())) }
	h.daemon, err = daemon.Start(server.Options{Config: h.config, FS: h.disk(), Logger: h.logger, Clock: clock})
	check(h.t, err)
}

// intercept calls f before each call to the disk.
func (h *host) intercept(f func(vfs.Call)) {
	h.disk().Intercept(func(call vfs.Call) error {
		if call.Op == vfs.OpSync {
			h.stalled.RLock()
			defer h.stalled.RUnlock()
		}
		f(call)
		return nil
	})
}

// reboot stops a node whose disk has halted, and starts it on what a power loss leaves of that disk.
func (h *host) reboot(seed uint64) {
	h.t.Helper()
	h.logger.Info("the test cuts the power")
	// Some errors keep only the text of their cause.
	if err := h.daemon.Close(); err != nil && !strings.Contains(err.Error(), vfs.ErrHalted.Error()) {
		h.t.Errorf("%s had stopped: %v", h.name, err)
	}
	h.daemon = nil
	h.memory.Store(h.disk().Crash(seed))
	h.boot()
}
