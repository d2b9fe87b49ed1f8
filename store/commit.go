package store

import (
	"slices"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

const fullDiskRetry = 50 * time.Millisecond

// commitLoop does group commit without a timer: each frame holds the batches that were appended during the
// previous sync.
func (j *Journal) commitLoop() {
	for {
		for more := true; more; {
			more = j.commit()
			j.reportCatchUp()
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

func (j *Journal) reportCatchUp() {
	caughtUp := j.pacing.caughtUp.Swap(false)
	if caughtUp && j.options.OnCommit != nil {
		j.options.OnCommit(j.Committed())
	}
}

// commit writes and syncs one frame, if one is due.
func (j *Journal) commit() bool {
	g, s, offset, number := j.nextCommit()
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
		err = j.writeFrame(s, &g.frameBuffer, offset)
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

// nextCommit closes the first group to further batches and chooses its segment and offset. It returns a nil group
// if no commit is due. A segment that is past its limit keeps growing until the next one is ready, so a commit
// never waits for maintenance.
func (j *Journal) nextCommit() (g *group, s *segment, offset int64, number uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.groups) == 0 || j.err != nil || !j.urgent && !j.closing || j.closing && j.options.Scratch {
		return nil, nil, 0, 0
	}
	g, s = j.groups[0], j.active()
	if s == nil || s.end > segmentHeaderBytes && s.end+min(int64(g.size()), s.limit/16) > s.limit {
		if len(j.ready) > 0 {
			s = j.ready[0]
		} else {
			signal(j.maintenanceWake)
		}
	}
	if s == nil {
		return nil, nil, 0, 0 // a scratch journal's first segment is on its way
	}
	g.full = true
	j.urgent = len(j.groups) > 1
	return g, s, s.end, j.nextFrame
}

// writeFrame writes and syncs a frame. A write that found the disk full is retried, because nothing has been
// confirmed yet. A sync is never retried.
func (j *Journal) writeFrame(s *segment, frame *frameBuffer, offset int64) error {
	for {
		err := frame.writeAt(s.file, offset)
		if err == nil {
			return syncOnce(s.file)
		}
		if !vfs.IsFull(err) {
			return err
		}
		j.room.Store(0)
		signal(j.maintenanceWake)
		if j.freeSpace(int64(frame.size())) {
			continue
		}
		j.mu.Lock()
		giveUp := j.closing || j.err != nil || j.commitDone == nil
		j.mu.Unlock()
		if giveUp {
			return err
		}
		j.maintenance.waitingForSpace.Store(true)
		time.Sleep(fullDiskRetry)
		j.maintenance.waitingForSpace.Store(false)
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
			previous.overheadBytes += previous.paddingBytes()
			j.pacing.overheadBytes += previous.paddingBytes()
			j.closeIfUnwanted(previous)
		}
		j.maintenance.wakeAt = 0
	}
	s.end += int64(g.size())
	s.overheadBytes += g.overheadBytes
	j.largestEnd = max(j.largestEnd, s.end)
	j.nextFrame++
	j.dequeue()
	j.changed.Broadcast()
	if j.durable >= j.maintenance.wakeAt {
		j.maintenance.wakeAt = j.durable + j.stepBytes()
		signal(j.maintenanceWake)
	}
}
