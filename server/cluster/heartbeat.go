package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// Raft offers to handle heartbeats on the connection's goroutine, so that a follower with a slow disk answers them
// in time. That handler changes the term and the role while Raft's main loop is using them, so a deposed leader
// can write entries in its successor's term (https://github.com/hashicorp/raft/issues/695).
//
// The transport never calls that handler. It answers a heartbeat itself if the heartbeat would change neither the
// term nor the role, and passes heartbeats to the main loop like any other call. The leader's lease depends on the
// answer, and the main loop may see the heartbeat much later. So the transport also keeps the promise that the
// answer makes: for one election timeout, this node helps to elect no other leader.

// A knownLeader is a node that has called this node as the leader of a term.
type knownLeader struct {
	term    uint64
	id      raft.ServerID
	address raft.ServerAddress
}

// leaderTracker knows the latest leader that has called this node, and what the transport has promised that leader.
type leaderTracker struct {
	timeout time.Duration
	now     func() time.Duration // a monotonic clock

	mu            sync.Mutex
	leader        knownLeader
	promisedUntil time.Duration
	votingTerm    uint64 // of the request for a vote that Raft's main loop is deciding on, or 0
}

func (l *leaderTracker) current() knownLeader {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leader
}

func (l *leaderTracker) observe(call *raft.AppendEntriesRequest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call.Term > l.leader.term {
		l.leader = knownLeader{call.Term, raft.ServerID(call.ID), raft.ServerAddress(call.Addr)}
	}
}

// promise renews the promise and reports true, if this node is a follower in the given term.
func (l *leaderTracker) promise(r *raft.Raft, term uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.votingTerm > term || r.State() != raft.Follower || r.CurrentTerm() != term {
		return false
	}
	l.promisedUntil = l.now() + l.timeout
	return true
}

// promised reports whether the promise is in force.
func (l *leaderTracker) promised() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.now() < l.promisedUntil
}

// beginVote reports whether the promise allows this vote. If so, no leader of an earlier term gets a promise until
// endVote. The leader itself may always have the vote, and so may the successor in a handover.
func (l *leaderTracker) beginVote(call *raft.RequestVoteRequest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.now() < l.promisedUntil && !call.LeadershipTransfer && raft.ServerID(call.ID) != l.leader.id {
		return false
	}
	l.votingTerm = call.Term
	return true
}

func (l *leaderTracker) endVote() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.votingTerm = 0
}

// SetHeartbeatHandler implements raft.Transport. It installs the transport's own handler in place of Raft's.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(t.handleHeartbeat)
}

// Consumer implements raft.Transport.
func (t *transport) Consumer() <-chan raft.RPC { return t.calls }

func (t *transport) handleHeartbeat(rpc raft.RPC) {
	call := rpc.Command.(*raft.AppendEntriesRequest)
	t.leader.observe(call)
	r := t.node.raft.Load()
	if r == nil || !t.leader.promise(r, call.Term) {
		t.deliver(rpc)
		return
	}
	rpc.Respond(&raft.AppendEntriesResponse{RPCHeader: t.header(), Term: call.Term, LastLog: r.LastIndex(), Success: true}, nil)
	select {
	case t.answered <- raft.RPC{Command: call, RespChan: make(chan raft.RPCResponse, 1)}:
	default: // an earlier heartbeat is still waiting for the main loop, and will reset the election timer
	}
}

// relayCalls passes the calls of other nodes to Raft's main loop, until the network closes.
func (t *transport) relayCalls() {
	for {
		select {
		case rpc := <-t.answered:
			t.deliver(rpc)
		case rpc := <-t.NetworkTransport.Consumer():
			t.relay(rpc)
		case <-t.node.network.ctx.Done():
			return
		}
	}
}

func (t *transport) relay(rpc raft.RPC) {
	switch call := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		t.leader.observe(call)
		t.relayEntries(rpc, call)
	case *raft.RequestVoteRequest:
		t.relayVote(rpc, call)
	default:
		t.deliver(rpc)
	}
}

func (t *transport) relayVote(rpc raft.RPC, call *raft.RequestVoteRequest) {
	allowed := t.leader.beginVote(call)
	if !allowed {
		rpc.Respond(&raft.RequestVoteResponse{RPCHeader: t.header(), Term: t.node.raft.Load().CurrentTerm()}, nil)
		return
	}
	defer t.leader.endVote()
	decided := make(chan raft.RPCResponse, 1)
	t.deliver(raft.RPC{Command: call, RespChan: decided})
	select {
	case answer := <-decided:
		rpc.Respond(answer.Response, answer.Error)
	case <-t.node.network.ctx.Done():
	}
}

// deliver waits until Raft's main loop takes the call, or the network closes.
func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.calls <- rpc:
	case <-t.node.network.ctx.Done():
	}
}

// superseded reports whether the leader of a later term has called. Raft's main loop learns of that only when the
// disk lets it.
func (n *Node) superseded(term uint64) bool { return n.transport.leader.current().term > term }
