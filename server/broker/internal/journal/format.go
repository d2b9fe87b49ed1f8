package journal

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

// FormatChecker is the part of a cluster that knows which formats its nodes read.
type FormatChecker interface {
	// CheckFormat names a node that may be unable to read f. It does not block, so a step may call it.
	CheckFormat(f store.Format) error
}

// RestoreFormat takes the stored value of store.FormatKey.
func (w *Writer) RestoreFormat(value string) (err error) {
	w.format, err = store.ParseFormat(value)
	return err
}

// RequireFormat lets this step and all later ones write records in the format f. A feature
// calls it before it stores a new kind of field, value or record, and returns the refusal
// if it gets one. A raise cannot be undone, so the feature makes its other checks first.
//
// A skippable field needs store.SkippableFieldsFormat. Anything else needs a format that no
// released version reads, which is one more constant in package store.
func (w *Writer) RequireFormat(f store.Format, feature string) *protocol.Error {
	if f <= w.format {
		return nil
	}
	if w.checker != nil {
		if err := w.checker.CheckFormat(f); err != nil {
			return protocol.Errorf(protocol.InUse, "%s needs storage format %d, which the cluster takes up only when every node can read it: %v", feature, f, err)
		}
	}
	w.format = f
	w.Batch.RaiseFormat(f)
	return nil
}
