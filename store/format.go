package store

import (
	"fmt"
	"strconv"
)

// A Format is a number for what a journal may hold. A version of womp reads
// every format up to its newest, and refuses a higher one by name.
//
// A journal begins in the first format, and stays there until a batch raises it.
// So a journal that has never needed a newer format can go back to an older version.
type Format uint32

// The formats. A new kind of record, of value or of required field needs one that no released version reads.
const (
	FirstFormat Format = 1 + iota
	// SkippableFieldsFormat allows fields that a reader skips if it does not know them.
	SkippableFieldsFormat

	// NewestFormat is the highest format that this version reads.
	NewestFormat Format = iota
)

// FormatKey is the key of the value that holds a raised format, in decimal. As a
// value, the format is replicated and outlives the loss of the manifest.
const FormatKey = "format"

// RaiseFormat declares that this batch, and any later one, may need the format f.
// The journal has f in its manifest, synced, before it writes the batch.
func (b *Batch) RaiseFormat(f Format) { b.Set(FormatKey, strconv.FormatUint(uint64(f), 10)) }

// ParseFormat reads the value under [FormatKey]. It refuses a format that this version cannot read.
func ParseFormat(value string) (Format, error) {
	n, err := strconv.ParseUint(value, 10, 32)
	if err == nil && Format(n) > NewestFormat {
		err = errNewerFormat("the data", Format(n))
	}
	return Format(n), err
}

func errNewerFormat(what string, f Format) error {
	return fmt.Errorf("%s is in journal format %d, and this version of womp reads only formats up to %d: use a newer womp",
		what, f, NewestFormat)
}

// raisedFormat returns the format that r raises a journal to, or 0.
func (r *record) raisedFormat() Format {
	if r.kind != kindSet || string(r.key) != FormatKey {
		return 0
	}
	f, _ := ParseFormat(string(r.value)) // a format that is too new is still recorded, so that the next start refuses it
	return f
}

// FormatOf returns the highest format that the batches in p, as [Batch.Bytes] encodes them, raise a journal to.
func FormatOf(p []byte) Format {
	f := FirstFormat
	var r record
	for at := 0; at < len(p) && r.parse(p[at:]); at += r.size() {
		f = max(f, r.raisedFormat())
	}
	return f
}

// Format returns the format in the journal's manifest.
func (j *Journal) Format() Format {
	if file := j.maintenance.manifestFile; file != nil {
		return Format(file.storedFormat.Load())
	}
	return FirstFormat
}

// noteFormat notes the format that an appended record raises the journal to, if any. The caller holds the lock.
func (j *Journal) noteFormat(r *record) {
	if f, file := r.raisedFormat(), j.maintenance.manifestFile; f != 0 && file != nil {
		file.neededFormat.Store(max(file.neededFormat.Load(), uint32(f)))
	}
}

// raiseFormat runs before each frame is written. It stores the format that the appended batches need.
func (j *Journal) raiseFormat() error {
	file := j.maintenance.manifestFile
	if file == nil || file.neededFormat.Load() <= file.storedFormat.Load() {
		return nil
	}
	f := Format(file.neededFormat.Load())
	if err := j.withReserve(func() error { return file.raise(f) }); err != nil {
		return fmt.Errorf("cannot raise the format to %d: %w", f, err)
	}
	j.options.Logger.Info("raised the format of the data directory; a version of womp that reads only older formats will refuse it",
		"directory", j.dir.path, "format", f)
	return nil
}
