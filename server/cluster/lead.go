package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// handoverTime bounds how long a node that is stopping waits for its last batches.
const handoverTime = 5 * time.Second

// followLeadership gives the server a broker for as long as Raft says that this node leads.
func (n *Node) followLeadership(r *raft.Raft) error {
	ticker := time.NewTicker(n.tick)
	defer ticker.Stop()
	for n.ctx.Err() == nil {
		if r.State() == raft.Leader && n.machine.applied.Load().Formed {
			if err := n.lead(r); err != nil {
				return err
			}
		}
		select {
		case <-r.LeaderCh():
		case <-ticker.C:
		case <-n.ctx.Done():
		}
	}
	return nil
}

// lead lasts for one term.
func (n *Node) lead(r *raft.Raft) error {
	n.machine.lent.RLock()
	t := n.beginTerm(r)
	forget := context.AfterFunc(n.ctx, func() { time.AfterFunc(handoverTime, t.end) })
	successor, err := n.serve(t)
	forget()
	t.end()
	n.machine.lent.RUnlock()
	select {
	case <-t.stopped: // or one of its entries could land among the next term's
	case <-n.ctx.Done():
	}
	if successor.ID != "" {
		n.handOver(r, successor)
	}
	return err
}

// handOver tries more than once, as Raft allows each try only one election timeout.
func (n *Node) handOver(r *raft.Raft, successor raft.Server) {
	n.logger.Info("handing over the lead", "node", nameOf(successor.ID))
	for try := 0; try < 3 && r.State() == raft.Leader; try++ {
		if err := n.await(r.LeadershipTransferToServer(successor.ID, successor.Address)); err != nil {
			n.logger.Warn("the lead was not handed over", "cause", err)
		}
	}
}

// serve returns when the server stands by again, with the node that should lead next, if any.
func (n *Node) serve(t *term) (successor raft.Server, err error) {
	select {
	case <-t.opened:
	case <-t.ended:
		return successor, nil
	}
	select {
	case <-n.handover: // asked of an earlier term
	default:
	}
	n.lease.renew(voters(n.members()))
	began := time.Now()
	if err := n.server.Lead(t); err != nil {
		if !t.lasts() {
			return successor, nil // the next leader was changing the journal under the load
		}
		return successor, err
	}
	n.logger.Info("leading the cluster", "term", t.number, "loaded-in", time.Since(began).Round(time.Millisecond))
	select {
	case <-t.ended:
		n.logger.Warn("this node has lost the lead, and drops its clients", "term", t.number)
		return successor, n.server.StandBy(true)
	case successor = <-n.handover:
	case <-n.ctx.Done():
		successor, _ = n.successor("")
	}
	err = n.server.StandBy(false)
	if t.Flush() != nil {
		return raft.Server{}, err
	}
	return successor, err
}
