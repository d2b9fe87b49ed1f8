package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// checker reads what can be read of a journal that may be damaged, and changes nothing.
type checker struct {
	dir      directory
	progress func(doneBytes, totalBytes int64)
	manifest manifest
	catalog  catalog
	report   Report
	damaged  []string // the names of the damaged segments
	scan     scanner
}

// placeIn returns the place of an offset in s. Each segment gets a fixed range of places, however much of it is
// readable.
func (ck *checker) placeIn(s *segment, offset int64) int64 {
	const segmentBits = 40
	return int64(s.number-ck.manifest.first)<<segmentBits + offset
}

// verify reads every byte of the log, and adds the damage to the report.
func (ck *checker) verify() error {
	if err := ck.findManifest(); err != nil {
		return err
	}
	p := &replay{dir: ck.dir, manifest: ck.manifest, progress: ck.progress, record: func(*segment, int64, *record) {}}
	p.damaged = func(g gap) error {
		ck.report.Damage = append(ck.report.Damage, p.error(g))
		ck.damaged = append(ck.damaged, g.segment.name())
		return nil
	}
	return p.run()
}

func (ck *checker) findManifest() error {
	var damage *DamageError
	file, err := ck.dir.openManifest()
	if err == nil {
		file.file.Close()
		ck.manifest = file.manifest
		if ck.manifest.first == 0 {
			return nil // the replay reports the unfinished restore
		}
		damage, err = ck.dir.segmentBeyondManifest(ck.manifest)
	} else if errors.As(err, &damage) {
		err = nil
	}
	if err != nil || damage == nil {
		return err
	}
	ck.report.Damage = append(ck.report.Damage, damage)
	return ck.guessManifest()
}

// guessManifest rebuilds a manifest from the segments that belong to the same journal as the oldest readable one.
// Including a retired segment is harmless, because later records remove or copy its entries.
func (ck *checker) guessManifest() error {
	ck.manifest = manifest{first: 1}
	m := &ck.manifest
	numbers, err := ck.dir.segmentNumbers()
	if err != nil || len(numbers) == 0 {
		return err
	}
	m.first = numbers[0]
	for _, number := range numbers {
		journal, _, ok, err := ck.dir.peek(number)
		if err != nil {
			return err
		}
		if ok && m.journal == 0 {
			m.journal = journal
		}
		if !ok || journal == m.journal {
			m.last = number
		} else {
			ck.damaged = append(ck.damaged, numberedName(number, segmentSuffix)) // in case the guess is wrong
		}
	}
	return nil
}

// records visits, in order, every record that can be trusted. A body may still be damaged or gone.
func (ck *checker) records(visit func(s *segment, offset int64, r *record)) error {
	ck.report.Unread = nil
	p := &replay{dir: ck.dir, manifest: ck.manifest, summaries: true, salvaging: true, progress: ck.progress, record: visit}
	p.damaged = func(g gap) error {
		whole, err := ck.readGap(g, func(offset int64, r *record) { visit(g.segment, offset, r) })
		if !whole {
			ck.report.Unread = append(ck.report.Unread, p.error(g))
		}
		return err
	}
	return p.run()
}

// readGap visits the records of a damaged gap, and reports whether it found all of them.
func (ck *checker) readGap(g gap, visit func(offset int64, r *record)) (whole bool, err error) {
	if g.from >= g.to {
		return g.cause == causeHeader, nil
	}
	file, err := ck.dir.Open(g.segment.name())
	if err != nil {
		return false, err
	}
	defer file.Close()
	ck.scan.open(file, g.segment.salt, g.to)
	if f, ok := ck.scan.frameAt(g.from); ok && f.end <= g.to {
		whole, _ = ck.scan.verify(f)
		if whole {
			ck.scan.records(f, visit)
			g.from = f.end
		}
	}
	// Of a frame whose heads are in doubt, only the records with a checksum of their
	// own are kept. So a message may come again, but a doubtful removal loses none.
	var r record
	p := ck.scan.from(g.from, g.to-g.from)
	for at := 0; at < len(p); at++ {
		offset := g.from + int64(at)
		if p[at] <= kindSet && r.parse(p[at:]) && r.size() <= len(p)-at &&
			le.Uint32(p[at+1:]) == recordChecksum(g.segment.salt, offset, p[at:at+r.size()]) {
			visit(offset, &r)
			at, whole = at+r.size()-1, false
		}
	}
	return whole && (len(p) == 0 || g.to == g.segment.limit), ck.scan.err
}

