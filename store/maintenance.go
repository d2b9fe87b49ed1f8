package store

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

const (
	tickInterval    = 250 * time.Millisecond
	checkpointTicks = 4 // ticks between checkpoints under load; an idle journal writes one at the next tick
)

// maintenance is the state of the background work: preparing, compacting, retiring and summarising segments, and
// measuring the disk. Only the maintenance goroutine uses it, except where noted.
type maintenance struct {
	paused          sync.Mutex  // held for each step, and by Entries and Values
	wakeAt          int64       // the commit that passes this place wakes maintenance; guarded by the journal's lock
	waitingForSpace atomic.Bool // a commit is waiting for space
	summariseFrom   uint64      // no segment below this number wants a summary; guarded by the journal's lock

	manifest     manifest
	manifestFile *manifestFile // nil in a scratch journal

	preparation
	compaction
	retirement
	summary summary
	scan    scanner

	available  int64 // the free space and the reserve, as last measured
	lowOnSpace bool  // the disk is too full for spares, summaries and pre-writing
	overQuota  bool  // the reserve cannot grow, whatever the disk says is free
	wasFull    bool  // the last line logged about the disk said that it was full
	idle       bool  // nothing was committed between the last two ticks
	tickPlace  int64 // durable at the last tick
	ticks      int
	lastError  string // the last error that was logged
}

// stepBytes bounds one step of maintenance.
func (j *Journal) stepBytes() int64 { return min(j.segmentBytes/16, 1<<20) }

func (j *Journal) maintenanceLoop() {
	defer close(j.maintenanceDone)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for wake := j.maintenanceWake; ; {
		select {
		case <-j.commitDone:
			return
		case <-ticker.C:
			j.tick()
			wake = j.maintenanceWake
		case <-wake:
		}
		worked, failed := j.maintain()
		if worked {
			signal(j.maintenanceWake)
		} else if failed {
			wake = nil // until the next tick, so that a lasting fault is not a busy loop
		}
	}
}

// maintain takes the most urgent step of maintenance that can be taken.
func (j *Journal) maintain() (worked, failed bool) {
	if !j.maintenance.paused.TryLock() {
		worked, err := j.prepare() // this touches nothing that Entries does
		return worked && err == nil, !j.handleError(err)
	}
	defer j.maintenance.paused.Unlock()
	defer func() { j.updateLag(failed) }()
	j.measureRoom()
	for _, step := range []func() (bool, error){j.deleteRetired, j.retire, j.prepare, j.compact, j.summarise} {
		if j.failure() != nil {
			break
		}
		worked, err := step()
		if !j.handleError(err) {
			failed = true
		} else if worked {
			return true, failed
		}
	}
	return false, failed
}

// tick does what is due by the clock.
func (j *Journal) tick() {
	work := &j.maintenance
	j.mu.Lock()
	work.idle, work.tickPlace = j.durable == work.tickPlace, j.durable
	work.blocked = false
	stopped := j.err != nil
	if work.idle {
		j.idle = nil
	}
	j.mu.Unlock()
	if stopped {
		return
	}
	work.ticks++
	if work.idle || work.ticks%checkpointTicks == 0 {
		j.handleError(j.checkpoint())
	}
	if work.idle {
		work.summary, work.scan, work.reader, work.staged, work.copies = summary{}, scanner{}, j.Reader(), encoding{}, Batch{}
	}
	j.adjustReserve(true)
}

// handleError deals with an error of maintenance, and reports whether err is nil. A failed sync stops the journal.
// Any other failure loses nothing, so it is logged and the step is tried again later.
func (j *Journal) handleError(err error) bool {
	work := &j.maintenance
	switch {
	case err == nil:
	case errors.As(err, new(syncError)):
		j.mu.Lock()
		j.fail(err)
		j.mu.Unlock()
	case vfs.IsFull(err):
		j.room.Store(0)
	case err.Error() != work.lastError:
		work.lastError = err.Error()
		j.options.Logger.Error("the journal cannot do its upkeep, and will try again", "error", err)
	}
	return err == nil
}

// saveManifest applies a change to the manifest, and moves its checkpoint to the last committed frame.
func (j *Journal) saveManifest(change func(*manifest)) error {
	work := &j.maintenance
	m := work.manifest
	change(&m)
	j.mu.Lock()
	if s := j.active(); s != nil {
		m.syncedFrame, m.syncedSegment = j.nextFrame-1, s.number
	}
	j.mu.Unlock()
	if work.manifestFile != nil {
		if err := j.withReserve(func() error { return work.manifestFile.save(m) }); err != nil {
			return err
		}
	}
	work.manifest = m
	return nil
}

// checkpoint records in the manifest that the last frame was synced, so that damage to that frame is not mistaken
// for a torn write.
func (j *Journal) checkpoint() error {
	j.mu.Lock()
	needed := j.nextFrame-1 > j.maintenance.manifest.syncedFrame
	j.mu.Unlock()
	if !needed || j.options.Scratch {
		return nil
	}
	return j.saveManifest(func(*manifest) {})
}

// summarise writes one summary. It leaves the segment that was finished last
// until the journal is idle, because under load that one is often about to be empty.
func (j *Journal) summarise() (bool, error) {
	work := &j.maintenance
	if j.options.Scratch || work.lowOnSpace {
		return false, nil
	}
	var s *segment
	j.mu.Lock()
	finished := j.segments[:len(j.segments)-1]
	if !work.idle {
		finished = finished[:max(0, len(finished)-1)]
	}
	skipped := max(work.summariseFrom, j.segments[0].number) - j.segments[0].number
	for _, candidate := range finished[min(skipped, uint64(len(finished))):] {
		work.summariseFrom = candidate.number
		if candidate.summaryBytes == 0 && !candidate.skipSummary && candidate.number >= work.emptyBefore {
			s = candidate
			break
		}
	}
	j.mu.Unlock()
	if s == nil {
		return false, nil
	}
	file, done, err := j.acquireFile(s)
	if err != nil {
		return false, err
	}
	defer done()
	work.scan.open(file, s.salt, s.end)
	if err := work.summary.build(j.dir, s, s.end, &work.scan); err != nil {
		if errors.As(err, new(*DamageError)) {
			s.skipSummary = true
			err = j.dir.withAdvice(err)
		}
		return false, err
	}
	size := int64(len(work.summary.buf))
	if size > j.Room() {
		s.skipSummary = true
		return true, nil
	}
	j.charge(size)
	if err := work.summary.save(j.dir, s); err != nil {
		return false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	s.summaryBytes = size
	return true, nil
}
