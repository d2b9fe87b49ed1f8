package raftlog

import (
	"bytes"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/store/vfs"
)

const (
	minSegmentBytes = 256 << 10
	maxSegmentBytes = 16 << 20
)

// Options configure a log. FS and Logger are required.
type Options struct {
	FS     vfs.FS
	Logger *slog.Logger

	// Applied is the last entry that the state machine has stored. Open drops the
	// entries before it if they are damaged, or if an upgrade needs their space.
	Applied uint64

	// SegmentBytes is the usual size of a segment: by default 16 MiB, or less on a disk under 1 GiB.
	SegmentBytes int64

	// FreeSpace, if not nil, is asked to free some of a full disk while the log opens. It reports whether it did.
	FreeSpace func() bool
}

// Open locks the directory, and creates, recovers or upgrades the log in it. If the log has
// lost anything but entries before o.Applied, Open returns a [DamageError] and changes nothing.
func Open(path string, o Options) (*Log, error) {
	locked, err := o.FS.Lock(path)
	if err != nil {
		return nil, err
	}
	l := &Log{dir: directory{locked, path}, segmentBytes: o.SegmentBytes}
	if l.segmentBytes == 0 {
		l.segmentBytes = defaultSegmentBytes(locked)
	}
	if err := l.open(o); err != nil {
		_ = l.release() // the first error says more
		return nil, err
	}
	return l, nil
}

// defaultSegmentBytes returns the segment size, which is smaller on a small disk so that many segments fit.
func defaultSegmentBytes(d vfs.Dir) int64 {
	if _, total, err := d.Space(); err == nil && total > 0 {
		return min(max(total/64, minSegmentBytes), maxSegmentBytes)
	}
	return maxSegmentBytes
}

// withSpace repeats a step for as long as the disk is full and FreeSpace can help.
func (o Options) withSpace(step func() error) error {
	for {
		err := step()
		if !vfs.IsFull(err) || o.FreeSpace == nil || !o.FreeSpace() {
			return err
		}
	}
}

// A layout is the kind of a log's directory.
type layout int

const (
	layoutEmpty   layout = iota
	layoutFormat1        // even with the state file of an upgrade that has not yet replaced the database
	layoutFormat2
)

func (d directory) layout() (layout, error) {
	names, err := d.List()
	if err != nil {
		return 0, err
	}
	has := func(suffix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, suffix) })
	}
	marked, err := d.hasMarker()
	switch {
	case err != nil:
		return 0, err
	case marked || has(segmentSuffix):
		return layoutFormat2, nil
	case has(StateName):
		file, err := d.openState()
		if err != nil {
			return 0, err
		}
		defer file.file.Close()
		if file.load().Provisional {
			return layoutFormat1, nil
		}
		return layoutFormat2, nil
	case has(MarkerName) || has(walSuffix):
		return layoutFormat1, nil
	}
	return layoutEmpty, nil
}

func (d directory) hasMarker() (bool, error) {
	content, err := d.readFile(MarkerName)
	if isMissing(err) {
		return false, nil
	}
	return bytes.Equal(content, markerContent()), err
}

func (l *Log) open(o Options) error {
	found, err := l.dir.layout()
	if err != nil {
		return err
	}
	switch found {
	case layoutEmpty:
		err = o.withSpace(func() error { return l.dir.createState(state{FirstSegment: 1, NextSegment: 1}) })
	case layoutFormat1:
		err = l.dir.beginUpgrade(o)
	}
	if err != nil {
		return err
	}
	if err := l.recover(o); err != nil {
		return err
	}
	if err := o.withSpace(l.mark); err != nil {
		return err
	}
	return l.finishUpgrade(o)
}

// mark writes the marker, if it is not there whole, and so shuts out the versions that read only format 1.
func (l *Log) mark() error {
	marked, err := l.dir.hasMarker()
	if err == nil && !marked {
		err = l.dir.replace(MarkerName, markerContent())
	}
	if err != nil || !l.state.load().Provisional {
		return err
	}
	return l.state.update(func(s *state) { s.Provisional = false })
}

// recover reads the log, and then makes it safe to append to. That needs no free space.
func (l *Log) recover(o Options) (err error) {
	l.state, err = l.dir.openState()
	if err != nil {
		return err
	}
	st := l.state.load()
	sc, err := l.dir.scanSegments(st)
	if err != nil {
		return err
	}
	l.segments = sc.segments
	for _, damage := range sc.damage {
		if !damage.Harmless(o.Applied) {
			return damage
		}
		o.Logger.Warn("dropping damaged entries of the cluster's log, which the journal already holds", "cause", damage)
	}
	// One copy of the state may be torn. Writing what the other copy holds cannot tear that one too.
	if err := l.state.update(func(*state) {}); err != nil {
		return err
	}
	if tail := l.tail(); tail != nil {
		l.first = max(st.First, l.segments[0].first)
		if err := tail.syncFrom(max(sc.lastWrite, st.Synced+1)); err != nil {
			return err
		}
	}
	if err := syncOnce(l.dir); err != nil {
		return err
	}
	_, last := l.bounds()
	err = l.state.update(func(s *state) {
		s.First, s.Synced = l.first, last
		if len(l.segments) > 0 {
			s.FirstSegment = l.segments[0].number
		}
	})
	if err != nil {
		return err
	}
	return l.removeLeftovers()
}

// syncFrom makes the entries from index on durable, and cuts off a torn write. The last process may have died
// before a sync, or because of a failed sync. That leaves pages which can be read, but which only a new write will
// send to the disk.
func (s *segment) syncFrom(index uint64) error {
	offset := s.offsetOf(index)
	if p := make([]byte, s.end()-offset); len(p) > 0 {
		if _, err := s.file.ReadAt(p, offset); err != nil {
			return err
		}
		if _, err := s.file.WriteAt(p, offset); err != nil {
			return err
		}
	}
	return s.truncate(s.end())
}

// removeLeftovers removes the segments that the state file does not name.
func (l *Log) removeLeftovers() error {
	names, err := l.dir.List()
	if err != nil {
		return err
	}
	st := l.state.load()
	for _, name := range names {
		number, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 10, 64)
		isSegment := err == nil && name == segmentName(number)
		if name == temporaryName || isSegment && (number < st.FirstSegment || number >= st.NextSegment) {
			if err := l.dir.remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}
