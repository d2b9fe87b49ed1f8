package store

import (
	"slices"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

const fullDiskRetry = 50 * time.Millisecond

// commitLoop is group commit without a timer: each frame is whatever gathered
// during the sync before it.
func (j *Journal) commitLoop() {
	for {
		for j.commit() {
		}
		j.mu.Lock()
		err, done := j.err, j.closing && (len(j.groups) == 0 || j.options.Scratch)
		if done {
			j.closed = true
		}
		j.mu.Unlock()
		if err != nil || done {
			close(j.commitDone) // first, so that OnFailure may call Close
			if err != nil && j.options.OnFailure != nil {
				j.options.OnFailure(err)
			}
			return
		}
		<-j.commitWake
	}
}

// commit writes and syncs one frame, if one is due.
func (j *Journal) commit() bool {
	g, s, offset, number := j.due()
	if g == nil {
		return false
	}
	g.seal(s.salt, number, offset)
	var began time.Time
	if j.options.OnSync != nil {
		began = time.Now()
	}
	err := j.raiseFormat()
	if err == nil {
		err = j.store(s, g.buf, offset)
	}
	raised := g.sequence > j.committed.Load()
	sequence := g.sequence

	j.mu.Lock()
	if err != nil && (!j.closing || !j.options.Scratch) {
		j.fail(err)
	}
	if err != nil || j.err != nil {
		j.mu.Unlock()
		return false
	}
	j.advance(g, s)
	j.committed.Store(sequence)
	j.mu.Unlock()

	if raised && j.options.OnCommit != nil {
		defer j.options.OnCommit(sequence)
	}
	if j.options.OnSync != nil {
		j.options.OnSync(time.Since(began))
	}
	return true
}

// due shuts the first group and chooses where it goes. A segment that is
// past its limit goes on growing until the next is ready: a commit never waits for upkeep.
func (j *Journal) due() (g *group, s *segment, offset int64, number uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.groups) == 0 || j.err != nil || !j.urgent && !j.closing || j.closing && j.options.Scratch {
		return nil, nil, 0, 0
	}
	g, s = j.groups[0], j.active()
	if s == nil || s.end > segmentHeaderBytes && s.end+min(int64(len(g.buf)), s.limit/16) > s.limit {
		if len(j.ready) > 0 {
			s = j.ready[0]
		} else {
			signal(j.upkeepWake)
		}
	}
	if s == nil {
		return nil, nil, 0, 0 // a scratch journal's first segment is on its way
	}
	g.shut = true
	j.urgent = len(j.groups) > 1
	return g, s, s.end, j.nextFrame
}

// store writes and syncs a frame. A write that found the disk full may be tried
// again, unlike a sync, because nothing has been promised about it.
func (j *Journal) store(s *segment, frame []byte, offset int64) error {
	for {
		_, err := s.file.WriteAt(frame, offset)
		if err == nil {
			return syncOnce(s.file)
		}
		if !vfs.IsFull(err) {
			return err
		}
		j.room.Store(0)
		signal(j.upkeepWake)
		if j.freeSpace(int64(len(frame))) {
			continue
		}
		j.mu.Lock()
		hopeless := j.closing || j.err != nil || j.commitDone == nil
		j.mu.Unlock()
		if hopeless {
			return err
		}
		j.upkeep.starved.Store(true)
		time.Sleep(fullDiskRetry)
		j.upkeep.starved.Store(false)
	}
}

// advance records that g is synced at the end of s.
func (j *Journal) advance(g *group, s *segment) {
	if previous := j.active(); s != previous {
		s.follow(previous)
		s.firstFrame = j.nextFrame
		j.segments = append(j.segments, s)
		j.ready = slices.Delete(j.ready, 0, 1)
		if previous != nil {
			j.closeIfUnwanted(previous)
		}
		j.upkeep.wakeAt = 0
	}
	s.end += int64(len(g.buf))
	j.nextFrame++
	j.dequeue()
	j.changed.Broadcast()
	if j.durable >= j.upkeep.wakeAt {
		j.upkeep.wakeAt = j.durable + j.stepBytes()
		signal(j.upkeepWake)
	}
}
