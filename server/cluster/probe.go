package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// probeTimeout is how long a leader that goes on serving waits for a member to answer a probe.
	probeTimeout = 3 * time.Second
	// pollInterval is the pause between probes, and between looks at Raft's state during a handover.
	pollInterval = 5 * time.Millisecond
)

// probe returns the members that answer now and hold every entry that this node has applied, quickest first.
// It returns as soon as it has the needed number, and with fewer once ctx has ended or no more can answer.
//
// The monitor's last observation may be seconds old, so it still shows a node that has just frozen. A step that
// would stop the cluster if a member were frozen therefore probes that member first.
func (n *Node) probe(ctx context.Context, r *raft.Raft, members []raft.Server, needed int) []raft.Server {
	term := r.CurrentTerm()
	if !leadsIn(r, term) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A follower accepts this call, which has no entries, only if the follower's log holds the previous entry.
	applied := n.machine.applied.Load()
	call := &raft.AppendEntriesRequest{RPCHeader: n.transport.header(), Term: term, PrevLogEntry: applied.index, PrevLogTerm: applied.term}

	type result struct {
		member   raft.Server
		accepted bool
	}
	results := make(chan result, len(members))
	for _, m := range members {
		go func() { results <- result{m, m.ID == n.id || n.repeatUntilAccepted(ctx, r, m, call)} }()
	}
	var ready []raft.Server
	for waiting := len(members); waiting > 0 && len(ready) < needed; waiting-- {
		select {
		case answer := <-results:
			if answer.accepted {
				ready = append(ready, answer.member)
			}
		case <-ctx.Done():
			return ready
		}
	}
	return ready
}

// repeatUntilAccepted reports false when the member cannot be reached, ctx ends, or this node loses the lead.
func (n *Node) repeatUntilAccepted(ctx context.Context, r *raft.Raft, m raft.Server, call *raft.AppendEntriesRequest) bool {
	for leadsIn(r, call.Term) {
		var answer raft.AppendEntriesResponse
		err := redial(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return n.transport.NetworkTransport.AppendEntries(m.ID, m.Address, call, &answer)
		})
		if err != nil || answer.Success {
			return err == nil
		}
		pause(ctx, pollInterval)
	}
	return false
}

// enoughAnswer reports whether the needed number of members answer a probe within probeTimeout.
func (n *Node) enoughAnswer(r *raft.Raft, members []raft.Server, needed int) bool {
	ctx, cancel := context.WithTimeout(n.ctx, probeTimeout)
	defer cancel()
	return len(n.probe(ctx, r, members, needed)) >= needed
}

// leadsIn reports whether this node is the leader of the given term.
func leadsIn(r *raft.Raft, term uint64) bool {
	return r.State() == raft.Leader && r.CurrentTerm() == term
}
