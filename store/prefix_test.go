package store

import (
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
