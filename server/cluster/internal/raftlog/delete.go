package raftlog

import (
	"errors"
	"fmt"
	"slices"
)

// DeleteRange implements raft.LogStore. It removes the start of the log, its end, or all of it.
func (l *Log) DeleteRange(from, to uint64) error {
	return l.change(func() error {
		switch first, last := l.bounds(); {
		case last == 0 || to < first || from > last:
			return nil
		case from <= first && to >= last:
			return l.clear()
		case from <= first:
			return l.deleteBefore(to + 1)
		case to >= last:
			return l.deleteFrom(from)
		default:
			return fmt.Errorf("entries %d to %d are neither the start nor the end of the log, which has %d to %d", from, to, first, last)
		}
	})
}

// Compact removes the segments that hold only entries before index, and reports whether there were any.
// The last entry always stays.
func (l *Log) Compact(index uint64) (removed bool, err error) {
	l.mu.RLock() // so that it waits for an append only when there is something to remove
	removed = len(l.segments) > 1 && l.segments[1].first <= index
	l.mu.RUnlock()
	if !removed {
		return false, nil
	}
	err = l.change(func() error {
		_, last := l.bounds()
		keep := l.position(min(index, last))
		removed = last != 0 && keep > 0
		if !removed {
			return nil
		}
		return l.deleteBefore(max(l.first, l.segments[keep].first))
	})
	return removed, err
}

// StartOfNewest returns the first index of the fewest newest segments that hold so many bytes, or else of the log.
func (l *Log) StartOfNewest(bytes int64) (index uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range slices.Backward(l.segments) {
		index, bytes = s.first, bytes-s.end()
		if bytes <= 0 {
			break
		}
	}
	return index
}

func (l *Log) clear() error {
	if err := l.state.update(func(s *state) { s.FirstSegment, s.First, s.Synced = s.NextSegment, 0, 0 }); err != nil {
		return err
	}
	return l.keepSegments(0, 0, 0)
}

func (l *Log) deleteBefore(index uint64) error {
	keep := l.position(index)
	_, last := l.bounds()
	if err := l.state.update(func(s *state) { s.FirstSegment, s.First, s.Synced = l.segments[keep].number, index, last }); err != nil {
		return err
	}
	return l.keepSegments(keep, len(l.segments), index)
}

func (l *Log) deleteFrom(index uint64) error {
	keep := l.position(index)
	tail := l.segments[keep]
	if err := l.state.update(func(s *state) { s.NextSegment, s.Synced = tail.number+1, index-1 }); err != nil {
		return err
	}
	l.mu.Lock()
	tail.offsets = tail.offsets[:index-tail.first+1]
	dropped := l.segments[keep+1:]
	l.segments = slices.Clone(l.segments[:keep+1])
	l.mu.Unlock()
	if err := errors.Join(l.removeSegments(dropped), tail.truncate(tail.end())); err != nil {
		return fmt.Errorf("the end of the log cannot be removed: %v", err) //nolint:errorlint // no caller may retry it, whatever the cause
	}
	return nil
}

// keepSegments removes all segments but l.segments[from:to], in which the log then begins at first.
func (l *Log) keepSegments(from, to int, first uint64) error {
	l.mu.Lock()
	dropped := slices.Concat(l.segments[:from], l.segments[to:])
	l.segments, l.first = slices.Clone(l.segments[from:to]), first
	l.mu.Unlock()
	return l.removeSegments(dropped)
}

// removeSegments needs no sync: a start removes the segments that the state file does not name.
func (l *Log) removeSegments(segments []*segment) (err error) {
	closeSegments(segments)
	for _, s := range segments {
		err = errors.Join(err, l.dir.remove(s.name()))
	}
	return err
}
