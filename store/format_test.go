package store

import (
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

// Package broker writes this directory, and tests what its records mean.
func TestTheSampleOfFormat1HasEveryKindOfRecordAndASummary(t *testing.T) {
	const path = "../testdata/format-1"
	inspected, err := vfs.OS{}.Inspect(path)
	must(t, err)
	defer inspected.Close()
	d := directory{inspected, path}
	m, err := d.openManifest()
	must(t, err)
	defer m.file.Close()

	kinds := map[byte]bool{}
	p := &replay{dir: d, manifest: m.manifest, summaries: true, progress: noProgress}
	p.record = func(_ *segment, _ int64, r *record) { kinds[r.kind] = true }
	p.damaged = func(g gap) error { return p.error(g) }
	must(t, p.run())
	if len(kinds) != kindRemove || p.segments[0].summaryBytes == 0 {
		t.Errorf("it has the kinds %v, and its first summary has %d bytes", kinds, p.segments[0].summaryBytes)
	}
}
