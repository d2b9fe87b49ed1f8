package cluster

import (
	"fmt"

	"github.com/wompmq/womp/store"
)

// The leader raises the cluster's format with an ordinary batch, and only after CheckFormat.
// A node that cannot read the new format never applies that batch: the batch's entry
// names the format, and so does the header of every later snapshot.

// reads reports whether a node can read the format f. A node that does not say reads only the first.
func (r *report) reads(f store.Format) bool { return f <= max(r.NewestFormat, store.FirstFormat) }

// CheckFormat names a member, with or without a vote, that is not known to read f. It does not block.
func (n *Node) CheckFormat(f store.Format) error {
	for _, p := range n.peers() {
		if p.Name == n.settings.Node {
			continue
		}
		switch seen := n.monitor.latest(p.Address); {
		case seen.err != nil:
			return fmt.Errorf("the node %s does not answer, so its version is unknown; start it or remove it", p.Name)
		case !seen.reads(f):
			return fmt.Errorf("the node %s runs an older womp; upgrade it", p.Name)
		}
	}
	return nil
}

// checkReadsJournal says why another node could not take this node's journal.
func (n *Node) checkReadsJournal(other *report) error {
	if f := n.machine.journal.Load().Format(); !other.reads(f) {
		return fmt.Errorf("it runs an older womp, which cannot read the cluster's journal format %d; upgrade it", f)
	}
	return nil
}

// stopIfOutdated stops this node when another node of its cluster holds a format that this one cannot read.
// A node that needs a snapshot would otherwise be sent one, and refuse it, for ever.
func (n *Node) stopIfOutdated(other *report) {
	sameCluster := other.Joined && (!n.joined.Load() || includes(n.members(), other.ID))
	if sameCluster && other.Format > store.NewestFormat {
		n.server.Fail(fmt.Errorf("the cluster is in journal format %d, as the node %s reports, and this version of womp reads only formats up to %d: use a newer womp",
			other.Format, nameOf(other.ID), store.NewestFormat))
	}
}
