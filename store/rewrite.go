package store

import (
	"errors"
	"io/fs"
	"slices"
)

// rewrite makes a new journal beside a directory's old one. Its segments have higher numbers and a new journal id,
// so a start ignores and removes them until one rename puts the new manifest in force.
type rewrite struct {
	dir       directory
	manifest  manifest
	nextFrame uint64
	summary   summary
	scan      scanner
}

func beginRewrite(d directory, format Format, firstFrame uint64) (*rewrite, error) {
	numbers, err := d.segmentNumbers()
	if err != nil {
		return nil, err
	}
	switch old, err := d.openManifest(); {
	case err == nil:
		old.file.Close()
		numbers = append(numbers, old.last)
	case errors.Is(err, errNoJournal):
		if err := d.replaceManifest(manifest{}); err != nil {
			return nil, err
		}
	case !errors.As(err, new(*DamageError)):
		return nil, err
	}
	last := slices.Max(append(numbers, 0))
	m := manifest{format: format, journal: randomNumber(), first: last + 1, last: last, firstFrame: firstFrame}
	return &rewrite{dir: d, manifest: m, nextFrame: firstFrame}, nil
}

// create begins the next segment.
func (w *rewrite) create(salt uint64) (s *segment, err error) {
	w.manifest.last++
	s = &segment{number: w.manifest.last, salt: salt, firstFrame: w.nextFrame, end: segmentHeaderBytes}
	s.file, err = w.dir.Create(s.name())
	if err != nil {
		return nil, err
	}
	if err := writeAt(s.file, s.header(w.manifest.journal), 0); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// complete verifies, summarises and syncs a segment.
func (w *rewrite) complete(s *segment) error {
	w.scan.open(s.file, s.salt, s.end)
	if err := w.summary.build(w.dir, s, s.end, &w.scan); err != nil {
		return err
	}
	w.nextFrame = w.summary.nextFrame()
	if err := w.summary.save(w.dir, s); err != nil {
		return err
	}
	return syncOnce(s.file)
}

// abandon gives back the space of a rewrite that failed.
func (w *rewrite) abandon() {
	for number := w.manifest.first; number <= w.manifest.last; number++ {
		_ = w.dir.discard(numberedName(number, segmentSuffix)) // the next start removes any file that is left
		_ = w.dir.discard(numberedName(number, summarySuffix))
	}
}

// finish puts the new journal in force and removes the old one. It renames the files in keep instead of removing
// them.
func (w *rewrite) finish(keep ...string) error {
	m := w.manifest
	m.syncedFrame, m.syncedSegment = w.nextFrame-1, m.last
	// The last segment will grow, so it keeps no summary.
	if err := w.dir.discard(numberedName(m.last, summarySuffix)); err != nil {
		return err
	}
	if err := w.dir.replaceManifest(m); err != nil {
		return err
	}
	for _, name := range keep {
		if err := w.dir.Rename(name, name+damagedSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return w.dir.removeOrphans(m)
}
