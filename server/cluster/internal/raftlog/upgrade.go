package raftlog

import (
	"compress/flate"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

// An upgrade from format 1 has three steps, and a start after a crash goes on with it:
//
//  1. beginUpgrade makes the names of the old segments say all that the database says
//     of them, and writes a state file with the stable values. Format 1 still opens the directory.
//  2. The marker replaces the database.
//  3. finishUpgrade copies each old segment into the log, oldest first, and removes it.
//
// The copies are compressed. A disk that format 1 has filled with a large
// fan-out then has room for the journal to apply those entries.

const (
	upgradeWriteBytes = 1 << 20 // the size of a write of step 3, before compression
	minDeflatedBytes  = 4 << 10 // a smaller entry is not worth the time
)

func (d directory) beginUpgrade(o Options) error {
	segments, values, err := d.readWALDatabase()
	if err != nil {
		return err
	}
	var tail walContent
	for i := range segments {
		tail, err = d.readWALSegment(segments[i:])
		if err != nil {
			return err
		}
		if tail.damage != nil && !tail.damage.Harmless(o.Applied) {
			return tail.damage
		}
	}
	o.Logger.Info("upgrading the cluster's log to format 2", "directory", d.path)
	files, err := d.listWALSegments()
	if err != nil {
		return err
	}
	for _, s := range files {
		if !slices.Contains(segments, s) {
			if err := d.remove(s.name()); err != nil {
				return err
			}
		}
	}
	if n := len(segments); n > 0 {
		if err := o.withSpace(func() error { return d.trimWALTail(segments[n-1], tail.end) }); err != nil {
			return err
		}
	}
	return o.withSpace(func() error {
		return d.createState(state{FirstSegment: 1, NextSegment: 1, Values: values, Provisional: true})
	})
}

// trimWALTail gives back the space after the last write. It creates the file if that is missing,
// because the name tells where the segment before it ends.
func (d directory) trimWALTail(s walSegment, end int64) error {
	file, err := d.Open(s.name())
	if isMissing(err) {
		file, err = d.Create(s.name())
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Resize(end); err != nil {
		return err
	}
	return syncOnce(file)
}

func (l *Log) finishUpgrade(o Options) error {
	segments, err := l.dir.listWALSegments()
	if err != nil {
		return err
	}
	for i, s := range segments {
		c, err := l.dir.readWALSegment(segments[i:])
		if err != nil {
			return err
		}
		if c.damage != nil {
			if !c.damage.Harmless(o.Applied) {
				return c.damage
			}
			o.Logger.Warn("dropping damaged entries of the cluster's log, which the journal already holds", "cause", c.damage)
		}
		err = l.copyEntries(c.entries, o)
		if vfs.IsFull(err) {
			return fmt.Errorf("the upgrade of the cluster's log in %s needs up to %d MiB of free space: %w", l.dir.path, maxSegmentBytes>>20, err)
		}
		if err != nil {
			return err
		}
		if err := l.checkpoint(); err != nil {
			return err
		}
		if err := l.dir.remove(s.name()); err != nil {
			return err
		}
		// No segment may outlast the one after it, whose name tells where it ends.
		if err := syncOnce(l.dir); err != nil {
			return err
		}
	}
	return nil
}

// copyEntries appends the entries that the log lacks. On a full disk it gives up those before o.Applied.
func (l *Log) copyEntries(entries []*raft.Log, o Options) error {
	err := l.appendDeflated(entries, o)
	if !vfs.IsFull(err) {
		return err
	}
	if _, last := l.bounds(); last < o.Applied {
		err = l.clear()
	} else {
		_, err = l.Compact(o.Applied)
	}
	if err != nil {
		return err
	}
	return l.appendDeflated(slices.DeleteFunc(entries, func(e *raft.Log) bool { return e.Index < o.Applied }), o)
}

func (l *Log) appendDeflated(entries []*raft.Log, o Options) error {
	_, last := l.bounds()
	for len(entries) > 0 && entries[0].Index <= last {
		entries = entries[1:]
	}
	if len(entries) > 0 && last != 0 && entries[0].Index > last+1 {
		if entries[0].Index > o.Applied {
			return l.dir.damage(l.tail().name(), entries[0].Index-1, "entry %d was synced, and is gone", last+1)
		}
		if err := l.clear(); err != nil { // the log goes on after entries that were dropped
			return err
		}
	}
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		return err
	}
	var records []record
	var bytes int64
	for i, e := range entries {
		r := plainRecord(e)
		bytes += r.size()
		if len(r.data) >= minDeflatedBytes {
			r, err = r.deflated(compressor)
			if err != nil {
				return err
			}
		}
		records = append(records, r)
		if bytes >= upgradeWriteBytes || i == len(entries)-1 {
			if err := o.withSpace(func() error { return l.append(records) }); err != nil {
				return err
			}
			records, bytes = nil, 0
		}
	}
	return nil
}
