package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/store"
)

const (
	// lazyDelay is how long a batch that nobody waits for may wait.
	lazyDelay = 30 * time.Millisecond
	// maxIdleBufferBytes keeps one large transaction from holding its memory for good.
	maxIdleBufferBytes = 4 << 20
)

// A term is one spell as the leader: the log of one broker.
//
// It has one proposal under way at a time, which is all that gathered during the
// one before. So it stops at the first that fails, and none can follow a gap.
type term struct {
	node    *Node
	raft    *raft.Raft
	number  uint64
	journal *store.Journal

	committed atomic.Uint64
	unsynced  atomic.Int64
	over      atomic.Bool

	wake    chan struct{}
	opened  chan struct{} // closed once every earlier term's entries are in the journal
	ended   chan struct{}
	stopped chan struct{} // closed once nothing more will be proposed

	mu       sync.Mutex
	changed  sync.Cond // on mu: committed rose, or the term ended
	pending  []byte
	sequence uint64
}

func (n *Node) beginTerm(r *raft.Raft) *term {
	t := &term{
		node: n, raft: r, number: r.CurrentTerm(), journal: n.machine.journal.Load(),
		wake: make(chan struct{}, 1), opened: make(chan struct{}), ended: make(chan struct{}), stopped: make(chan struct{}),
	}
	t.changed.L = &t.mu
	go t.run()
	return t
}

func (t *term) run() {
	defer close(t.stopped)
	defer t.end()
	if !t.propose(nil) {
		return
	}
	close(t.opened)
	lazy := time.NewTicker(lazyDelay)
	defer lazy.Stop()
	var spare []byte
	for t.lasts() {
		select {
		case <-t.wake:
		case <-lazy.C:
		case <-t.ended:
			return
		}
		t.mu.Lock()
		proposal, sequence := t.pending, t.sequence
		t.pending = spare[:0]
		t.mu.Unlock()
		if sequence > t.committed.Load() {
			if !t.propose(proposal) {
				return
			}
			t.commit(sequence, len(proposal))
		}
		if spare = proposal; cap(spare) > maxIdleBufferBytes {
			spare = nil
		}
	}
}

// propose reports whether a majority has synced the proposal, and this node's journal has it.
func (t *term) propose(proposal []byte) bool {
	for e := range entriesOf(t.number, proposal) {
		if t.over.Load() {
			return false
		}
		if applied := t.raft.Apply(e, 0); applied.Error() != nil || applied.Response() != nil {
			return false
		}
	}
	return true
}

func (t *term) commit(sequence uint64, bytes int) {
	t.unsynced.Add(-int64(bytes))
	t.mu.Lock()
	t.committed.Store(sequence)
	t.mu.Unlock()
	t.changed.Broadcast()
	t.node.server.Advance()
}

func (t *term) lasts() bool {
	return !t.over.Load() && t.raft.State() == raft.Leader && t.raft.CurrentTerm() == t.number
}

func (t *term) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over.Swap(true) {
		close(t.ended)
		t.changed.Broadcast()
	}
}

// Append implements broker.Log.
func (t *term) Append(batch *store.Batch, urgent bool) uint64 {
	t.mu.Lock()
	t.pending = append(t.pending, batch.Bytes()...)
	t.sequence++
	sequence := t.sequence
	t.unsynced.Add(int64(batch.Len()))
	urgent = urgent || len(t.pending) >= maxPartBytes/2
	t.mu.Unlock()
	if urgent {
		t.Hurry()
	}
	return sequence
}

// Hurry implements broker.Log.
func (t *term) Hurry() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *term) Committed() uint64       { return t.committed.Load() }
func (t *term) Unsynced() int64         { return t.unsynced.Load() }
func (t *term) Journal() *store.Journal { return t.journal }

// Room implements broker.Log. A message is written twice: to Raft's log, and to the journal.
func (t *term) Room() int64 {
	if t.node.followersFull.Load() {
		return 0
	}
	return max(0, (t.journal.Room()-logRoomBytes)/2-t.Unsynced())
}

// Flush implements server.Term.
func (t *term) Flush() error {
	t.Hurry()
	t.mu.Lock()
	defer t.mu.Unlock()
	for sequence := t.sequence; t.committed.Load() < sequence && !t.over.Load(); {
		t.changed.Wait()
	}
	if !t.lasts() {
		return server.ErrDeposed
	}
	return nil
}

// Leased implements server.Term.
func (t *term) Leased() bool { return t.node.lease.holds() && t.lasts() }

// AwaitLease implements server.Term.
func (t *term) AwaitLease(ctx context.Context) bool {
	for {
		renewed := t.node.lease.renewed()
		if t.Leased() {
			return true
		}
		select {
		case <-renewed:
		case <-t.ended:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
