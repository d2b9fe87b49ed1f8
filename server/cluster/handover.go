package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/protocol"
)

// A handover probes the successor and then sends it Raft's TimeoutNow call, which starts an election at once.
//
// It does not use Raft's LeadershipTransfer, which takes the same two steps but refuses every write until the
// successor answers, and can go on refusing for ever (https://github.com/hashicorp/raft/issues/696). A handover
// changes nothing in the leader's Raft, so the leader can give it up at any moment and serve again.

// handoverTime bounds each wait of a leader that is stopping or handing over.
const handoverTime = 5 * time.Second

var errHandingOver = protocol.Errorf(protocol.InUse, "the lead is being handed over already; try again when that has ended")

// transfer only asks for the handover, because a handover ends the connection that waits for this answer.
// The name "" stands for any node.
func (n *Node) transfer(r *raft.Raft, name string) *protocol.Error {
	if name == n.settings.Node && !n.handingOver.Load() {
		return nil
	}
	if name == n.settings.Node {
		return errHandingOver
	}
	underWay := n.handingOver.Swap(true)
	if underWay {
		return errHandingOver
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	candidates := slices.DeleteFunc(n.successors(name), func(m raft.Server) bool { return !n.observationOf(m).is(m.ID) })
	if !n.enoughAnswer(r, candidates, 1) {
		n.handingOver.Store(false)
		if name == "" {
			return protocol.Errorf(protocol.NotFound, "no other node answers and has caught up")
		}
		return protocol.Errorf(protocol.NotFound, "%s cannot lead: it does not answer, or has not caught up", name)
	}
	var successor raft.Server // the zero value stands for any node
	if name != "" {
		successor = candidates[0]
	}
	n.handover <- successor // handingOver admits one request at a time, so the channel has room
	return nil
}

// successors returns the other voters that have this name, or all other voters for the name "".
func (n *Node) successors(name string) []raft.Server {
	return slices.DeleteFunc(voters(n.members()), func(m raft.Server) bool {
		return m.ID == n.id || name != "" && name != nameOf(m.ID)
	})
}

// handOver offers the lead to one candidate after another, the quickest to answer first, until this node has
// lost the lead. The node must have stopped proposing.
func (n *Node) handOver(r *raft.Raft, term uint64, candidates []raft.Server) {
	timeout := min(n.monitor.timeout, handoverTime)
	for len(candidates) > 0 && leadsIn(r, term) {
		ctx, cancel := context.WithTimeout(n.network.ctx, timeout)
		ready := n.probe(ctx, r, candidates, 1)
		cancel()
		if len(ready) == 0 {
			n.logger.Warn("the lead was not handed over", "cause", "no successor answers and has caught up")
			return
		}
		successor := ready[0]
		n.logger.Info("handing over the lead", "node", nameOf(successor.ID))
		if err := n.offerLead(r, term, successor, timeout); err != nil {
			n.logger.Warn("the lead was not handed over", "node", nameOf(successor.ID), "cause", err)
		}
		candidates = slices.DeleteFunc(candidates, func(m raft.Server) bool { return m.ID == successor.ID })
	}
}

// offerLead has the successor start an election, and waits until a later term has a leader. A node that is
// stopping must stay that long, because the successor needs its vote.
func (n *Node) offerLead(r *raft.Raft, term uint64, successor raft.Server, timeout time.Duration) error {
	called := make(chan error, 1)
	go func() {
		call := &raft.TimeoutNowRequest{RPCHeader: n.transport.header()}
		called <- n.transport.TimeoutNow(successor.ID, successor.Address, call, new(raft.TimeoutNowResponse))
	}()
	expired := time.After(timeout)
	for !n.superseded(term) {
		select {
		case err := <-called:
			if err != nil {
				return fmt.Errorf("the successor could not be asked to start an election: %w", err)
			}
		case <-expired:
			return errors.New("the successor was not elected within " + timeout.String())
		case <-time.After(pollInterval):
			if r.State() == raft.Leader && r.CurrentTerm() > term {
				return errors.New("this node was elected again")
			}
		}
	}
	return nil
}

// endHandover forgets the request for a handover, whether it was carried out or the term ended first.
// The server must be standing by, so that no other request is under way.
func (n *Node) endHandover() {
	select {
	case <-n.handover:
	default:
	}
	n.handingOver.Store(false)
}
