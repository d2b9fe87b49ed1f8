package store

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

const (
	tickInterval = 250 * time.Millisecond
	vouchTicks   = 4 // under load; an idle journal vouches at once
)

// upkeep is the state of all that is not a commit: preparing segments,
// compacting, retiring, summarising and watching the disk. Only its own goroutine uses it, except where noted.
type upkeep struct {
	paused  sync.Mutex  // held for each step, and by Entries and Values
	wakeAt  int64       // the commit that passes this place wakes upkeep; guarded by the journal's lock
	starved atomic.Bool // a commit is waiting for space

	manifest     manifest
	manifestFile *manifestFile // nil in a scratch journal

	preparation
	compaction
	retirement
	summary summary
	scan    scanner

	available int64 // the free space and the reserve, as last measured
	tight     bool  // the disk is too full for spares, summaries and pre-writing
	overQuota bool  // the reserve cannot grow, whatever the disk says is free
	wasFull   bool  // as last logged
	idle      bool  // nothing was committed between the last two ticks
	tickPlace int64 // durable at the last tick
	ticks     int
	complaint string // as last logged
}

// stepBytes bounds one step of upkeep.
func (j *Journal) stepBytes() int64 { return min(j.segmentBytes/16, 1<<20) }

func (j *Journal) upkeepLoop() {
	defer close(j.upkeepDone)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for wake := j.upkeepWake; ; {
		select {
		case <-j.commitDone:
			return
		case <-ticker.C:
			j.tick()
			wake = j.upkeepWake
		case <-wake:
		}
		worked, failed := j.tend()
		if worked {
			signal(j.upkeepWake)
		} else if failed {
			wake = nil // until the next tick, so that a lasting fault is not a busy loop
		}
	}
}

// tend takes the most pressing step that can be taken.
func (j *Journal) tend() (worked, failed bool) {
	if !j.upkeep.paused.TryLock() {
		worked, err := j.prepare() // this touches nothing that Entries does
		return worked && err == nil, !j.report(err)
	}
	defer j.upkeep.paused.Unlock()
	j.measureRoom()
	for _, step := range []func() (bool, error){j.dispose, j.retire, j.prepare, j.compact, j.summarise} {
		if j.failure() != nil {
			break
		}
		worked, err := step()
		if !j.report(err) {
			failed = true
		} else if worked {
			return true, failed
		}
	}
	return false, failed
}

// tick does what is due by the clock.
func (j *Journal) tick() {
	u := &j.upkeep
	j.mu.Lock()
	u.idle, u.tickPlace = j.durable == u.tickPlace, j.durable
	u.blocked = false
	stopped := j.err != nil
	if u.idle {
		j.idle = nil
	}
	j.mu.Unlock()
	if stopped {
		return
	}
	if u.ticks++; u.idle || u.ticks%vouchTicks == 0 {
		j.report(j.vouch())
	}
	if u.idle {
		u.summary, u.scan, u.reader, u.staged, u.copies = summary{}, scanner{}, j.Reader(), nil, Batch{}
	}
	j.keepReserve(true)
}

// report returns whether err is nil. A failed sync stops the journal; any other
// failure of upkeep loses nothing, so it is logged and the step is tried again later.
func (j *Journal) report(err error) bool {
	u := &j.upkeep
	switch {
	case err == nil:
	case errors.As(err, new(syncError)):
		j.mu.Lock()
		j.fail(err)
		j.mu.Unlock()
	case vfs.IsFull(err):
		j.room.Store(0)
	case err.Error() != u.complaint:
		u.complaint = err.Error()
		j.options.Logger.Error("the journal cannot do its upkeep, and will try again", "error", err)
	}
	return err == nil
}

// saveManifest applies a change, and vouches for all that is committed.
func (j *Journal) saveManifest(change func(*manifest)) error {
	u := &j.upkeep
	m := u.manifest
	change(&m)
	j.mu.Lock()
	if s := j.active(); s != nil {
		m.vouchedFrame, m.vouchedSegment = j.nextFrame-1, s.number
	}
	j.mu.Unlock()
	if u.manifestFile != nil {
		if err := j.withReserve(func() error { return u.manifestFile.save(m) }); err != nil {
			return err
		}
	}
	u.manifest = m
	return nil
}

// vouch records that the last frame was synced, so that damage to it cannot pass for a torn write.
func (j *Journal) vouch() error {
	j.mu.Lock()
	needed := j.nextFrame-1 > j.upkeep.manifest.vouchedFrame
	j.mu.Unlock()
	if !needed || j.options.Scratch {
		return nil
	}
	return j.saveManifest(func(*manifest) {})
}

// summarise writes one summary. It leaves the segment that was finished last
// until the journal is idle, because under load that one is often about to be empty.
func (j *Journal) summarise() (bool, error) {
	u := &j.upkeep
	if j.options.Scratch || u.tight {
		return false, nil
	}
	var s *segment
	j.mu.Lock()
	finished := j.segments[:len(j.segments)-1]
	if !u.idle {
		finished = finished[:max(0, len(finished)-1)]
	}
	for _, candidate := range finished {
		if candidate.summaryBytes == 0 && !candidate.summaryless && candidate.number >= u.emptyBefore {
			s = candidate
			break
		}
	}
	j.mu.Unlock()
	if s == nil {
		return false, nil
	}
	file, done, err := j.borrow(s)
	if err != nil {
		return false, err
	}
	defer done()
	u.scan.open(file, s.salt, s.end)
	if err := u.summary.build(j.dir, s, s.end, &u.scan); err != nil {
		if errors.As(err, new(*DamageError)) {
			s.summaryless = true
			err = j.dir.advise(err)
		}
		return false, err
	}
	size := int64(len(u.summary.buf))
	if size > j.Room() {
		s.summaryless = true
		return true, nil
	}
	j.charge(size)
	if err := u.summary.save(j.dir, s); err != nil {
		return false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	s.summaryBytes = size
	return true, nil
}
