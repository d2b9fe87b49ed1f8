package raftlog

import (
	"errors"

	"github.com/wompmq/womp/store/vfs"
)

// Report says what a log holds, and what is wrong with it.
type Report struct {
	// First and Last bound the entries that follow the last damage. They are 0 if there are none.
	First, Last uint64
	// Damage leaves out what a crash left of a write that was not synced.
	Damage []*DamageError

	values map[string][]byte
}

// GetUint64 returns a stable value, as [Log.GetUint64] does.
func (r *Report) GetUint64(key []byte) (uint64, error) { return number(r.values, key) }

// Check reads all of a log that is not open, in either format, and changes nothing.
// Damage is not an error: it is in the report.
func Check(fs vfs.FS, path string) (*Report, error) {
	inspected, err := fs.Inspect(path)
	if err != nil {
		return nil, err
	}
	defer inspected.Close()
	report := new(Report)
	err = report.read(directory{inspected, path})
	if damage := (*DamageError)(nil); errors.As(err, &damage) {
		report.Damage = append(report.Damage, damage)
		return report, nil
	}
	return report, err
}

func (r *Report) read(d directory) error {
	found, err := d.layout()
	if err != nil || found == layoutEmpty {
		return err
	}
	var old []walSegment
	if found == layoutFormat1 {
		old, r.values, err = d.readWALDatabase()
	} else if err = r.readFormat2(d); err == nil {
		old, err = d.listWALSegments() // an upgrade may be unfinished
	}
	if err != nil {
		return err
	}
	for i := range old {
		c, err := d.readWALSegment(old[i:])
		if err != nil {
			return err
		}
		if c.damage != nil {
			r.Damage, r.First, r.Last = append(r.Damage, c.damage), 0, 0
		}
		if len(c.entries) == 0 {
			continue
		}
		if r.Last == 0 || c.entries[0].Index > r.Last+1 {
			r.First = c.entries[0].Index
		}
		r.Last = c.entries[len(c.entries)-1].Index
	}
	return nil
}

func (r *Report) readFormat2(d directory) error {
	file, err := d.openState()
	if err != nil {
		return err
	}
	defer file.file.Close()
	st := file.load()
	sc, err := d.scanSegments(st)
	if err != nil {
		return err
	}
	defer closeSegments(sc.segments)
	r.values, r.Damage = st.Values, sc.damage
	if len(sc.segments) > 0 {
		l := Log{segments: sc.segments, first: max(st.First, sc.segments[0].first)}
		r.First, r.Last = l.bounds()
	}
	return nil
}
