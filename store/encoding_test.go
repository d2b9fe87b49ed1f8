package store

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

func TestLargeAndSmallBodiesMixInBatchesFramesAndCopies(t *testing.T) {
	sizes := []int{0, 10, largeBodyBytes - 1, largeBodyBytes, maxReadAheadBytes + 1}
	random, disk, want := rand.New(rand.NewPCG(1, 1)), vfs.NewMemory(), newModel()
	j, err := open(testDir, Options{FS: disk, SegmentBytes: 2 << 20})
	must(t, err)
	defer j.Close()
	for id := uint64(0); j.segments[0].number < 4; {
		var whole, decoded Batch
		for range 4 {
			var part Batch
			e := modelEntry{queue: 1, meta: "m", body: strings.Repeat(string(rune('a'+id%26)), sizes[random.IntN(len(sizes))])}
			part.Put(id, []byte(e.meta), e.body, []uint32{1})
			part.Set("last", e.meta)
			want.entries[id], want.values["last"] = e, e.meta
			if id >= 15 { // the first entries stay, so that compaction copies them
				part.Remove(id - 3)
				delete(want.entries, id-3)
			}
			whole.AddBatch(&part)
			id++
		}
		must(t, decoded.AddBytes(whole.Bytes()))
		if !bytes.Equal(decoded.Bytes(), whole.Bytes()) || whole.Len() != len(whole.Bytes()) || decoded.Price() != whole.Price() {
			t.Fatalf("a batch of %d bytes at %d was decoded as %d bytes at %d", whole.Len(), whole.Price(), decoded.Len(), decoded.Price())
		}
		j.Append([]*Batch{&whole, &decoded}[random.IntN(2)], true)
		for id, e := range want.entries {
			if body, err := j.Reader().Read(id); err != nil || body != e.body {
				t.Fatalf("entry %d reads as %.20q, %v", id, body, err)
			}
		}
		if random.IntN(3) == 0 {
			runUntilIdle(t, j)
		}
	}
	got, err := recovered(disk.Crash(0))
	if err != nil || !got.equal(want) {
		t.Fatalf("recovered %v, %v", got, err)
	}
}

func TestAppendingAndReadingAPendingLargeBodyCopyNothing(t *testing.T) {
	j, body := openStepped(t, vfs.NewMemory()), strings.Repeat("x", 8<<20)
	defer j.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var proposal Batch
	proposal.AddBatch(put(1, body))
	j.Append(&proposal, true)
	read, err := j.Reader().Read(1)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || read != body || allocated > 1<<20 {
		t.Fatalf("read %d bytes and allocated %d: %v", len(read), allocated, err)
	}
}
