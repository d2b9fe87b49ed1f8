package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	walfs "github.com/hashicorp/raft-wal/fs"
	"github.com/hashicorp/raft-wal/segment"
)

const (
	logSegmentBytes = 16 << 20
	// The log keeps its newest segments, so that a short absence needs no snapshot;
	// and up to the second number while a node that is present still needs them.
	keptSegments, maxKeptSegments = 4, 256
	// keptEntries is more than a leader can be unsure about whether a follower has.
	keptEntries = 2 * maxAppendEntries
	// The newest entries are also in memory, for the followers and the machine.
	recentEntries, recentBytes = 256, 4 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// raftLog is Raft's log and its votes. It adds to raft-wal a checksum on each
// entry, a cache, and the rule that a failed write is the last.
type raftLog struct {
	*wal.WAL
	dir     string
	files   *segment.Filer
	machine *machine
	logger  *slog.Logger
	synced  func(time.Duration)

	// base stands for the entry that the journal last began afresh from, which the
	// log never held. Raft looks its term up to check the one after it.
	base         atomic.Pointer[raft.Log]
	storingSince atomic.Pointer[time.Time] // nil between writes

	mu     sync.Mutex
	recent []*raft.Log // without gaps
	bytes  int
	failed error
}

func openLog(dir string, m *machine, logger *slog.Logger, synced func(time.Duration)) (*raftLog, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &raftLog{dir: dir, files: segment.NewFiler(dir, walfs.New()), machine: m, logger: logger, synced: synced}
	var err error
	l.WAL, err = wal.Open(dir, wal.WithSegmentFiler(l.files), wal.WithSegmentSize(logSegmentBytes), wal.WithLogger(libraryLogger(logger)))
	if err != nil {
		return nil, fmt.Errorf("the cluster's log in %s cannot be opened: %w", dir, err)
	}
	return l, nil
}

func checksumOf(e *raft.Log) []byte {
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{byte(e.Type)}, e.Index), e.Term)
	return binary.LittleEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, e.Data))
}

// StoreLog is StoreLogs for one entry.
func (l *raftLog) StoreLog(e *raft.Log) error { return l.StoreLogs([]*raft.Log{e}) }

// StoreLogs returns when the entries are synced.
func (l *raftLog) StoreLogs(entries []*raft.Log) error {
	l.storingSince.Store(new(time.Now()))
	defer l.storingSince.Store(nil)
	l.machine.keepUp()
	sealed := make([]*raft.Log, len(entries))
	for i, e := range entries {
		sealed[i] = &raft.Log{Index: e.Index, Term: e.Term, Type: e.Type, Data: e.Data, Extensions: checksumOf(e)}
	}
	began := time.Now()
	if err := l.write(func() error { return l.WAL.StoreLogs(sealed) }); err != nil {
		return err
	}
	l.synced(time.Since(began))
	l.remember(sealed)
	return nil
}

// stalled reports whether a write has been waiting for the disk for longer than limit.
func (l *raftLog) stalled(limit time.Duration) bool {
	since := l.storingSince.Load()
	return since != nil && time.Since(*since) > limit
}

// write stops the node at the first error. After a failed sync, another could succeed and mean nothing.
func (l *raftLog) write(change func() error) error {
	l.mu.Lock()
	err := l.failed
	l.mu.Unlock()
	if err != nil {
		return err
	}
	if err = change(); err != nil {
		err = fmt.Errorf("the cluster's log in %s has stopped: %w", l.dir, err)
		l.mu.Lock()
		l.failed = err
		l.mu.Unlock()
		l.machine.fail(err)
	}
	return err
}

// note stores a number beside Raft's term and vote.
func (l *raftLog) note(key []byte, value uint64) error {
	return l.write(func() error { return l.SetUint64(key, value) })
}

func (l *raftLog) remember(entries []*raft.Log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		l.recent = append(l.recent, e)
		l.bytes += len(e.Data)
	}
	for len(l.recent) > recentEntries || l.bytes > recentBytes {
		l.bytes -= len(l.recent[0].Data)
		l.recent[0], l.recent = nil, l.recent[1:]
	}
}

func (l *raftLog) recall(index uint64, e *raft.Log) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.recent) == 0 || index-l.recent[0].Index >= uint64(len(l.recent)) {
		return false
	}
	*e = *l.recent[index-l.recent[0].Index]
	e.Extensions = nil
	return true
}

// GetLog never returns a damaged entry. One that the journal already holds
// counts as cut off, so that a follower is sent the journal instead.
func (l *raftLog) GetLog(index uint64, e *raft.Log) error {
	if l.recall(index, e) {
		return nil
	}
	if base := l.base.Load(); base != nil && base.Index == index {
		*e = *base
		return nil
	}
	err := l.read(index, e)
	switch {
	case err == nil || errors.Is(err, raft.ErrLogNotFound) || errors.Is(err, wal.ErrClosed):
		return err
	case index <= l.machine.index():
		l.logger.Warn("passing over a damaged entry that the journal already holds", "cause", err)
		return raft.ErrLogNotFound
	}
	l.machine.fail(damaged(l.machine.dir, err))
	return err
}

func (l *raftLog) read(index uint64, e *raft.Log) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // raft-wal trusts the lengths that it reads
			err = fmt.Errorf("it is malformed: %v", cause)
		}
		if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
			err = fmt.Errorf("entry %d of the cluster's log in %s cannot be read: %w", index, l.dir, err)
		}
	}()
	if err := l.WAL.GetLog(index, e); err != nil {
		return err
	}
	if e.Index != index || !slices.Equal(e.Extensions, checksumOf(e)) {
		return errors.New("it fails its checksum")
	}
	e.Extensions = nil
	return nil
}

// DeleteRange removes the start of the log, its end, or all of it.
func (l *raftLog) DeleteRange(first, last uint64) error {
	l.mu.Lock()
	l.recent, l.bytes = nil, 0
	l.mu.Unlock()
	return l.write(func() error { return l.WAL.DeleteRange(first, last) })
}

// bounds returns the first and last index, which are 0 in an empty log.
func (l *raftLog) bounds() (first, last uint64, err error) {
	if first, err = l.FirstIndex(); err == nil {
		last, err = l.LastIndex()
	}
	return first, last, err
}

func (l *raftLog) clear() error {
	first, last, err := l.bounds()
	if err != nil || last == 0 {
		return err
	}
	return l.DeleteRange(first, last)
}

// cut drops old segments whose entries the journal holds. It spares the entries
// from wanted on, as far as maxKeptSegments allows.
func (l *raftLog) cut(wanted uint64) {
	files, err := l.files.List()
	if err != nil || len(files) <= keptSegments {
		return // the next round lists them again
	}
	starts := slices.Sorted(maps.Values(files))
	keepFrom := min(starts[len(starts)-keptSegments], max(wanted, starts[max(0, len(starts)-maxKeptSegments)]))
	applied := l.machine.index()
	if keepFrom = min(keepFrom, applied-min(applied, keptEntries)); keepFrom < starts[1] {
		return
	}
	if err := l.machine.journal.Load().Sync(); err != nil {
		return // the journal is being replaced, or has reported its failure
	}
	_ = l.write(func() error { return l.WAL.DeleteRange(starts[0], keepFrom-1) }) // a failure stops the node
}