// A liveVisitor receives each live record that a checker finds. For a value, body is nil.
type liveVisitor func(r *record, live []ref, body []byte) error

// collectLive fills in the report, and passes each live, readable record to keep, which may be nil.
func (ck *checker) collectLive(keep liveVisitor) error {
	err := ck.records(func(s *segment, offset int64, r *record) { ck.catalog.apply(r, ck.placeIn(s, offset)) })
	if err != nil {
		return err
	}
	g := liveCollector{checker: ck, keep: keep}
	defer g.open.close()
	ck.report.Values, ck.report.Queues = map[string]string{}, map[uint32]int{}
	walked := ck.records(func(s *segment, offset int64, r *record) {
		if err == nil && r.hasChecksum() {
			err = g.visitRecord(s, offset, r)
		}
	})
	return errors.Join(err, walked)
}

// liveCollector pairs records with the slots that live in them, a segment at a time.
type liveCollector struct {
	*checker
	keep liveVisitor
	open segment // the current segment; its file is nil if the file is missing
	refs []ref
	body []byte
}

func (g *liveCollector) visitRecord(s *segment, offset int64, r *record) error {
	place := g.placeIn(s, offset)
	if r.kind == kindSet {
		// The position is reported but not kept, because a salvaged journal may differ from the state at that
		// position.
		if g.catalog.values.find(uint64(place)) == nil {
			return nil
		}
		if r.isPosition() {
			g.report.Position = string(r.value)
			return nil
		}
		g.report.Values[string(r.key)] = string(r.value)
		return g.emit(r, nil, nil)
	}
	if err := g.openSegment(s); err != nil || len(g.refs) == 0 || g.refs[0].place != place {
		return err
	}
	live := g.refs[:countSamePlace(g.refs)]
	g.refs = g.refs[len(live):]
	intact, err := g.readBody(offset, r)
	for _, x := range live {
		if intact {
			g.report.Queues[x.queue]++
		} else {
			state := g.catalog.appendState(nil, x.id, x.slot)
			g.report.Lost = append(g.report.Lost, Entry{x.id, x.queue, r.bodyBytes, bytes.Clone(r.meta), state})
		}
	}
	if !intact {
		return err
	}
	return g.emit(r, live, g.body)
}

func (g *liveCollector) emit(r *record, live []ref, body []byte) error {
	if g.keep == nil {
		return nil
	}
	return g.keep(r, live, body)
}

func (g *liveCollector) openSegment(s *segment) (err error) {
	if g.open.number == s.number {
		return nil
	}
	g.open.close()
	g.open, g.refs = segment{number: s.number, salt: s.salt}, nil
	from, to := g.placeIn(s, 0), g.placeIn(&segment{number: s.number + 1}, 0)
	for cursor, more := uint64(0), true; more; {
		g.refs, cursor, more = g.catalog.entries.collect(g.refs, from, to, cursor)
	}
	slices.SortFunc(g.refs, byPlace)
	g.open.file, err = g.dir.Open(s.name())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readBody reads a body and verifies it against the checksum in its head, which may come from a summary.
func (g *liveCollector) readBody(offset int64, r *record) (intact bool, err error) {
	if len(g.report.Damage) == 0 {
		return true, nil // verify has read it, and nothing will be kept
	}
	g.body = slices.Grow(g.body[:0], r.bodyBytes)[:r.bodyBytes]
	if len(g.body) > 0 {
		if g.open.file == nil {
			return false, nil
		}
		if _, err := g.open.file.ReadAt(g.body, offset+int64(len(r.head))); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return le.Uint32(r.head[1:]) == checksum(recordChecksum(g.open.salt, offset, r.head), g.body), nil
}
