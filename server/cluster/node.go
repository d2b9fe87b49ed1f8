package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/cluster/internal/descriptors"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// reservedDescriptors is how many descriptors clients cannot take from the node's files, and how many from its sockets.
const reservedDescriptors = 16

// Node is one member of a cluster, and the server that it lets lead.
type Node struct {
	settings *config.Cluster
	logger   *slog.Logger
	tick     time.Duration
	id       raft.ServerID
	seeded   bool // the node started with a single server's data

	server  *server.Server
	machine *machine
	log     *raftLog
	space   *space
	network *network
	monitor *monitor
	lease   *lease

	files *descriptors.Reserve

	raft       atomic.Pointer[raft.Raft] // nil until there is a cluster
	joined     atomic.Bool
	waitingFor atomic.Pointer[string]
	endpoints  atomic.Pointer[map[string]string]

	// snapshotTooLargeAt is the entry that the journal had reached when a snapshot last failed for lack of space.
	snapshotTooLargeAt atomic.Pointer[uint64]

	changing sync.Mutex // held for a change of members
	handover chan raft.Server

	transport   *transport  // set before raft is
	handingOver atomic.Bool // from the request for a transfer until the handover has ended

	awaitsCompaction atomic.Bool // the broker has been told that the journal's compaction lags

	ctx     context.Context // ends when the node is to stop
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open recovers the data directory and listens for the other nodes. Its server stands by.
func Open(o server.Options) (_ *Node, err error) {
	settings := &o.Config.Cluster
	if err := checkExposure(settings, settings.Peers...); err != nil {
		return nil, err
	}
	tls, err := tlsConfig(settings)
	if err != nil {
		return nil, err
	}
	n := &Node{settings: settings, logger: o.Logger, tick: min(settings.ElectionTimeout/4, time.Second), handover: make(chan raft.Server, 1)}
	n.monitor = &monitor{node: n, timeout: max(2*settings.ElectionTimeout, time.Second), watches: map[string]*watch{}}
	n.files = descriptors.NewReserve(reservedDescriptors)
	o.FS = n.files.FS(cmp.Or[vfs.FS](o.FS, vfs.OS{}))
	n.server, err = server.NewReplica(o, n)
	if err != nil {
		n.files.Close()
		return nil, err
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.machine = &machine{
		dir: o.Config.Data, fail: n.server.Fail, ctx: n.ctx,
		options: store.Options{FS: o.FS, Logger: o.Logger, Progress: o.Progress, OnFailure: n.server.Fail, OnCommit: n.resumeProducers},
	}
	if err = n.recover(); err == nil {
		n.space = newSpace(n.machine, n.log)
		n.lease = newLease(n.id, settings.ElectionTimeout)
		n.network, err = listen(settings.Address(settings.Node), tls, n.report)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close(), n.server.Close())
	}
	o.Logger.Info("listening", "transport", "cluster", "address", n.network.listener.Addr().String(), "node", settings.Node)
	return n, nil
}

// resumeProducers has the broker take a step if it may be waiting for the journal's compaction.
func (n *Node) resumeProducers(uint64) {
	waiting := n.awaitsCompaction.Swap(false)
	if waiting {
		n.server.Advance()
	}
}

// Server returns the node's server. Its Failed covers the node too.
func (n *Node) Server() *server.Server { return n.server }

// Start has the node take part. The endpoints are its addresses for clients, by "womp", "https" and so on.
func (n *Node) Start(endpoints map[string]string) {
	n.endpoints.Store(&endpoints)
	n.watchPeers()
	n.running.Go(func() {
		if err := n.run(); err != nil {
			n.server.Fail(err)
		}
	})
}

func (n *Node) run() error {
	if n.joined.Load() {
		// Before this node last stopped, it may have promised a leader not to vote for this long.
		pause(n.ctx, n.settings.ElectionTimeout)
	} else if err := n.awaitCluster(); err != nil {
		return err
	}
	if n.ctx.Err() != nil {
		return nil
	}
	transport := n.newTransport()
	r, err := raft.NewRaft(n.raftConfig(), n.machine, n.log, n.log, snapshots{n}, transport)
	if err != nil {
		return errors.Join(err, transport.Close())
	}
	n.raft.Store(r)
	n.running.Go(func() { n.every(n.watchPeers) })
	n.running.Go(func() { n.every(n.maintainLog) })
	n.running.Go(func() { n.every(n.refillDescriptors) })
	n.running.Go(func() { n.every(func() { n.admitIfLeading(r) }) })
	return n.followLeadership(r)
}

func (n *Node) raftConfig() *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID, c.Logger = n.id, libraryLogger(n.logger)
	c.HeartbeatTimeout = n.settings.ElectionTimeout
	c.ElectionTimeout, c.LeaderLeaseTimeout = c.HeartbeatTimeout, c.HeartbeatTimeout
	c.MaxAppendEntries = maxAppendEntries
	c.ShutdownOnRemove = false
	// The journal is always its own snapshot.
	c.NoSnapshotRestoreOnStart, c.SnapshotThreshold = true, math.MaxUint64
	return c
}

func (n *Node) every(work func()) {
	for work(); pause(n.ctx, n.tick); {
		work()
	}
}

// watchPeers makes the monitor watch the current members, and updates the space estimate and the lease.
func (n *Node) watchPeers() {
	others := map[string]string{}
	for _, p := range n.peers() {
		if p.Name != n.settings.Node {
			others[p.Address] = p.Name
		}
	}
	n.monitor.watchOnly(others)

	all := voters(n.members())
	n.space.observeFollowers(n.followerReports(all), majority(len(all))-1)
	n.lease.renew(all)
}

// followerReports returns the reports of the other members that answer.
func (n *Node) followerReports(members []raft.Server) (reports []report) {
	for _, m := range members {
		if seen := n.observationOf(m); m.ID != n.id && seen.is(m.ID) {
			reports = append(reports, seen.report)
		}
	}
	return reports
}

// maintainLog compacts the log, and makes a checkpoint of it if it is idle.
func (n *Node) maintainLog() {
	members := n.members()
	reports := n.followerReports(members)
	n.log.compact(n.space.oldestWanted(reports, len(reports)+1 >= len(members), time.Now()))
	n.log.checkpointIfIdle()
}

func (n *Node) refillDescriptors() {
	n.files.Refill()
	n.network.reserve.Refill()
}

func (n *Node) admitIfLeading(r *raft.Raft) {
	if r.State() != raft.Leader {
		return
	}
	if err := n.admit(r); err != nil {
		n.logger.Warn("a change of members is put off", "cause", err)
	}
}

// Close hands the lead over, if this node has it, and closes the data directory.
// It leaves the server standing by, for the caller to close.
func (n *Node) Close() error {
	n.stop()
	n.running.Wait()
	if r := n.raft.Load(); r != nil {
		stopped := r.Shutdown()
		n.network.close() // so that no call to another node is waited for
		_ = stopped.Error()
	}
	if n.network != nil {
		n.network.close()
	}
	n.monitor.running.Wait()
	var err error
	if journal := n.machine.journal.Load(); journal != nil {
		err = journal.Close()
	}
	if n.log != nil {
		err = errors.Join(err, n.log.Close())
	}
	n.files.Close()
	return err
}
