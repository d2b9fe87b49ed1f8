package raftlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

// Log is a raft.LogStore and a raft.StableStore. It is safe for concurrent use.
//
// An append that fails for lack of space or of descriptors has changed nothing, and may be tried again: see
// [IsShortage]. After any other failure, the log accepts no more changes.
type Log struct {
	dir          directory
	segmentBytes int64
	state        *stateFile
	saveSpace    atomic.Bool

	writing sync.Mutex // held for each change of the entries
	failed  error

	// mu guards what follows, and is read-locked while a segment is read. A change holds both locks.
	mu       sync.RWMutex
	segments []*segment // oldest first, with no gap between their entries
	first    uint64     // the index of the first entry
	closed   bool
}

// IsShortage reports whether err says that the disk is full, or that descriptors have run out.
func IsShortage(err error) bool { return vfs.IsFull(err) || vfs.IsOutOfDescriptors(err) }

// SegmentBytes returns the usual size of a segment.
func (l *Log) SegmentBytes() int64 { return l.segmentBytes }

// SaveSpace turns on or off the use of small segments, with which [Log.Compact] leaves less behind.
func (l *Log) SaveSpace(on bool) { l.saveSpace.Store(on) }

// segmentLimit is the size at which a new segment takes over.
func (l *Log) segmentLimit() int64 {
	if l.saveSpace.Load() {
		return l.segmentBytes / 16
	}
	return l.segmentBytes
}

func (l *Log) tail() *segment {
	if len(l.segments) == 0 {
		return nil
	}
	return l.segments[len(l.segments)-1]
}

// Bounds returns the first and the last index, which are 0 in an empty log.
func (l *Log) Bounds() (first, last uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.bounds()
}

func (l *Log) bounds() (first, last uint64) {
	if tail := l.tail(); tail != nil && tail.next() > l.first {
		return l.first, tail.next() - 1
	}
	return 0, 0
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) {
	first, _ := l.Bounds()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	_, last := l.Bounds()
	return last, nil
}

// IsMonotonic implements raft.MonotonicLogStore: the log has no gaps.
func (l *Log) IsMonotonic() bool { return true }

// position returns the place in l.segments of the segment that holds an entry.
func (l *Log) position(index uint64) int {
	return sort.Search(len(l.segments), func(i int) bool { return l.segments[i].next() > index })
}

// GetLog implements raft.LogStore. It returns a [DamageError] rather than an entry that fails its checksum.
func (l *Log) GetLog(index uint64, e *raft.Log) (err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return ErrClosed
	}
	if first, last := l.bounds(); index == 0 || index < first || index > last {
		return raft.ErrLogNotFound
	}
	s := l.segments[l.position(index)]
	offset := s.offsetOf(index)
	p := make([]byte, s.offsetOf(index+1)-offset)
	if _, err := s.file.ReadAt(p, offset); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r, ok := parseRecord(p, s.salt)
	if !ok || r.index != index {
		return l.dir.damage(s.name(), index, "entry %d, at offset %d, fails its checksum", index, offset)
	}
	*e, err = r.entry()
	return err
}

// BytesAfter returns the size of the records that follow an entry.
func (l *Log) BytesAfter(index uint64) (bytes int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range l.segments[l.position(index+1):] {
		bytes += s.end() - s.offsetOf(index+1)
	}
	return bytes
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(e *raft.Log) error { return l.StoreLogs([]*raft.Log{e}) }

// StoreLogs implements raft.LogStore, with one write and one sync. An empty log may begin at any index.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	records := make([]record, len(entries))
	for i, e := range entries {
		records[i] = plainRecord(e)
	}
	return l.change(func() error { return l.append(records) })
}

// change runs one change of the entries, unless an earlier one has failed.
func (l *Log) change(change func() error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := cmp.Or(l.failed, l.state.failure()); err != nil {
		return err
	}
	err := change()
	if !IsShortage(err) {
		l.failed = err
	}
	return err
}

func (l *Log) append(records []record) error {
	if len(records) == 0 {
		return nil
	}
	var size int64
	_, last := l.bounds()
	for _, r := range records {
		if last != 0 && r.index != last+1 {
			return fmt.Errorf("entry %d cannot follow entry %d: the log has no gaps", r.index, last)
		}
		last, size = r.index, size+r.size()
	}
	s, err := l.segmentFor(records[0].index)
	if err != nil {
		return err
	}
	p, start, offsets := make([]byte, 0, size), s.end(), s.offsets
	for _, r := range records {
		r.write = records[0].index
		p = r.appendTo(p, s.salt)
		offsets = append(offsets, start+int64(len(p)))
	}
	end := start + size
	s.allocate(l.segmentLimit())
	if _, err := s.file.WriteAt(p, start); err != nil {
		if undoErr := s.truncate(start); undoErr != nil {
			return fmt.Errorf("%v, and the failed write cannot be undone: %v", err, undoErr) //nolint:errorlint // no caller may retry it, whatever the causes
		}
		return err
	}
	if err := syncOnce(s.file); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.offsets, s.allocated = offsets, max(s.allocated, end)
	return nil
}

// segmentFor returns the segment that takes the entry at index.
func (l *Log) segmentFor(index uint64) (*segment, error) {
	if tail := l.tail(); tail != nil && tail.next() != index {
		if err := l.clear(); err != nil { // the log has no entries, but a segment that begins elsewhere
			return nil, err
		}
	}
	tail := l.tail()
	if tail != nil && (tail.end() < l.segmentLimit() || tail.first == index) {
		return tail, nil
	}
	s, err := l.addSegment(index)
	if tail != nil && IsShortage(err) {
		return tail, nil
	}
	return s, err
}

func (l *Log) addSegment(index uint64) (*segment, error) {
	s, err := l.dir.createSegment(l.state.load().NextSegment, index)
	if err != nil {
		return nil, err
	}
	first, last := l.bounds()
	if first == 0 {
		first = index
	}
	if err := l.state.update(func(st *state) { st.NextSegment, st.First, st.Synced = s.number+1, first, last }); err != nil {
		s.file.Close()
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments, l.first = append(l.segments, s), first
	return s, nil
}

// Checkpoint records that every entry is synced, so that damage to the last write cannot pass for a torn write.
func (l *Log) Checkpoint() error { return l.change(l.checkpoint) }

func (l *Log) checkpoint() error {
	_, last := l.bounds()
	if last == l.state.load().Synced {
		return nil
	}
	return l.state.update(func(s *state) { s.Synced = last })
}

// Close makes a checkpoint, unless a change has failed, and unlocks the directory.
func (l *Log) Close() (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.closed {
		return nil
	}
	if l.failed == nil {
		err = l.checkpoint()
	}
	return errors.Join(err, l.release())
}

func (l *Log) release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed, l.failed = true, ErrClosed
	closeSegments(l.segments)
	if l.state != nil {
		l.state.file.Close()
	}
	return l.dir.Close()
}

func closeSegments(segments []*segment) {
	for _, s := range segments {
		s.file.Close() // whatever matters in it was synced
	}
}
