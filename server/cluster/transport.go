package cluster

import (
	"errors"
	"io"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/singleflight"
)

const (
	maxAppendEntries = 64
	callTimeout      = 10 * time.Second
	pooledConns      = 2 // to each node: one for entries, one for heartbeats
	// A leader whose disk is stuck for this many election timeouts falls silent.
	// Raft's heartbeats need no disk, so it would keep the lead and confirm nothing.
	stallTimeouts = 25
)

var (
	errStalled       = errors.New("this node's disk does not answer, so it lets the others elect a leader")
	errPromised      = errors.New("this node has answered a leader within the election timeout, so it asks for no votes yet")
	errLeaderRemains = errors.New("the leader has not stepped down, so this node asks for no other votes")
)

// transport wraps Raft's network transport. It adds the lease, retries, and its own handling of heartbeats.
type transport struct {
	*raft.NetworkTransport
	node   *Node
	leader *leaderTracker

	calls       chan raft.RPC      // to Raft's main loop
	answered    chan raft.RPC      // a heartbeat that the transport has answered, and the main loop has yet to see
	leaderVotes singleflight.Group // by term
}

// newTransport makes the node's transport, and sets n.transport.
func (n *Node) newTransport() *transport {
	n.transport = &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: raftStream{n}, Logger: libraryLogger(n.logger), Timeout: callTimeout, MaxPool: pooledConns,
			MaxRPCsInFlight: 1, // as there is one proposal at a time
		}),
		node:     n,
		leader:   &leaderTracker{timeout: n.settings.ElectionTimeout, now: n.lease.now},
		calls:    make(chan raft.RPC),
		answered: make(chan raft.RPC, 1),
	}
	go n.transport.relayCalls()
	return n.transport
}

// header names this node in a call or an answer that does not come from Raft itself.
func (t *transport) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.node.id), Addr: []byte(t.LocalAddr())}
}

// AppendEntries waits for a node that is away. Raft would back off for up to
// 10 s, and confirm nothing for that long if the majority came to need that node.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, call *raft.AppendEntriesRequest, answer *raft.AppendEntriesResponse) error {
	n, heartbeat := t.node, call.PrevLogEntry == 0 && len(call.Entries) == 0
	if heartbeat && n.log.stalled(stallTimeouts*n.settings.ElectionTimeout) {
		return errStalled
	}
	for {
		sent := n.lease.now()
		err := t.NetworkTransport.AppendEntries(id, target, call, answer)
		if err == nil && answer.Success && n.lease.accepted(id, call.Term, sent) {
			n.lease.renew(voters(n.members()))
		}
		if err == nil || heartbeat || !t.awaitReachable(id, target, call.Term) {
			return err
		}
	}
}

// InstallSnapshot sends the journal. Like AppendEntries, it returns a failure only once the node can be tried
// again.
func (t *transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, call *raft.InstallSnapshotRequest, answer *raft.InstallSnapshotResponse, data io.Reader) error {
	t.node.logger.Info("sending the journal", "node", nameOf(id), "bytes", call.Size)
	t.node.space.noteSnapshot(id, call.LastLogIndex)
	err := redial(func() error { return t.checkConnection(id, target, call) })
	if err == nil {
		err = t.NetworkTransport.InstallSnapshot(id, target, call, answer, data)
	}
	if err != nil {
		t.node.logger.Warn("the journal could not be sent", "node", nameOf(id), "cause", err)
		if closer, ok := data.(io.Closer); ok {
			closer.Close() // the snapshot would otherwise pin its segments during the wait
		}
		t.awaitReachable(id, target, call.Term)
	}
	return err
}

// checkConnection sends a heartbeat, so that a dead connection is found before a snapshot is started on it.
func (t *transport) checkConnection(id raft.ServerID, target raft.ServerAddress, call *raft.InstallSnapshotRequest) error {
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: call.RPCHeader, Term: call.Term}
	return t.NetworkTransport.AppendEntries(id, target, heartbeat, new(raft.AppendEntriesResponse))
}

// awaitReachable reports true once a member answers, and false once there is no more need to reach it.
func (t *transport) awaitReachable(id raft.ServerID, target raft.ServerAddress, term uint64) bool {
	n := t.node
	_, address := n.locate(target)
	for {
		time.Sleep(min(n.tick/4, 25*time.Millisecond))
		if r := n.raft.Load(); r == nil || !leadsIn(r, term) || !includes(n.members(), id) {
			return false
		}
		if n.monitor.latest(address).is(id) {
			return true
		}
	}
}

// RequestPreVote implements raft.WithPreVote.
func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, call *raft.RequestPreVoteRequest, answer *raft.RequestPreVoteResponse) error {
	return redial(func() error { return t.NetworkTransport.RequestPreVote(id, target, call, answer) })
}

// RequestVote implements raft.Transport. A candidate votes for itself, so it keeps its promise to the leader by
// asking for no votes.
//
// In a handover the voters waive their promises. A successor that was frozen may start that election long after
// the leader has given up and resumed deliveries, so it asks the others only once the leader has stepped down.
func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress, call *raft.RequestVoteRequest, answer *raft.RequestVoteResponse) error {
	if call.LeadershipTransfer {
		leader := t.leader.current()
		vote, err := t.askLeaderToStepDown(leader, call)
		if id == leader.id {
			*answer = vote
			return err
		}
		// A leader whose port is closed has exited. An older version may exit before its answer is sent.
		if err != nil && !errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
	} else if t.leader.promised() {
		return errPromised
	}
	return redial(func() error { return t.NetworkTransport.RequestVote(id, target, call, answer) })
}

// askLeaderToStepDown asks for the vote of the leader of the term before the call's. Whether or not that leader
// grants the vote, it has stepped down if it answers in the call's term.
func (t *transport) askLeaderToStepDown(leader knownLeader, call *raft.RequestVoteRequest) (raft.RequestVoteResponse, error) {
	if leader.term+1 != call.Term {
		return raft.RequestVoteResponse{}, errLeaderRemains
	}
	vote, err, _ := t.leaderVotes.Do(strconv.FormatUint(call.Term, 10), func() (any, error) {
		var answer raft.RequestVoteResponse
		err := redial(func() error { return t.NetworkTransport.RequestVote(leader.id, leader.address, call, &answer) })
		if err == nil && answer.Term < call.Term {
			err = errLeaderRemains
		}
		return answer, err
	})
	return vote.(raft.RequestVoteResponse), err
}

// redial repeats a call that fails, to get past dead connections in the pool. Each of those would otherwise cost
// an election.
func redial(call func() error) (err error) {
	for range pooledConns + 1 {
		if err = call(); err == nil {
			break
		}
	}
	return err
}
