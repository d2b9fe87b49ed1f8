package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server/cluster/internal/raftlog"
	"github.com/wompmq/womp/store/vfs"
)

// shortageTimeout is how long an append waits for disk space or a descriptor. When it
// then fails, a leader steps down, and a follower is sent the entries again.
const shortageTimeout = callTimeout / 2

// raftTermKey is the key under which Raft stores its term.
const raftTermKey = "CurrentTerm"

// raftLog is Raft's log and its votes. It ties the store to the node: it adds a
// cache, shares a full disk with the journal, and stops the node when the store fails.
type raftLog struct {
	*raftlog.Log
	dir     string
	machine *machine
	logger  *slog.Logger
	synced  func(time.Duration)
	cache   entryCache

	// base stands for the entry at which the journal was last founded or restored, which the log never held. Raft
	// looks up its term to check the entry after it.
	base         atomic.Pointer[raft.Log]
	storingSince atomic.Pointer[time.Time] // nil between writes
	// truncated says that the end of the log was deleted, and nothing was appended since. Until an append
	// succeeds, Raft believes that the log still has the deleted entries, so that append must not give up.
	truncated  atomic.Bool
	appends    atomic.Int64 // since the last checkpointIfIdle
	unmeasured atomic.Int64 // bytes appended since the journal last measured the disk for that reason
	gaveUp     atomic.Bool  // the last append failed for a shortage, and that was logged
}

func openLog(m *machine, logger *slog.Logger, synced func(time.Duration)) (*raftLog, error) {
	l := &raftLog{dir: filepath.Join(m.dir, logDirectory), machine: m, logger: logger, synced: synced}
	var err error
	l.Log, err = raftlog.Open(l.dir, raftlog.Options{
		FS: m.options.FS, Logger: logger, Applied: m.index(),
		FreeSpace: func() bool { return m.journal.Load().FreeSpace(0) },
	})
	if errors.As(err, new(*raftlog.DamageError)) {
		return nil, damaged(m.dir, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the cluster's log in %s cannot be opened: %w", l.dir, err)
	}
	m.journal.Load().Remeasure()
	return l, nil
}

// stopOn stops the node if err is not nil, because the store accepts no change after an error.
func (l *raftLog) stopOn(err error) error {
	if err != nil {
		err = fmt.Errorf("the cluster's log in %s has stopped: %w", l.dir, err)
		l.machine.fail(err)
	}
	return err
}

// Set implements raft.StableStore.
func (l *raftLog) Set(key, value []byte) error { return l.stopOn(l.Log.Set(key, value)) }

// SetUint64 implements raft.StableStore. Raft panics if it cannot store its term, so it is not told:
// the node is stopping, and until it has stopped the store takes no vote and no entry.
func (l *raftLog) SetUint64(key []byte, value uint64) error {
	err := l.stopOn(l.Log.SetUint64(key, value))
	if string(key) == raftTermKey {
		return nil
	}
	return err
}

// StoreLog is StoreLogs for one entry.
func (l *raftLog) StoreLog(e *raft.Log) error { return l.StoreLogs([]*raft.Log{e}) }

// StoreLogs returns when the entries are synced.
func (l *raftLog) StoreLogs(entries []*raft.Log) error {
	l.storingSince.Store(new(time.Now()))
	defer l.storingSince.Store(nil)
	l.machine.waitIfBehind()
	began, bytes := time.Now(), dataBytes(entries)
	err := l.Log.StoreLogs(entries)
	for raftlog.IsShortage(err) && l.relieveShortage(err, bytes, began) {
		err = l.Log.StoreLogs(entries)
	}
	if raftlog.IsShortage(err) {
		reported := l.gaveUp.Swap(true)
		if !reported {
			l.logger.Warn("this node cannot store entries, and takes no part until it can", "cause", err)
		}
		return err
	}
	if err != nil {
		return l.stopOn(err)
	}
	l.synced(time.Since(began))
	l.cache.add(entries)
	l.gaveUp.Store(false)
	l.truncated.Store(false)
	l.appends.Add(1)
	unmeasured := l.unmeasured.Add(bytes)
	if unmeasured >= l.SegmentBytes()/16 {
		l.unmeasured.Store(0)
		l.machine.journal.Load().Remeasure()
	}
	return nil
}

func dataBytes(entries []*raft.Log) (bytes int64) {
	for _, e := range entries {
		bytes += int64(len(e.Data))
	}
	return bytes
}

// relieveShortage frees disk space or waits a moment, and reports whether an append should be tried again.
// The journal's reserve is kept for removals, and each removal must first pass through the log.
func (l *raftLog) relieveShortage(shortage error, bytes int64, began time.Time) bool {
	if time.Since(began) > shortageTimeout && !l.truncated.Load() {
		return false
	}
	if vfs.IsFull(shortage) {
		l.SaveSpace(true)
		if l.machine.journal.Load().FreeSpace(bytes) || l.compact(math.MaxUint64) {
			return true
		}
	}
	return pause(l.machine.ctx, shortageRetry)
}

// stalled reports whether a write has been waiting for the disk for longer than limit.
func (l *raftLog) stalled(limit time.Duration) bool {
	since := l.storingSince.Load()
	return since != nil && time.Since(*since) > limit
}

// GetLog never returns a damaged entry. A damaged entry that the journal already holds counts as compacted, so
// that a follower is sent the journal instead.
func (l *raftLog) GetLog(index uint64, e *raft.Log) error {
	if cached, found := l.cache.get(index); found {
		*e = cached
		return nil
	}
	if base := l.base.Load(); base != nil && base.Index == index {
		*e = *base
		return nil
	}
	err := l.Log.GetLog(index, e)
	switch {
	case err == nil || errors.Is(err, raft.ErrLogNotFound) || errors.Is(err, raftlog.ErrClosed):
		return err
	case index <= l.machine.index():
		l.logger.Warn("passing over a damaged entry that the journal already holds", "cause", err)
		return raft.ErrLogNotFound
	}
	l.machine.fail(damaged(l.machine.dir, err))
	return err
}

// DeleteRange removes the start of the log, its end, or all of it.
func (l *raftLog) DeleteRange(from, to uint64) error {
	l.cache.clear()
	if _, last := l.Bounds(); from <= last && to >= last {
		l.truncated.Store(true)
	}
	return l.stopOn(l.Log.DeleteRange(from, to))
}

func (l *raftLog) clear() error { return l.DeleteRange(0, math.MaxUint64) }

// compact removes old segments whose entries the journal has synced, but spares the
// entries from wanted on. It reports whether it has removed any.
func (l *raftLog) compact(wanted uint64) bool {
	removed, err := l.Compact(min(wanted, l.machine.synced.load()))
	if removed {
		l.machine.journal.Load().Remeasure()
	}
	return l.stopOn(err) == nil && removed
}

// checkpointIfIdle leaves a busy log alone, where each write proves that the write before it was synced.
func (l *raftLog) checkpointIfIdle() {
	appends := l.appends.Swap(0)
	if appends == 0 {
		_ = l.stopOn(l.Checkpoint()) // a failure stops the node
	}
}
