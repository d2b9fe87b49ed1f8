package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

const (
	causeHeader = "the header fails its checksum"
	causeRecord = "a record fails its checksum"
	causeFrame  = "a batch that was synced fails its checksum, or is cut short"
)

// replay walks the log from its start, and tells a torn tail from damage.
// Open, Check and Salvage all go through it, so they agree.
type replay struct {
	dir       directory
	manifest  manifest
	summaries bool // read summaries in place of their segments
	salvaging bool // read a summary even if its segment is missing or cut short
	progress  func(doneBytes, totalBytes int64)

	// record gets each record of each intact frame, in order.
	record func(s *segment, offset int64, r *record)
	// damaged gets each damaged stretch, in order. The walk stops if it returns an error.
	damaged func(gap) error

	segments    []*segment // those that exist; only the one being read has its file open
	nextFrame   uint64
	lastFrame   frame // the last that was read from a segment
	gaps        []gap // since the last intact frame
	afterDamage bool  // damage was reported, so the next frame may have any number
	scan        scanner
	summary     summary
}

// gap is a part of a segment that holds no intact frame. Every segment ends in a gap. A gap is damage only if a
// frame that was synced is missing.
type gap struct {
	segment  *segment
	from, to int64
	cause    string // set when it is more than a segment's ordinary end
}

func (p *replay) error(g gap) *DamageError { return p.dir.damage(g.segment.name(), g.from, g.cause) }

func (p *replay) run() error {
	m := p.manifest
	if m.first == 0 {
		return fmt.Errorf("%s holds an unfinished restore: restore again, or delete the directory", p.dir.path)
	}
	p.nextFrame, p.afterDamage = m.firstFrame, m.firstFrame == 0
	total, done := p.totalBytes(), int64(0)
	for number := m.first; number <= m.last; number++ {
		p.progress(done, total)
		size, err := p.segment(&segment{number: number, end: segmentHeaderBytes, firstFrame: p.nextFrame})
		if err != nil {
			return err
		}
		done += size
	}
	p.progress(total, total)
	if p.afterDamage {
		return p.reportGaps()
	}
	if p.nextFrame > m.syncedFrame {
		return nil
	}
	// A bad frame after the manifest's checkpoint may still be a torn write.
	p.gaps = slices.DeleteFunc(p.gaps, func(g gap) bool { return g.segment.number > m.syncedSegment })
	return p.reportMissingFrames()
}

func (p *replay) totalBytes() (total int64) {
	for number := p.manifest.first; number <= p.manifest.last; number++ {
		if file, err := p.dir.Open(numberedName(number, segmentSuffix)); err == nil {
			size, _ := file.Size() // only for progress
			total += size
			file.Close()
		}
	}
	return total
}

func (p *replay) segment(s *segment) (size int64, err error) {
	if p.salvaging && p.summary.read(p.dir, s) && p.summary.firstFrame() == p.nextFrame {
		s.salt = p.summary.salt()
		return p.summary.end(), p.fromSummary(s)
	}
	s.file, err = p.dir.Open(s.name())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, p.skip(s, "the file is missing, but the manifest names it")
	}
	if err != nil {
		return 0, err
	}
	defer s.close()
	size, err = s.file.Size()
	if err != nil {
		return 0, err
	}
	journal, ok, err := s.readHeader()
	if err != nil {
		return 0, err
	}
	if ok && journal != p.manifest.journal {
		return size, p.skip(s, "the file belongs to another journal")
	}
	if !ok {
		if err := p.damaged(gap{segment: s, cause: causeHeader}); err != nil {
			return 0, err
		}
		p.scan.open(s.file, s.salt, size)
		s.salt = p.scan.findSalt(p.nextFrame)
	}
	if n := len(p.segments); n > 0 {
		s.follow(p.segments[n-1])
	}
	s.limit = size
	p.segments = append(p.segments, s)
	if p.summaries && p.summary.load(p.dir, s) && p.summary.end() <= size {
		return size, p.fromSummary(s)
	}
	return size, p.fromFrames(s, size)
}

// skip reports a segment of which nothing can be read.
func (p *replay) skip(s *segment, cause string) error {
	err := p.reportGaps()
	p.gaps, p.afterDamage = nil, true
	if err != nil {
		return err
	}
	return p.damaged(gap{segment: s, cause: cause})
}

