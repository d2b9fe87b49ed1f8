package cluster

import (
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// caughtUpEntries is the largest lag that counts as caught up: one call can send that many entries.
const caughtUpEntries = maxAppendEntries

func (o observation) caughtUp(id raft.ServerID) bool {
	return o.is(id) && o.Joined && o.lag <= caughtUpEntries
}

// admit takes the next step towards a vote for a node that has none. A wiped node is added beside its earlier
// incarnation, and replaces that incarnation once it has caught up.
func (n *Node) admit(r *raft.Raft) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.handingOver.Load() {
		return nil // a new entry in the log would cost the successor its election
	}
	members := n.members()
	for _, m := range members {
		name, seen := nameOf(m.ID), n.observationOf(m)
		switch {
		case seen.err == nil && !seen.Joined && !seen.Seeded && !includes(members, seen.ID):
			n.logger.Info("a node has come back empty; it has no vote until it has caught up", "node", name)
			_, address := n.locate(m.Address)
			return n.await(r.AddNonvoter(seen.ID, raftAddress(seen.ID, address), 0, callTimeout))
		case m.Suffrage == raft.Voter || !seen.caughtUp(m.ID):
			continue
		case !n.enoughAnswer(r, []raft.Server{m}, 1):
			continue // a vote for a node that has just frozen could cost the majority
		}
		for _, former := range named(members, name) {
			if former.ID != m.ID {
				if err := n.await(r.RemoveServer(former.ID, 0, callTimeout)); err != nil {
					return err
				}
			}
		}
		n.logger.Info("a node has caught up, and gets its vote", "node", name)
		return n.await(r.AddVoter(m.ID, m.Address, 0, callTimeout))
	}
	return nil
}

// await bounds the wait for one of Raft's futures, which may outlive Raft.
func (n *Node) await(future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-time.After(callTimeout):
		return errors.New("a majority did not answer in time")
	case <-n.ctx.Done():
		return errors.New("this node is stopping")
	}
}

// Change implements server.Cluster.
func (n *Node) Change(action protocol.Action, name, address string) *protocol.Error {
	if action != protocol.ActionAdd && name != "" && len(named(n.members(), name)) == 0 {
		return protocol.Errorf(protocol.NotFound, "the cluster has no node %.80q", name)
	}
	r := n.raft.Load()
	if action == protocol.ActionTransfer {
		return n.transfer(r, name)
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	switch {
	case n.handingOver.Load():
		return errHandingOver
	case action == protocol.ActionAdd:
		return n.add(r, n.members(), name, address)
	default:
		return n.remove(r, n.members(), name)
	}
}

func (n *Node) add(r *raft.Raft, members []raft.Server, name, address string) *protocol.Error {
	peer, err := config.ParsePeer(name, address)
	if err == nil {
		err = checkExposure(n.settings, peer)
	}
	if err != nil {
		return protocol.Errorf(protocol.BadHeader, "%v", err)
	}
	if len(named(members, name)) > 0 {
		return protocol.Errorf(protocol.InUse, "the cluster already has a node %s", name)
	}
	if listed := n.settings.Address(name); listed != "" && listed != peer.Address {
		return protocol.Errorf(protocol.InUse, "the leader's --peers has %s at %s: change that first, or give the new node a new name", name, listed)
	}
	c, seen, err := n.network.dial(peer.Address, n.monitor.timeout)
	if err != nil {
		return protocol.Errorf(protocol.NotFound, "start %s first, with --node and --peers: %v", name, err)
	}
	c.Close()
	switch {
	case nameOf(seen.ID) != name:
		return protocol.Errorf(protocol.NotFound, "%s is the node %s, not %s", peer.Address, nameOf(seen.ID), name)
	case seen.Joined || seen.Seeded:
		return protocol.Errorf(protocol.InUse, "%s has data already: start it with an empty data directory, and this cluster's nodes in its --peers", name)
	}
	if err := n.checkReadsJournal(&seen); err != nil {
		return protocol.Errorf(protocol.InUse, "%s cannot join: %v", name, err)
	}
	n.logger.Info("adding a node; it has no vote until it has caught up", "node", name, "address", peer.Address)
	return outcome(n.await(r.AddNonvoter(seen.ID, raftAddress(seen.ID, peer.Address), 0, callTimeout)))
}

func (n *Node) remove(r *raft.Raft, members []raft.Server, name string) *protocol.Error {
	if name == n.settings.Node {
		return protocol.Errorf(protocol.InUse, "%s is the leader: transfer the lead first", name)
	}
	rest := slices.DeleteFunc(voters(members), func(m raft.Server) bool { return nameOf(m.ID) == name })
	if answering := n.countAnswering(rest); answering < majority(len(rest)) {
		return protocol.Errorf(protocol.InUse, "without %s only %d of %d nodes would answer, which is no majority", name, answering, len(rest))
	}
	if !n.enoughAnswer(r, rest, majority(len(rest))) {
		return protocol.Errorf(protocol.InUse, "without %s there would be no majority: fewer than %d of the other %d nodes answer and have caught up", name, majority(len(rest)), len(rest))
	}
	n.logger.Info("removing a node", "node", name)
	for _, m := range named(members, name) {
		if err := n.await(r.RemoveServer(m.ID, 0, callTimeout)); err != nil {
			return outcome(err)
		}
	}
	return nil
}

// countAnswering counts the members that answer.
func (n *Node) countAnswering(members []raft.Server) (count int) {
	for _, m := range members {
		if n.observationOf(m).is(m.ID) {
			count++
		}
	}
	return count
}

func outcome(err error) *protocol.Error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(protocol.StoreFailed, "the outcome of this change is unknown: %v", err)
}
