package store

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

func TestReadPrefixReturnsTheMetaAndTheStartOfABody(t *testing.T) {
	j := mustOpen(t, "data", Options{FS: vfs.NewMemory()})
	defer func() { _ = j.Close() }()
	body := strings.Repeat("0123456789", 100_000)
	var batch Batch
	batch.Put(1, []byte("short"), "pears", []uint32{1})
	batch.Put(2, []byte("long"), body, []uint32{1})
	batch.Put(3, []byte("shared"), body, make([]uint32, 5000))
	check := func(when string) {
		for id, want := range map[uint64]string{1: "short pears", 2: "long 012345678901", 4000: "shared 012345678901"} {
			meta, prefix, err := j.Reader().ReadPrefix(id, 12)
			if got := string(meta) + " " + prefix; got != want || err != nil {
				t.Errorf("%s, entry %d gave %q and %v, want %q", when, id, got, err, want)
			}
			if verified, err := j.Reader().ReadVerifiedPrefix(id, 12); verified != prefix || err != nil {
				t.Errorf("%s, entry %d gave %q and %v when it was verified", when, id, verified, err)
			}
		}
		if _, _, err := j.Reader().ReadPrefix(9000, 12); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s, an absent entry gave %v", when, err)
		}
	}
	sequence := j.Append(&batch, false)
	check("before the sync")
	awaitCommit(t, j, sequence)
	check("after the sync")
}

func TestReadVerifiedPrefixFindsDamageAnywhereInTheBody(t *testing.T) {
	disk := vfs.NewMemory()
	j := mustOpen(t, "data", Options{FS: disk, SegmentBytes: 4 << 10})
	awaitCommit(t, j, j.Append(put(1, "first"+strings.Repeat("x", 600_000)+"last"), true))
	for id := uint64(2); id < 20; id++ { // so that a start does not read the first segment
		awaitCommit(t, j, j.Append(put(id, strings.Repeat("y", 4000)), true))
	}
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	tried, intact := 0, filesOf(t, disk)
	for name, content := range intact {
		for _, word := range []string{"firstx", "xlast"} {
			if at := bytes.Index(content, []byte(word)); at >= 0 {
				tried++
				j := mustOpen(t, "data", Options{FS: intact.flipped(name, at).disk(t), SegmentBytes: 4 << 10})
				var damage *DamageError
				if prefix, err := j.Reader().ReadVerifiedPrefix(1, 12); !errors.As(err, &damage) {
					t.Errorf("damage at %q gave %q and %v", word, prefix, err)
				}
				_ = j.Close()
			}
		}
	}
	if tried != 2 {
		t.Errorf("found %d places to damage", tried)
	}
}
