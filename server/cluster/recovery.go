package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server/cluster/internal/raftlog"
	"github.com/wompmq/womp/store"
)

// logDirectory is in the data directory, beside the journal's files.
const logDirectory = "raft"

// What a node keeps beside Raft's term and vote.
var (
	keyID = []byte("womp/id")
	// keyBase is the index at which the journal last began afresh, with an empty
	// log: by founding or from a snapshot. It is 0 until the node has joined.
	keyBase     = []byte("womp/base")
	keyBaseTerm = []byte("womp/base-term")
	// keyRebasing is what keyBase will be, while the journal is being replaced.
	keyRebasing = []byte("womp/rebasing")
)

// Owns reports whether a data directory belongs to a node of a cluster. Nothing else may change such a directory,
// because the other nodes would never learn of the change.
func Owns(data string) bool {
	for _, name := range []string{raftlog.StateName, raftlog.MarkerName} {
		if _, err := os.Stat(filepath.Join(data, logDirectory, name)); err == nil {
			return true
		}
	}
	return false
}

// recover opens the journal and the log, and makes sure that neither has lost
// anything that the other knows of.
func (n *Node) recover() (err error) {
	if err := n.machine.open(); err != nil {
		return err
	}
	n.machine.options.Progress = nil
	n.log, err = openLog(n.machine, n.logger, n.server.Synced)
	if err != nil {
		return err
	}
	if err := n.identify(); err != nil {
		return err
	}
	return n.resume()
}

// resume finishes an interrupted rebase, finds out whether the node has joined, and checks the log against the
// journal.
func (n *Node) resume() error {
	rebasing, err := n.log.GetUint64(keyRebasing)
	if err == nil && rebasing != 0 {
		err = n.finishRebase(rebasing)
	}
	if err != nil {
		return err
	}
	base, err := n.log.GetUint64(keyBase)
	if err != nil {
		return err
	}
	if base == 0 {
		n.seeded, err = holdsAnything(n.machine.journal.Load())
		return err
	}
	term, err := n.log.GetUint64(keyBaseTerm)
	if err != nil {
		return err
	}
	n.log.base.Store(&raft.Log{Index: base, Term: term, Type: raft.LogNoop})
	n.joined.Store(true)
	first, last := n.log.Bounds()
	if err := checkLog(n.machine.dir, first, last, n.machine.index(), base); err != nil {
		return damaged(n.machine.dir, err)
	}
	return nil
}

func (n *Node) identify() error {
	id, err := n.log.Get(keyID)
	if err != nil {
		return err
	}
	n.id = raft.ServerID(id)
	if n.id == "" {
		n.id = newID(n.settings.Node)
		return n.log.Set(keyID, []byte(n.id))
	}
	if nameOf(n.id) != n.settings.Node {
		return fmt.Errorf("%s belongs to the node %s, but --node is %s", n.machine.dir, nameOf(n.id), n.settings.Node)
	}
	return nil
}

func holdsAnything(journal *store.Journal) (bool, error) {
	found := errors.New("found")
	err := journal.Values(func(string, string) error { return found })
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}

// checkLog compares the bounds of the log with the entry that the journal has
// reached, and with the entry at which the journal last began afresh.
func checkLog(dir string, first, last, applied, base uint64) error {
	switch {
	case applied < base || first > applied+1:
		return fmt.Errorf("the journal has been replaced or salvaged: it is at entry %d of the cluster's log, and was at %d or later", applied, max(base+1, first)-1)
	case last < applied && (last != 0 || applied != base):
		return fmt.Errorf("the cluster's log in %s ends at entry %d, but it once held entry %d", filepath.Join(dir, logDirectory), last, applied)
	}
	return nil
}

// rebase calls change to bring the journal to an index that the log does not lead up to, and empties the log. A
// crash leaves both as they were, or else the next start finishes the rebase.
func (n *Node) rebase(index uint64, change func() error) error {
	if err := n.log.SetUint64(keyRebasing, index); err != nil {
		return err
	}
	if err := change(); err != nil {
		if n.machine.index() == index {
			return err // the journal may have changed after all, and the next start must see to it
		}
		return errors.Join(err, n.finishRebase(index))
	}
	return n.finishRebase(index)
}

func (n *Node) finishRebase(index uint64) error {
	if p := n.machine.applied.Load(); p.index == index {
		if err := n.log.clear(); err != nil {
			return err
		}
		if err := errors.Join(n.log.SetUint64(keyBaseTerm, p.term), n.log.SetUint64(keyBase, index)); err != nil {
			return err
		}
		n.log.base.Store(&raft.Log{Index: index, Term: p.term, Type: raft.LogNoop})
		n.joined.Store(true)
	}
	return n.log.SetUint64(keyRebasing, 0)
}
