package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// foundingIndex is where a cluster's log begins. If it were 1, Raft would send a new node only entries. With any
// later index, Raft finds an earlier entry missing and sends a snapshot.
const foundingIndex = 2

// awaitCluster returns once this node, which has joined none, has founded a
// cluster or has found that there is one to take it in.
//
// Founding needs every node of --peers, and each must be new. A majority is not enough: those nodes might have
// been wiped, while an absent node holds the messages.
func (n *Node) awaitCluster() error {
	for waitingFor := ""; ; {
		reports, missing := n.collectReports()
		if i := slices.IndexFunc(reports, func(r report) bool { return r.Joined }); i >= 0 {
			if n.seeded {
				return fmt.Errorf("%s holds messages of its own, but %s is in a cluster already: "+
					"only a node with an empty data directory can join it", n.machine.dir, nameOf(reports[i].ID))
			}
			n.logger.Info("the cluster exists; waiting for its leader to take this node in")
			return nil
		}
		if missing == "" {
			var founder raft.ServerID
			founder, missing = chooseFounder(reports)
			if founder == n.id {
				return n.foundCluster(reports)
			}
		}
		n.waitingFor.Store(&missing)
		if missing != waitingFor {
			waitingFor = missing
			n.logger.Info("waiting to found the cluster", "cause", missing)
		}
		if !pause(n.ctx, n.tick/4) {
			return nil
		}
	}
}

// collectReports returns the reports of the nodes in --peers that answer, and what prevents founding, if anything.
func (n *Node) collectReports() (reports []report, obstacle string) {
	for _, p := range n.settings.Peers {
		switch seen := n.observation(p.Name, p.Address); {
		case seen.err != nil:
			obstacle = fmt.Sprintf("every node must be there, and %s is not: %v", p.Name, seen.err)
		case !slices.Equal(seen.Peers, n.peerNames()):
			obstacle = fmt.Sprintf("the --peers of %s lists other nodes: %s", p.Name, strings.Join(seen.Peers, ", "))
			fallthrough
		default:
			reports = append(reports, seen.report)
		}
	}
	return reports, obstacle
}

// chooseFounder picks the node that brings data, or else the first by name. It also says what the others wait for.
func chooseFounder(reports []report) (founder raft.ServerID, waitingFor string) {
	var all, seeded []raft.ServerID
	for _, r := range reports {
		all = append(all, r.ID)
		if r.Seeded {
			seeded = append(seeded, r.ID)
		}
	}
	switch len(seeded) {
	case 0:
		founder = slices.Min(all)
	case 1:
		founder = seeded[0]
	default:
		return "", fmt.Sprintf("%s and %s each hold a single server's data, and a cluster can begin from only one: "+
			"move the other's data directory away", nameOf(seeded[0]), nameOf(seeded[1]))
	}
	return founder, nameOf(founder) + " is to found it"
}

// foundCluster makes this node's journal the cluster's first state, with this node as the only voter. The others
// then join as any new node does.
func (n *Node) foundCluster(reports []report) error {
	var members []raft.Server
	for _, r := range reports {
		member := raft.Server{Suffrage: raft.Nonvoter, ID: r.ID, Address: raftAddress(r.ID, n.settings.Address(nameOf(r.ID)))}
		if r.ID == n.id {
			member.Suffrage = raft.Voter
		}
		members = append(members, member)
	}
	n.logger.Info("founding the cluster", "with-data", n.seeded)
	// Clear any position that the journal has from another cluster, so that it is not mistaken for this cluster's
	// after a crash.
	if err := n.machine.start(position{membership: new(membership).next(0, nil)}); err != nil {
		return err
	}
	first := position{index: foundingIndex, membership: new(membership).next(foundingIndex, members)}
	return n.rebase(foundingIndex, func() error { return n.machine.start(first) })
}
