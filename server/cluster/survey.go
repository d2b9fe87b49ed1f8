package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store"
)

// A report is what a node tells the others of itself.
type report struct {
	ID        raft.ServerID     `json:"id"`
	Peers     []string          `json:"peers"`  // the names in its --peers, sorted
	Joined    bool              `json:"joined"` // it has founded a cluster, or been given one's journal
	Seeded    bool              `json:"seeded"` // it has not, and holds a single server's data
	Role      string            `json:"role"`
	Term      uint64            `json:"term"`
	Applied   uint64            `json:"applied"`
	Full      bool              `json:"full"`
	Capacity  *capacity         `json:"capacity,omitempty"` // nil from a version that reports only Full
	Endpoints map[string]string `json:"endpoints"`          // its addresses for clients, by "womp", "https" and so on

	// SnapshotTooLarge says that it needs the leader's journal, and that its disk could not take that.
	SnapshotTooLarge bool `json:"snapshot_too_large,omitempty"`

	Format       store.Format `json:"format"`        // of its journal
	NewestFormat store.Format `json:"newest_format"` // that its version reads
}

// A sighting is the outcome of asking for a report.
type sighting struct {
	report
	lag uint64 // the entries that this node had applied when it asked, and that one had not
	err error
}

// is reports whether this very incarnation answers.
func (s sighting) is(id raft.ServerID) bool { return s.err == nil && s.ID == id }

var errNotYetAsked = errors.New("it has not answered yet")

// A survey keeps asking the other nodes how they are. Raft needs none of this.
// It serves founding, promotion, redirection and the operator.
type survey struct {
	node    *Node
	timeout time.Duration
	running sync.WaitGroup

	mu      sync.Mutex
	watches map[string]*watch // by address
}

type watch struct {
	stop context.CancelFunc
	last sighting
}

// of returns the last sighting at an address.
func (s *survey) of(address string) sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.watches[address]; w != nil {
		return w.last
	}
	return sighting{err: errNotYetAsked}
}

// cover watches just these nodes, given as names by address.
func (s *survey) cover(nodes map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.watches, func(address string, w *watch) bool {
		if nodes[address] == "" {
			w.stop()
		}
		return nodes[address] == ""
	})
	for address, name := range nodes {
		if s.watches[address] == nil {
			ctx, stop := context.WithCancel(s.node.network.ctx)
			w := &watch{stop: stop, last: sighting{err: errNotYetAsked}}
			s.watches[address] = w
			s.running.Go(func() { s.keepAsking(ctx, w, name, address) })
		}
	}
}

func (s *survey) keepAsking(ctx context.Context, w *watch, name, address string) {
	n := s.node
	var c net.Conn
	var complaint string
	for {
		var seen sighting
		applied := n.machine.index()
		if c == nil {
			c, seen.report, seen.err = n.network.dial(address, s.timeout)
		} else if seen.report, seen.err = ask(c, "", s.timeout); seen.err != nil {
			c.Close()
			c = nil
		}
		if seen.err = withoutAddresses(seen.err); seen.err == nil && nameOf(seen.ID) != name {
			seen.err = fmt.Errorf("%s is the node %s", address, nameOf(seen.ID))
		}
		if seen.err == nil {
			n.stopIfOutdated(&seen.report)
		}
		seen.lag = applied - min(applied, seen.Applied)
		s.mu.Lock()
		w.last = seen
		s.mu.Unlock()

		if !pause(ctx, n.tick) {
			break
		}
		if seen.err == nil && complaint != "" {
			complaint = ""
			n.logger.Info("a node answers", "node", name)
		} else if seen.err != nil && seen.err.Error() != complaint {
			complaint = seen.err.Error()
			n.logger.Warn("a node does not answer", "node", name, "cause", complaint)
		}
	}
	if c != nil {
		c.Close()
	}
}

// pause reports false, at once, when ctx ends.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
