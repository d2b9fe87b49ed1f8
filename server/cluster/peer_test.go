//go:build unix

package cluster

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server/config"
)

// A peer is a node's real port and transport. The test either gives it a Raft with a log in memory, or makes and
// answers its calls.
type peer struct {
	*Node
	t       *testing.T
	address raft.ServerAddress
	clock   atomic.Int64
}

func newPeer(t *testing.T, name string) *peer {
	p := &peer{t: t, Node: &Node{id: newID(name), logger: slog.New(slog.DiscardHandler), tick: time.Millisecond}}
	p.ctx, p.machine, p.log = t.Context(), &machine{}, &raftLog{}
	p.settings = &config.Cluster{Node: name, ElectionTimeout: time.Hour}
	p.monitor = &monitor{node: p.Node, timeout: time.Minute, watches: map[string]*watch{}}
	p.lease = newLease(p.id, p.settings.ElectionTimeout)
	p.lease.now = func() time.Duration { return time.Duration(p.clock.Load()) }
	var err error
	p.network, err = listen("127.0.0.1:0", nil, func() report { return report{ID: p.id} })
	must(t, err)
	address := p.network.listener.Addr().String()
	p.settings.Peers, p.address = []config.Peer{{Name: name, Address: address}}, raftAddress(p.id, address)
	transport := p.newTransport()
	t.Cleanup(func() { must(t, transport.Close()) })
	return p
}

// heldLog is a log whose writes wait while the test holds it, as those to a slow disk do.
type heldLog struct {
	*raft.InmemStore
	held             atomic.Bool
	writing, release chan struct{}
}

func (l *heldLog) StoreLogs(entries []*raft.Log) error {
	wasHeld := l.held.Swap(false)
	if wasHeld {
		close(l.writing)
		<-l.release
	}
	return l.InmemStore.StoreLogs(entries)
}

// startRaft starts the peer in term 1, with one entry in its log and the others as fellow voters.
func (p *peer) startRaft(c *raft.Config, others ...*peer) (*raft.Raft, *heldLog) {
	log := &heldLog{InmemStore: raft.NewInmemStore(), writing: make(chan struct{}), release: make(chan struct{})}
	var members raft.Configuration
	for _, member := range append(others, p) {
		members.Servers = append(members.Servers, raft.Server{ID: member.id, Address: member.address})
	}
	snapshots := raft.NewInmemSnapshotStore()
	must(p.t, raft.BootstrapCluster(c, log, log, snapshots, p.transport, members))
	r, err := raft.NewRaft(c, &raft.MockFSM{}, log, log, snapshots, p.transport)
	must(p.t, err)
	p.raft.Store(r)
	p.t.Cleanup(func() {
		close(log.release)
		r.Shutdown()
	})
	return r, log
}

// quickConfig has a lone voter elect itself at once.
func (p *peer) quickConfig() *raft.Config {
	const timeout = 10 * time.Millisecond
	c := p.raftConfig()
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = timeout, timeout, timeout
	return c
}

// startLeading returns once the peer leads a cluster of its own, and has nothing left to write.
func (p *peer) startLeading() (*raft.Raft, *heldLog) {
	r, log := p.startRaft(p.quickConfig())
	<-r.LeaderCh()
	must(p.t, r.Barrier(0).Error())
	return r, log
}

func (p *peer) appendEntries(to *peer, call raft.AppendEntriesRequest) error {
	var answer raft.AppendEntriesResponse
	call.RPCHeader = p.transport.header()
	err := p.transport.NetworkTransport.AppendEntries(to.id, to.address, &call, &answer)
	if err == nil && !answer.Success {
		return errors.New("the call was rejected")
	}
	return err
}

func (p *peer) voteRequest(term uint64, handover bool) *raft.RequestVoteRequest {
	return &raft.RequestVoteRequest{RPCHeader: p.transport.header(), Term: term, LastLogIndex: 9, LastLogTerm: 1, LeadershipTransfer: handover}
}

// answerVotes has the peer answer every request for its vote in the term that termFor gives, and counts them.
func (p *peer) answerVotes(termFor func(*raft.RequestVoteRequest) uint64) *atomic.Int64 {
	var asked atomic.Int64
	go func() {
		for {
			select {
			case rpc := <-p.transport.Consumer():
				asked.Add(1)
				rpc.Respond(&raft.RequestVoteResponse{Term: termFor(rpc.Command.(*raft.RequestVoteRequest))}, nil)
			case <-p.network.ctx.Done():
				return
			}
		}
	}()
	return &asked
}

func sameTerm(call *raft.RequestVoteRequest) uint64 { return call.Term }
