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

// A report is the status that a node sends to the other nodes.
type report struct {
	ID        raft.ServerID     `json:"id"`
	Peers     []string          `json:"peers"`  // the names in its --peers, sorted
	Joined    bool              `json:"joined"` // it has founded a cluster, or been given one's journal
	Seeded    bool              `json:"seeded"` // it has not joined, and holds a single server's data
	Role      string            `json:"role"`
	Term      uint64            `json:"term"`
	Applied   uint64            `json:"applied"`
	Full      bool              `json:"full"`
	Capacity  *capacity         `json:"capacity,omitempty"` // nil from a version that reports only Full
	Endpoints map[string]string `json:"endpoints"`          // its addresses for clients, by "womp", "https" and so on

	// SnapshotTooLarge says that it needs the leader's journal, and that its disk could not take that.
	SnapshotTooLarge bool `json:"snapshot_too_large,omitempty"`

	Format       store.Format `json:"format"`        // of its journal
	NewestFormat store.Format `json:"newest_format"` // the newest format that its version reads
}

// An observation is the outcome of asking a node for its report.
type observation struct {
	report
	lag uint64 // how many entries the other node was behind this node when it was asked
	err error
}

// is reports whether this very incarnation answers.
func (o observation) is(id raft.ServerID) bool { return o.err == nil && o.ID == id }

var errNotYetAsked = errors.New("it has not answered yet")

// A monitor keeps asking the other nodes for their reports. Raft needs none of this. The reports serve founding,
// the promotion of non-voters, the redirection of clients, and the operator.
type monitor struct {
	node    *Node
	timeout time.Duration
	running sync.WaitGroup

	mu      sync.Mutex
	watches map[string]*watch // by address
}

type watch struct {
	stop context.CancelFunc
	last observation
}

// latest returns the last observation of the node at an address.
func (m *monitor) latest(address string) observation {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.watches[address]; w != nil {
		return w.last
	}
	return observation{err: errNotYetAsked}
}

// watchOnly watches exactly these nodes, which are given as names by address.
func (m *monitor) watchOnly(nodes map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.watches, func(address string, w *watch) bool {
		if nodes[address] == "" {
			w.stop()
		}
		return nodes[address] == ""
	})
	for address, name := range nodes {
		if m.watches[address] == nil {
			ctx, stop := context.WithCancel(m.node.network.ctx)
			w := &watch{stop: stop, last: observation{err: errNotYetAsked}}
			m.watches[address] = w
			m.running.Go(func() { m.poll(ctx, w, name, address) })
		}
	}
}

func (m *monitor) poll(ctx context.Context, w *watch, name, address string) {
	n := m.node
	var c net.Conn
	var lastError string
	for {
		var seen observation
		applied := n.machine.index()
		if c == nil {
			c, seen.report, seen.err = n.network.dial(address, m.timeout)
		} else {
			seen.report, seen.err = requestReport(c, "", m.timeout)
			if seen.err != nil {
				c.Close()
				c = nil
			}
		}
		seen.err = withoutAddresses(seen.err)
		if seen.err == nil && nameOf(seen.ID) != name {
			seen.err = fmt.Errorf("%s is the node %s", address, nameOf(seen.ID))
		}
		if seen.err == nil {
			n.stopIfOutdated(&seen.report)
		}
		seen.lag = applied - min(applied, seen.Applied)
		m.mu.Lock()
		w.last = seen
		m.mu.Unlock()

		if !pause(ctx, n.tick) {
			break
		}
		if seen.err == nil && lastError != "" {
			lastError = ""
			n.logger.Info("a node answers", "node", name)
		} else if seen.err != nil && seen.err.Error() != lastError {
			lastError = seen.err.Error()
			n.logger.Warn("a node does not answer", "node", name, "cause", lastError)
		}
	}
	if c != nil {
		c.Close()
	}
}

// pause waits for d and reports true, or reports false as soon as ctx ends.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
