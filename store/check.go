package store

import "fmt"

// Report says what a journal holds, and what is wrong with it.
type Report struct {
	Format Format
	Values map[string]string
	Queues map[uint32]int // the number of readable entries in each
	// Position is what [Journal.Position] would return.
	Position string

	// Damage lists all damage. An unconfirmed write that a crash cut short is not damage.
	Damage []*DamageError
	// Unread lists the damage whose contents are unknown. Entries and values may then be missing beyond those in
	// Lost, and removed ones may be back.
	Unread []*DamageError
	// Lost is the live entries whose bodies cannot be read.
	Lost []Entry
}

// Check reads all of a journal that is not open, and changes nothing. Damage is
// not an error: it is in the report, with what [Salvage] would lose.
func Check(dir string, o Options) (*Report, error) {
	o = o.withDefaults()
	inspected, err := o.FS.Inspect(dir)
	if err != nil {
		return nil, err
	}
	defer inspected.Close()
	ck := &checker{dir: directory{inspected, dir}, progress: o.Progress}
	if err := ck.verify(); err != nil {
		return nil, err
	}
	return &ck.report, ck.completeReport(nil)
}

// Salvage replaces a damaged journal with one of all that can still be read, and
// keeps each damaged segment with the suffix ".damaged". It leaves a sound journal alone.
// The new journal has no position.
//
// mend gets the report, and may add changes that the new journal will begin with,
// or stop the salvage. There must be room for a copy of what is live: until that is
// synced the old journal stays as it is, through an error or a crash.
func Salvage(dir string, o Options, repair func(*Report, *Batch) error) (*Report, error) {
	o = o.withDefaults()
	inspected, err := o.FS.Inspect(dir) // Lock would create a directory whose name is misspelt
	if err != nil {
		return nil, err
	}
	inspected.Close()
	locked, err := o.FS.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer locked.Close()
	ck := &checker{dir: directory{locked, dir}, progress: o.Progress}
	if err := ck.verify(); err != nil {
		return nil, err
	}
	if len(ck.report.Damage) == 0 {
		return &ck.report, ck.completeReport(nil)
	}
	w, err := beginRewrite(ck.dir, ck.manifest.format, 1)
	if err != nil {
		return nil, err
	}
	c := &copier{rewrite: w, catalog: &ck.catalog, segmentBytes: o.segmentBytes(locked)}
	if err := c.copyAll(ck, repair); err != nil {
		w.abandon()
		return nil, err
	}
	return &ck.report, w.finish(ck.damaged...)
}

// completeReport calls collectLive and then finds the format. The manifest and the log each hold the format, and
// either may be damaged.
func (ck *checker) completeReport(keep liveVisitor) error {
	if err := ck.collectLive(keep); err != nil {
		return err
	}
	ck.report.Format = max(ck.manifest.format, FirstFormat)
	if value, raised := ck.report.Values[FormatKey]; raised {
		logged, err := ParseFormat(value)
		if err != nil {
			return fmt.Errorf("%s: %w", ck.dir.path, err)
		}
		ck.report.Format = max(ck.report.Format, logged)
	}
	return nil
}

// copier writes live records as a new log.
type copier struct {
	*rewrite
	catalog      *catalog
	segmentBytes int64

	segment     *segment // nil between two segments
	frames      uint64
	batch       Batch
	frameBuffer frameBuffer
	targets     []byte
}

func (c *copier) copyAll(ck *checker, repair func(*Report, *Batch) error) error {
	defer func() {
		if c.segment != nil {
			c.segment.close()
		}
	}()
	if err := ck.completeReport(c.copy); err != nil {
		return err
	}
	c.manifest.format = ck.report.Format
	if ck.report.Format > FirstFormat {
		c.batch.RaiseFormat(ck.report.Format) // the damage may have taken the value
	}
	if err := repair(&ck.report, &c.batch); err != nil {
		return err
	}
	return c.flush(true)
}

func (c *copier) copy(r *record, live []ref, body []byte) error {
	if r.kind == kindSet {
		c.batch.buf = append(c.batch.buf, r.head...)
	} else {
		c.targets = c.catalog.appendTargets(c.targets[:0], live)
		c.batch.copy(live[0].id, r.meta, c.targets, body, "")
	}
	if int64(c.batch.Len()) < c.segmentBytes/16 {
		return nil
	}
	return c.flush(false)
}

// flush writes the batch as a frame.
func (c *copier) flush(last bool) (err error) {
	if c.segment == nil {
		c.segment, err = c.create(randomNumber())
		if err != nil {
			return err
		}
	}
	s, d := c.segment, &c.frameBuffer
	d.reset()
	d.add(&c.batch.encoding)
	c.batch.Reset()
	var r record
	for at := frameHeaderBytes; r.parse(d.buf[at:]); at += r.bufferedBytes() {
		d.noteRecord(&r, at)
	}
	c.frames++
	d.seal(s.salt, c.frames, s.end)
	if err := d.writeAt(s.file, s.end); err != nil {
		return err
	}
	s.end += int64(d.size())
	if s.end < c.segmentBytes && !last {
		return nil
	}
	c.segment = nil
	defer s.close()
	return c.complete(s)
}
