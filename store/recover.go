package store

import (
	"errors"

	"github.com/wompmq/womp/store/vfs"
)

// recover builds the catalog from the log, and then makes the directory safe to append to.
func (j *Journal) recover() error {
	locked, err := j.options.FS.Lock(j.dir.path)
	if err != nil {
		return err
	}
	j.dir.Dir = locked
	j.segmentBytes = j.options.segmentBytes(locked)
	m, err := j.dir.openManifest()
	if errors.Is(err, errNoJournal) {
		if err = j.dir.replaceManifest(manifest{journal: randomNumber(), first: 1, firstFrame: 1}); err == nil {
			m, err = j.dir.openManifest()
		}
	}
	if err != nil {
		return err
	}
	j.maintenance.manifestFile, j.maintenance.manifest = m, m.manifest

	p := &replay{dir: j.dir, manifest: m.manifest, summaries: true, progress: j.options.Progress}
	p.record = func(s *segment, offset int64, r *record) {
		j.catalog.apply(r, s.base+offset)
		s.overheadBytes += r.summaryBytes()
		if r.isPosition() {
			j.position = string(r.value)
		}
	}
	p.damaged = func(g gap) error { return p.error(g) }
	if err := p.run(); err != nil {
		return err
	}
	if damage, err := j.dir.segmentBeyondManifest(m.manifest); err != nil {
		return err
	} else if damage != nil {
		return damage
	}
	for _, g := range p.gaps {
		if g.cause != "" {
			j.options.Logger.Info("dropped a write that a crash had cut short; it was never confirmed",
				"file", p.error(g).File, "offset", g.from)
		}
	}
	return j.resume(p)
}

// resume is the first step that writes. It needs no free space, except in a new journal.
func (j *Journal) resume(p *replay) error {
	used := len(p.segments)
	for used > 1 && p.segments[used-1].end == segmentHeaderBytes {
		used--
	}
	j.segments, j.ready = p.segments[:used:used], p.segments[used:]
	j.nextFrame = p.nextFrame
	for i, s := range p.segments {
		s.limit = min(max(s.limit, firstSegmentBytes), j.segmentBytes)
		if i < used-1 {
			s.overheadBytes += s.paddingBytes()
		}
		j.pacing.overheadBytes += s.overheadBytes
		if i >= used-1 || j.keepsOpen(s) {
			var err error
			s.file, err = j.dir.Open(s.name())
			if err != nil {
				return err
			}
		}
		if i >= used-1 {
			// This segment may grow again, and a summary would hide the new frames.
			s.summaryBytes = 0
			if err := j.dir.discard(s.summaryName()); err != nil {
				return err
			}
		}
	}
	j.reserve.open(j.dir)
	if err := j.syncRecovered(p.lastFrame); err != nil {
		return err
	}
	for _, s := range p.segments[max(used-1, 0):] {
		if err := s.trim(); err != nil {
			return err
		}
	}
	for len(j.segments)+len(j.ready) == 0 {
		if _, err := j.prepare(); err != nil {
			return err
		}
	}
	if len(j.segments) == 0 {
		j.segments, j.ready = j.ready, nil
		j.active().firstFrame = j.nextFrame
	}
	j.findLargestEnd()
	j.end = j.active().endPlace()
	j.durable, j.durablePosition = j.end, j.position
	j.adjustReserve(true)
	j.measureRoom()
	return nil
}

// syncRecovered makes everything that recovery read durable. The last process may have died before a sync, or
// because of a failed sync. That leaves pages which can be read, but which only a new write will send to the disk.
func (j *Journal) syncRecovered(last frame) error {
	m := j.maintenance.manifestFile
	if last.number > m.syncedFrame {
		s := j.active()
		var scan scanner
		scan.open(s.file, s.salt, last.end)
		var err error
		offset := last.offset
		scan.eachPiece(last.offset, last.end, func(p []byte) {
			if err == nil {
				err = j.withReserve(func() error { return writeAt(s.file, p, offset) })
			}
			offset += int64(len(p))
		})
		if err = errors.Join(err, scan.err); err != nil {
			return err
		}
		if err := syncOnce(s.file); err != nil {
			return err
		}
	}
	if err := j.withReserve(func() error { return m.writeBoth(m.manifest) }); err != nil {
		return err
	}
	// After a restore that died, the manifest's own name may not be stored yet.
	if err := syncOnce(j.dir); err != nil {
		return err
	}
	return j.dir.removeOrphans(m.manifest)
}

func writeAt(file vfs.File, p []byte, offset int64) error {
	_, err := file.WriteAt(p, offset)
	return err
}

// trim gives back the space that a large torn write took beyond the segment's limit.
func (s *segment) trim() error {
	size, err := s.file.Size()
	if wanted := max(s.end, s.limit); err == nil && size > wanted {
		return s.file.Resize(wanted)
	}
	return err
}
