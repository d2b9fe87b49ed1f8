package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

const (
	// maxUnsyncedBytes is how far the log may run ahead of the journal's disk.
	maxUnsyncedBytes = 32 << 20
	// shortageRetry is the pause before another try at what lacked disk space or descriptors.
	shortageRetry = 20 * time.Millisecond
	// maxCompactionWait is how long one append to the log waits for the journal's compaction, and compactionPoll
	// is how often it looks. Raft does nothing else meanwhile, so the wait is short.
	maxCompactionWait, compactionPoll = 100 * time.Millisecond, time.Millisecond
)

// machine is Raft's state machine: it applies committed entries to the journal.
type machine struct {
	dir     string
	options store.Options
	fail    func(error)
	ctx     context.Context // ends when the node is to stop

	journal atomic.Pointer[store.Journal]
	applied atomic.Pointer[position] // what the journal holds, synced or not
	inUse   sync.RWMutex             // read-locked while a broker uses the journal
	spent   atomic.Int64             // the price of all that this process has applied
	synced  syncedIndex

	mu     sync.Mutex
	seen   position // ahead of applied while a proposal lacks its last part
	parts  [][]byte
	batch  store.Batch
	broken error
}

// open opens the journal, at the start and after replacing it.
func (m *machine) open() error {
	journal, err := store.Open(m.dir, m.options)
	if damage := (*store.DamageError)(nil); errors.As(err, &damage) {
		return damaged(m.dir, damage)
	} else if err != nil {
		return err
	}
	p, err := parsePosition(journal.Position())
	if err != nil {
		return errors.Join(err, journal.Close())
	}
	m.journal.Store(journal)
	m.applied.Store(&p)
	m.synced.reset(journal, p.index)
	m.seen, m.parts = p, nil
	return nil
}

func damaged(dir string, cause error) error {
	return fmt.Errorf("%w; a damaged node must not vote: move %s away and start it again, and the others will fill it", cause, dir)
}

// index returns the index of the last entry applied.
func (m *machine) index() uint64 { return m.applied.Load().index }

// start makes the journal, as it is, the state of a new cluster at p.
func (m *machine) start(p position) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen = p
	m.store(p)
	return m.journal.Load().Sync()
}

func (m *machine) store(p position) {
	m.synced.add(m.journal.Load().Apply(&m.batch, p.encode()), p.index)
	m.applied.Store(&p)
	m.spent.Add(m.batch.Price())
	m.batch.Reset()
}

// ApplyBatch answers each entry with nil, or with why it had no effect.
func (m *machine) ApplyBatch(logs []*raft.Log) []any {
	m.mu.Lock()
	defer m.mu.Unlock()
	results := make([]any, len(logs))
	var whole position
	for i, l := range logs {
		if l.Index <= m.seen.index {
			continue // a snapshot that includes this entry arrived first
		}
		results[i] = m.applyEntry(l)
		if m.broken == nil && m.parts == nil {
			whole = m.seen
		}
	}
	if whole.index != 0 {
		m.store(whole)
	}
	return results
}

func (m *machine) applyEntry(l *raft.Log) error {
	if m.broken != nil {
		return m.broken
	}
	m.seen.index, m.seen.term = l.Index, l.Term
	if l.Type == raft.LogConfiguration {
		m.seen.membership = m.seen.next(l.Index, raft.DecodeConfiguration(l.Data).Servers)
		return nil
	}
	e, err := parseEntry(l.Data)
	if err == nil && e.term != l.Term {
		return server.ErrDeposed
	}
	if err == nil {
		err = m.assemble(e)
	}
	if err != nil {
		m.broken = fmt.Errorf("entry %d of the cluster's log cannot be applied: %w", l.Index, err)
		m.fail(m.broken)
	}
	return m.broken
}

func (m *machine) assemble(e entry) error {
	if e.first {
		m.parts = nil // drop the parts of any proposal that an earlier leader did not finish
	}
	if e.first && e.last {
		return m.batch.AddBytes(e.part)
	}
	m.parts = append(m.parts, e.part)
	if !e.last {
		return nil
	}
	proposal := make([]byte, 0, len(m.parts)*maxPartBytes)
	for _, part := range m.parts {
		proposal = append(proposal, part...)
		runtime.Gosched() // see package largecopy
	}
	m.parts = nil
	return m.batch.AddBytes(proposal)
}

// waitIfBehind waits for the journal to sync if it is far behind the log, and gives a lagging compaction some time.
func (m *machine) waitIfBehind() {
	journal := m.journal.Load()
	if journal.Unsynced() > maxUnsyncedBytes {
		_ = journal.Sync() // a failure is reported through OnFailure
	}
	for began := time.Now(); journal.Lagging() && time.Since(began) < maxCompactionWait; {
		time.Sleep(compactionPoll)
	}
}

// replace puts another node's journal in place of this one. If that fails, this one stays.
func (m *machine) replace(snapshot io.Reader) error {
	m.inUse.Lock()
	defer m.inUse.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.journal.Load().Close(); err != nil {
		return err
	}
	seen, parts := m.seen, m.parts
	restoreErr := store.Restore(m.dir, snapshot, m.options)
	before := m.index()
	m.broken = m.open()
	for vfs.IsOutOfDescriptors(m.broken) && pause(m.ctx, shortageRetry) {
		m.broken = m.open()
	}
	if m.broken != nil {
		m.fail(m.broken)
		return m.broken
	}
	if restoreErr != nil && m.index() != before {
		// Raft is told that nothing changed. A start puts the log and the journal in step again.
		m.broken = restoreErr
		m.fail(restoreErr)
	}
	if restoreErr != nil {
		m.seen, m.parts = seen, parts
	}
	return restoreErr
}

// Apply is ApplyBatch for one entry.
func (m *machine) Apply(l *raft.Log) any { return m.ApplyBatch([]*raft.Log{l})[0] }

// Snapshot is never needed: the node cuts the log itself, and snapshots.Open reads the journal.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return nil, raft.ErrNothingNewToSnapshot }

// Restore has nothing left to do: the journal was replaced as the snapshot arrived.
func (m *machine) Restore(io.ReadCloser) error { return nil }
