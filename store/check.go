package store

import "fmt"

// Report says what a journal holds, and what is wrong with it.
type Report struct {
	Format Format
	Values map[string]string
	Queues map[uint32]int // the number of readable entries in each
	// Position is what [Journal.Position] would return.
	Position string

	// Damage is all that is damaged. What a crash left of an unconfirmed write is not.
	Damage []*DamageError
	// Unread is the damage that hides what it held: entries and values may be
	// missing beyond those in Lost, and removed ones may be back.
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
	v := &survey{dir: directory{inspected, dir}, progress: o.Progress}
	if err := v.verify(); err != nil {
		return nil, err
	}
	return &v.report, v.completeReport(nil)
}

// Salvage replaces a damaged journal with one of all that can still be read, and
// keeps each damaged segment with the suffix ".damaged". It leaves a sound journal alone.
// The new journal has no position.
//
// mend gets the report, and may add changes that the new journal will begin with,
// or stop the salvage. There must be room for a copy of what is live: until that is
// synced the old journal stays as it is, through an error or a crash.
func Salvage(dir string, o Options, mend func(*Report, *Batch) error) (*Report, error) {
	o = o.withDefaults()
	inspected, err := o.FS.Inspect(dir) // for Lock would create a directory that is misspelt
	if err != nil {
		return nil, err
	}
	inspected.Close()
	locked, err := o.FS.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer locked.Close()
	v := &survey{dir: directory{locked, dir}, progress: o.Progress}
	if err := v.verify(); err != nil {
		return nil, err
	}
	if len(v.report.Damage) == 0 {
		return &v.report, v.completeReport(nil)
	}
	w, err := beginRewrite(v.dir, v.manifest.format, 1)
	if err != nil {
		return nil, err
	}
	c := &copier{rewrite: w, catalog: &v.catalog, segmentBytes: o.segmentBytes(locked)}
	if err := c.copyAll(v, mend); err != nil {
		w.abandon()
		return nil, err
	}
	return &v.report, w.finish(v.damaged...)
}

// completeReport is gather, and then finds the format. The manifest and the log each hold that, and either may be damaged.
func (v *survey) completeReport(keep keeper) error {
	if err := v.gather(keep); err != nil {
		return err
	}
	v.report.Format = max(v.manifest.format, FirstFormat)
	if value, raised := v.report.Values[FormatKey]; raised {
		logged, err := ParseFormat(value)
		if err != nil {
			return fmt.Errorf("%s: %w", v.dir.path, err)
		}
		v.report.Format = max(v.report.Format, logged)
	}
	return nil
}

// copier writes live records as a new log.
type copier struct {
	*rewrite
	catalog      *catalog
	segmentBytes int64

	segment *segment // nil between two
	frames  uint64
	batch   Batch
	draft   draft
	targets []byte
}

func (c *copier) copyAll(v *survey, mend func(*Report, *Batch) error) error {
	defer func() {
		if c.segment != nil {
			c.segment.close()
		}
	}()
	if err := v.completeReport(c.copy); err != nil {
		return err
	}
	c.manifest.format = v.report.Format
	if v.report.Format > FirstFormat {
		c.batch.RaiseFormat(v.report.Format) // the damage may have taken the value
	}
	if err := mend(&v.report, &c.batch); err != nil {
		return err
	}
	return c.flush(true)
}

func (c *copier) copy(r *record, live []ref, body []byte) error {
	if r.kind == kindSet {
		c.batch.buf = append(c.batch.buf, r.head...)
	} else {
		c.targets = c.catalog.appendTargets(c.targets[:0], live)
		c.batch.copy(live[0].id, r.meta, c.targets, body)
	}
	if int64(c.batch.Len()) < c.segmentBytes/16 {
		return nil
	}
	return c.flush(false)
}

// flush writes the batch as a frame.
func (c *copier) flush(last bool) (err error) {
	if c.segment == nil {
		if c.segment, err = c.create(randomNumber()); err != nil {
			return err
		}
	}
	s, d := c.segment, &c.draft
	d.reset()
	d.buf = append(d.buf, c.batch.buf...)
	c.batch.Reset()
	var r record
	for at := frameHeaderBytes; r.parse(d.buf[at:]); at += r.size() {
		d.note(&r, at)
	}
	c.frames++
	d.seal(s.salt, c.frames, s.end)
	if err := writeAt(s.file, d.buf, s.end); err != nil {
		return err
	}
	if s.end += int64(len(d.buf)); s.end < c.segmentBytes && !last {
		return nil
	}
	c.segment = nil
	defer s.close()
	return c.complete(s)
}