func (p *replay) fromSummary(s *segment) error {
	if err := p.checkFrameNumber(s, p.summary.firstFrame()); err != nil {
		return err
	}
	p.summary.records(func(offset int64, r *record) { p.record(s, offset, r) })
	s.end, s.summaryBytes = p.summary.end(), int64(len(p.summary.buf))
	p.nextFrame, p.lastFrame = p.summary.nextFrame(), frame{}
	return nil
}

func (p *replay) fromFrames(s *segment, size int64) error {
	scan := &p.scan
	scan.open(s.file, s.salt, size)
	for offset := s.end; ; {
		f, ok := scan.frameAt(offset)
		if ok && scan.intact(f) {
			if err := p.checkFrameNumber(s, f.number); err != nil {
				return err
			}
			scan.records(f, func(offset int64, r *record) { p.record(s, offset, r) })
			offset, s.end = f.end, f.end
			p.nextFrame, p.lastFrame = f.number+1, f
			continue
		}
		g := gap{segment: s, from: offset, to: size}
		if ok {
			g.cause, offset = causeFrame, f.end-1
		}
		later, found := scan.search(offset + 1)
		if scan.err != nil {
			return scan.err
		}
		if found {
			g.cause, g.to = causeFrame, later.offset
		}
		// Even the bare header of a later frame proves that the ones before it were synced.
		if ok {
			if err := p.checkFrameNumber(s, f.number); err != nil {
				return err
			}
		}
		p.gaps = append(p.gaps, g)
		if !found {
			return nil
		}
		offset = later.offset
	}
}

// checkFrameNumber reports damage unless every frame before this number has been seen.
func (p *replay) checkFrameNumber(s *segment, number uint64) (err error) {
	if number != p.nextFrame && (!p.afterDamage || len(p.gaps) > 0) {
		if len(p.gaps) == 0 {
			p.gaps = append(p.gaps, gap{segment: s, from: s.end, to: s.end})
		}
		err = p.reportMissingFrames()
	}
	p.gaps, p.afterDamage, p.nextFrame = p.gaps[:0], false, number
	return err
}

// reportMissingFrames reports the gaps that must have held the missing frames.
func (p *replay) reportMissingFrames() error {
	if !slices.ContainsFunc(p.gaps, func(g gap) bool { return g.cause != "" }) {
		if len(p.gaps) == 0 {
			p.gaps = append(p.gaps, gap{segment: &segment{number: p.manifest.syncedSegment}})
		}
		p.gaps[len(p.gaps)-1].cause = causeFrame
	}
	return p.reportGaps()
}

func (p *replay) reportGaps() error {
	for _, g := range p.gaps {
		if g.cause != "" {
			if err := p.damaged(g); err != nil {
				return err
			}
		}
	}
	return nil
}

// segmentBeyondManifest finds the first segment past the manifest's last that has a
// frame of this journal. No crash leaves one: the manifest must be an old copy.
func (d directory) segmentBeyondManifest(m manifest) (*DamageError, error) {
	numbers, err := d.segmentNumbers()
	if err != nil {
		return nil, err
	}
	for _, number := range numbers {
		if number <= m.last {
			continue
		}
		journal, first, ok, err := d.peek(number)
		if err != nil {
			return nil, err
		}
		if ok && journal == m.journal && first > 0 {
			return d.damage(manifestName, 0, "it is older than "+numberedName(number, segmentSuffix)), nil
		}
	}
	return nil, nil
}

// peek reads a segment's header, and the number of its first frame or 0.
func (d directory) peek(number uint64) (journal, firstFrame uint64, ok bool, err error) {
	s := &segment{number: number}
	s.file, err = d.Open(s.name())
	if err != nil {
		return 0, 0, false, err
	}
	defer s.close()
	journal, ok, err = s.readHeader()
	if !ok {
		return 0, 0, false, err
	}
	var scan scanner
	scan.open(s.file, s.salt, segmentHeaderBytes+frameHeaderBytes)
	f, _ := scan.frameAt(segmentHeaderBytes)
	return journal, f.number, true, scan.err
}
