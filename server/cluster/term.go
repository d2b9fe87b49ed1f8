package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/store"
)

const (
	// lazyDelay is the longest that a batch which is not urgent waits to be proposed.
	lazyDelay = 30 * time.Millisecond
	// maxIdleBufferBytes keeps one large transaction from holding its memory for good.
	maxIdleBufferBytes = 4 << 20
	// maxProposalBytes bounds a proposal, unless one batch is larger. Every node holds a whole proposal in memory.
	maxProposalBytes = 4 << 20
)

// A term is one period of leadership, and the log of that period's broker.
//
// A term has one proposal under way at a time, which holds the batches that were appended during the previous
// proposal. It ends at the first proposal that fails, so no proposal can follow a gap.
type term struct {
	node    *Node
	raft    *raft.Raft
	number  uint64
	journal *store.Journal

	committed atomic.Uint64
	unsynced  atomic.Int64
	unpaid    atomic.Int64 // the price of the batches that are not yet in the journal
	over      atomic.Bool

	wake    chan struct{}
	opened  chan struct{} // closed once every earlier term's entries are in the journal
	ended   chan struct{}
	stopped chan struct{} // closed once nothing more will be proposed

	mu       sync.Mutex
	changed  sync.Cond   // on mu: committed rose, or the term ended
	pending  []proposal  // oldest first; only the last takes more batches
	spare    store.Batch // the emptied batch of a proposal that is done
	sequence uint64
}

// A proposal is whole batches, end to end.
type proposal struct {
	batches  store.Batch
	sequence uint64 // of the last batch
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
	for t.active() {
		if p, found := t.nextProposal(); found {
			if !t.propose(p.batches.Bytes()) {
				return
			}
			t.commit(p)
		}
		select {
		case <-t.wake:
		case <-lazy.C:
		case <-t.ended:
			return
		}
	}
}

func (t *term) nextProposal() (p proposal, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pending) == 0 {
		return p, false
	}
	p = t.pending[0]
	t.pending = slices.Delete(t.pending, 0, 1)
	if len(t.pending) > 0 {
		t.Hurry()
	}
	return p, true
}

// propose reports whether a majority has synced the batches, and this node's journal has them.
func (t *term) propose(batches []byte) bool {
	for e := range entriesOf(t.number, batches) {
		if t.over.Load() {
			return false
		}
		if applied := t.raft.Apply(e, 0); applied.Error() != nil || applied.Response() != nil {
			return false
		}
	}
	return true
}

func (t *term) commit(p proposal) {
	t.unsynced.Add(-int64(p.batches.Len()))
	t.unpaid.Add(-p.batches.Price())
	t.mu.Lock()
	t.committed.Store(p.sequence)
	if p.batches.Len() <= maxIdleBufferBytes {
		p.batches.Reset()
		t.spare = p.batches
	}
	t.mu.Unlock()
	t.changed.Broadcast()
	t.node.server.Advance()
}

func (t *term) active() bool {
	return !t.over.Load() && t.raft.State() == raft.Leader && t.raft.CurrentTerm() == t.number
}

func (t *term) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasOver := t.over.Swap(true)
	if !wasOver {
		close(t.ended)
		t.changed.Broadcast()
	}
}

// Append implements broker.Log.
func (t *term) Append(batch *store.Batch, urgent bool) uint64 {
	t.mu.Lock()
	if n := len(t.pending); n == 0 || t.pending[n-1].batches.Len()+batch.Len() > maxProposalBytes {
		t.pending, t.spare = append(t.pending, proposal{batches: t.spare}), store.Batch{}
	}
	t.sequence++
	sequence := t.sequence
	p := &t.pending[len(t.pending)-1]
	p.batches.AddBatch(batch)
	p.sequence = sequence
	t.unsynced.Add(int64(batch.Len()))
	t.unpaid.Add(batch.Price())
	urgent = urgent || len(t.pending) > 1 || p.batches.Len() >= maxPartBytes/2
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

// Lagging reports whether producers must wait for this node's journal to compact.
func (t *term) Lagging() bool {
	if !t.journal.Lagging() {
		return false
	}
	t.node.awaitsCompaction.Store(true)
	return t.journal.Lagging() // the lag may have ended before the flag was set
}

// Room implements broker.Log.
func (t *term) Room() int64 { return t.capacity().Room }

// Headroom implements broker.HeadroomLog.
func (t *term) Headroom() int64 { return t.capacity().Headroom }

// SettlementRoom implements broker.SettlementLog.
func (t *term) SettlementRoom() int64 { return t.capacity().SettlementRoom }

func (t *term) capacity() capacity {
	unpaid := t.unpaid.Load() // first, so that a batch on its way into the journal counts twice rather than never
	return t.node.space.ofCluster().less(unpaid)
}

// Flush implements server.Term.
func (t *term) Flush() error {
	t.Hurry()
	t.mu.Lock()
	defer t.mu.Unlock()
	for sequence := t.sequence; t.committed.Load() < sequence && !t.over.Load(); {
		t.changed.Wait()
	}
	if !t.active() {
		return server.ErrDeposed
	}
	return nil
}

// Leased implements server.Term.
func (t *term) Leased() bool { return t.node.lease.holds() && t.active() }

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
