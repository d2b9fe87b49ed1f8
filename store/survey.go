package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// survey reads what can be read of a journal that may be damaged, and changes nothing.
type survey struct {
	dir      directory
	progress func(doneBytes, totalBytes int64)
	manifest manifest
	catalog  catalog
	report   Report
	damaged  []string // the names of the segments that are
	scan     scanner
}

// placeIn keeps segments apart however much of each turns out to be readable.
func (v *survey) placeIn(s *segment, offset int64) int64 {
	const segmentBits = 40
	return int64(s.number-v.manifest.first)<<segmentBits + offset
}

// verify reads every byte that the log rests on, and reports the damage.
func (v *survey) verify() error {
	if err := v.findManifest(); err != nil {
		return err
	}
	p := &replay{dir: v.dir, manifest: v.manifest, progress: v.progress, record: func(*segment, int64, *record) {}}
	p.damaged = func(g gap) error {
		v.report.Damage = append(v.report.Damage, p.error(g))
		v.damaged = append(v.damaged, g.segment.name())
		return nil
	}
	return p.run()
}

func (v *survey) findManifest() error {
	var damage *DamageError
	file, err := v.dir.openManifest()
	if err == nil {
		file.file.Close()
		v.manifest = file.manifest
		if v.manifest.first == 0 {
			return nil // the replay says what that means
		}
		damage, err = v.dir.unnamedSegment(v.manifest)
	} else if errors.As(err, &damage) {
		err = nil
	}
	if err != nil || damage == nil {
		return err
	}
	v.report.Damage = append(v.report.Damage, damage)
	return v.guessManifest()
}

// guessManifest names the segments of the journal that the oldest readable one belongs to.
// Any that had been retired only add entries which later records remove or copy.
func (v *survey) guessManifest() error {
	v.manifest = manifest{first: 1}
	m := &v.manifest
	numbers, err := v.dir.segmentNumbers()
	if err != nil || len(numbers) == 0 {
		return err
	}
	m.first = numbers[0]
	for _, number := range numbers {
		journal, _, ok, err := v.dir.peek(number)
		if err != nil {
			return err
		}
		if ok && m.journal == 0 {
			m.journal = journal
		}
		if !ok || journal == m.journal {
			m.last = number
		} else {
			v.damaged = append(v.damaged, numberedName(number, segmentSuffix)) // in case the guess is wrong
		}
	}
	return nil
}

// records visits, in order, every record that can be trusted. A body may still be damaged or gone.
func (v *survey) records(visit func(s *segment, offset int64, r *record)) error {
	v.report.Unread = nil
	p := &replay{dir: v.dir, manifest: v.manifest, summaries: true, rescuing: true, progress: v.progress, record: visit}
	p.damaged = func(g gap) error {
		whole, err := v.rescue(g, func(offset int64, r *record) { visit(g.segment, offset, r) })
		if !whole {
			v.report.Unread = append(v.report.Unread, p.error(g))
		}
		return err
	}
	return p.run()
}

// rescue visits the records of a damaged stretch, and reports whether those are all that it had.
func (v *survey) rescue(g gap, visit func(offset int64, r *record)) (whole bool, err error) {
	if g.from >= g.to {
		return g.cause == causeHeader, nil
	}
	file, err := v.dir.Open(g.segment.name())
	if err != nil {
		return false, err
	}
	defer file.Close()
	v.scan.open(file, g.segment.salt, g.to)
	if f, ok := v.scan.frameAt(g.from); ok && f.end <= g.to {
		if whole, _ = v.scan.verify(f); whole {
			v.scan.records(f, visit)
			g.from = f.end
		}
	}
	// Of a frame whose heads are in doubt, only the records with a checksum of their
	// own are kept. So a message may come again, but a doubtful removal loses none.
	var r record
	p := v.scan.from(g.from, g.to-g.from)
	for at := 0; at < len(p); at++ {
		offset := g.from + int64(at)
		if p[at] <= kindSet && r.parse(p[at:]) && r.size() <= len(p)-at &&
			le.Uint32(p[at+1:]) == recordChecksum(g.segment.salt, offset, p[at:at+r.size()]) {
			visit(offset, &r)
			at, whole = at+r.size()-1, false
		}
	}
	return whole && (len(p) == 0 || g.to == g.segment.limit), v.scan.err
}

// A keeper takes the live records of a survey. body is nil for a value.
type keeper func(r *record, live []ref, body []byte) error

// gather completes the report. It gives keep, which may be nil, what is live and readable.
func (v *survey) gather(keep keeper) error {
	err := v.records(func(s *segment, offset int64, r *record) { v.catalog.apply(r, v.placeIn(s, offset)) })
	if err != nil {
		return err
	}
	g := gathering{survey: v, keep: keep}
	defer g.open.close()
	v.report.Values, v.report.Queues = map[string]string{}, map[uint32]int{}
	walked := v.records(func(s *segment, offset int64, r *record) {
		if err == nil && r.hasChecksum() {
			err = g.take(s, offset, r)
		}
	})
	return errors.Join(err, walked)
}

// gathering pairs records with the slots that live in them, a segment at a time.
type gathering struct {
	*survey
	keep keeper
	open segment // its file is nil if that is missing
	refs []ref
	body []byte
}

func (g *gathering) take(s *segment, offset int64, r *record) error {
	place := g.placeIn(s, offset)
	if r.kind == kindSet {
		// A salvaged journal is not what any position stood for.
		if g.catalog.values.find(uint64(place)) == nil {
			return nil
		}
		if r.isPosition() {
			g.report.Position = string(r.value)
			return nil
		}
		g.report.Values[string(r.key)] = string(r.value)
		return g.hand(r, nil, nil)
	}
	if err := g.enter(s); err != nil || len(g.refs) == 0 || g.refs[0].place != place {
		return err
	}
	live := g.refs[:sharing(g.refs)]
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
	return g.hand(r, live, g.body)
}

func (g *gathering) hand(r *record, live []ref, body []byte) error {
	if g.keep == nil {
		return nil
	}
	return g.keep(r, live, body)
}

func (g *gathering) enter(s *segment) (err error) {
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
	if g.open.file, err = g.dir.Open(s.name()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readBody holds a body against its head, which may come from a summary.
func (g *gathering) readBody(offset int64, r *record) (intact bool, err error) {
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
