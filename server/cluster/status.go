package cluster

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
)

const (
	roleJoining     = "joining"
	roleUnreachable = "unreachable"
)

func (n *Node) peerNames() []string {
	var names []string
	for _, p := range n.settings.Peers {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return names
}

func (n *Node) report() report {
	r := report{ID: n.id, Peers: n.peerNames(), Role: "follower", Joined: n.joined.Load(), Full: n.space.nearlyFull()}
	r.Format, r.NewestFormat = n.machine.journal.Load().Format(), store.NewestFormat
	r.Seeded = n.seeded && !r.Joined
	if r.Joined {
		r.Applied = n.machine.index()
	}
	if index := n.snapshotTooLargeAt.Load(); index != nil {
		r.SnapshotTooLarge = *index == n.machine.index() // otherwise it has caught up since, in one way or the other
	}
	r.Capacity = new(n.space.local()) // after Applied, so that no entry is missing from both
	if endpoints := n.endpoints.Load(); endpoints != nil {
		r.Endpoints = *endpoints
	}
	if consensus := n.raft.Load(); consensus != nil && consensus.State() != raft.Shutdown {
		r.Role, r.Term = strings.ToLower(consensus.State().String()), consensus.CurrentTerm()
	}
	if r.Role == "leader" && n.superseded(r.Term) {
		r.Role = "follower" // Raft learns of the successor only when this node's disk answers again
	}
	return r
}

func (n *Node) observation(name, address string) observation {
	if name == n.settings.Node {
		return observation{report: n.report()}
	}
	return n.monitor.latest(address)
}

func (n *Node) observationOf(m raft.Server) observation {
	_, address := n.locate(m.Address)
	return n.observation(nameOf(m.ID), address)
}

// peers lists the cluster's nodes by name: its members, or --peers on a node that has yet to join.
func (n *Node) peers() (peers []config.Peer) {
	for _, m := range n.members() {
		_, address := n.locate(m.Address)
		peers = append(peers, config.Peer{Name: nameOf(m.ID), Address: address})
	}
	if peers == nil {
		peers = slices.Clone(n.settings.Peers)
	}
	slices.SortFunc(peers, func(a, b config.Peer) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(peers)
}

// Nodes implements server.Cluster.
func (n *Node) Nodes() (nodes []protocol.NodeStats) {
	members := n.members()
	for _, p := range n.peers() {
		seen := n.observation(p.Name, p.Address)
		node := protocol.NodeStats{Name: p.Name, Role: roleUnreachable, Address: p.Address}
		if seen.err != nil {
			node.Problem = strings.ToValidUTF8(seen.err.Error(), "?")
			nodes = append(nodes, node)
			continue
		}
		node.Role, node.Advertise = seen.Role, seen.endpoint("womp", p.Address)
		node.Term, node.Applied, node.Lag = int64(seen.Term), int64(seen.Applied), int64(seen.lag)
		if !includes(voters(members), seen.ID) {
			node.Role = roleJoining
		}
		if members != nil && !includes(members, seen.ID) && (seen.Joined || seen.Seeded) {
			node.Problem = "it has data that is not this cluster's"
		} else if err := n.checkReadsJournal(&seen.report); err != nil {
			node.Problem = err.Error()
		} else if seen.SnapshotTooLarge {
			node.Problem = "it cannot catch up, because the leader's journal does not fit on its disk: give it space, or replace it"
		} else if seen.Full {
			node.Problem = "its disk is nearly full"
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// endpoint returns an address for clients. One that is bound to every interface
// gets the host by which its node is known.
func (r *report) endpoint(name, replication string) string {
	host, port, err := net.SplitHostPort(r.Endpoints[name])
	if err != nil {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _, _ = net.SplitHostPort(replication)
	}
	return net.JoinHostPort(host, port)
}

// NotLeader implements server.Cluster.
func (n *Node) NotLeader(endpoint string) *protocol.Error {
	why, leader := n.describeLeader(endpoint)
	err := protocol.Errorf(protocol.NotLeader, "node %s %s", n.settings.Node, why)
	err.Leader = leader
	return err
}

func (n *Node) describeLeader(endpoint string) (why, address string) {
	r, members := n.raft.Load(), n.members()
	if waitingFor := n.waitingFor.Load(); r == nil && waitingFor != nil && !n.joined.Load() {
		return "is waiting to found its cluster: " + *waitingFor, ""
	}
	var leader raft.ServerID
	if r != nil {
		_, leader = r.LeaderWithID()
	}
	switch {
	case r == nil:
		return "is starting", ""
	case leader == n.id && !n.machine.applied.Load().Formed:
		return "has founded the cluster, and waits for the others to catch up", ""
	case leader == n.id:
		return "is taking or leaving the lead", ""
	}
	for _, p := range n.peers() {
		if seen := n.observation(p.Name, p.Address); seen.is(leader) {
			return "is a follower; the leader is " + p.Name, seen.endpoint(endpoint, p.Address)
		}
	}
	if !includes(members, n.id) {
		return "is not a member of the cluster", ""
	}
	all := voters(members)
	return fmt.Sprintf("knows no leader; %d of the %d voting nodes answer it", n.countAnswering(all), len(all)), ""
}
