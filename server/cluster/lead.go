package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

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

// lead serves as the leader for one term, and then hands the lead over if that was asked for.
func (n *Node) lead(r *raft.Raft) error {
	n.machine.inUse.RLock()
	t := n.beginTerm(r)
	go n.endWhenSuperseded(t)
	forget := context.AfterFunc(n.ctx, func() { time.AfterFunc(handoverTime, t.end) })
	successors, err := n.serve(t)
	forget()
	t.end()
	n.machine.inUse.RUnlock()
	select {
	case <-t.stopped: // otherwise one of this term's entries could land among the next term's
	case <-n.ctx.Done():
	}
	n.handOver(r, t.number, successors)
	n.endHandover()
	return err
}

// serve returns when the server stands by again, with the nodes that may be handed the lead, if any.
func (n *Node) serve(t *term) (successors []raft.Server, err error) {
	select {
	case <-t.opened:
	case <-t.ended:
		return nil, nil
	}
	n.lease.renew(voters(n.members()))
	began := time.Now()
	if err := n.server.Lead(t); err != nil {
		if !t.active() {
			return nil, nil // the load failed because the next leader was changing the journal
		}
		if vfs.IsOutOfDescriptors(err) {
			n.logger.Warn("the journal cannot be loaded yet", "cause", err)
			return nil, nil
		}
		return nil, err
	}
	n.logger.Info("leading the cluster", "term", t.number, "loaded-in", time.Since(began).Round(time.Millisecond))
	var successor raft.Server
	select {
	case <-t.ended:
		n.logger.Warn("this node has lost the lead, and drops its clients", "term", t.number)
		return nil, n.server.StandBy(true)
	case successor = <-n.handover:
	case <-n.ctx.Done():
	}
	err = n.server.StandBy(false)
	if t.Flush() != nil {
		return nil, err
	}
	return n.successors(nameOf(successor.ID)), err
}

// endWhenSuperseded ends a term whose successor has called, even while a write to a hung disk holds up Raft.
func (n *Node) endWhenSuperseded(t *term) {
	for !n.superseded(t.number) {
		select {
		case <-time.After(n.tick):
		case <-t.ended:
			return
		}
	}
	t.end()
}
