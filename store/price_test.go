package store

import (
	"errors"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

func TestAPriceCoversTheRecordAndWhatItAddsToTheReserve(t *testing.T) {
	for seed := range uint64(scale(20, 500)) {
		j, err := open("data", Options{FS: vfs.NewMemory()})
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(seed, 0))
		length := func(bits int) int { return random.IntN(1 << random.IntN(bits)) }
		a, b, queues := strings.Repeat("a", length(17)), strings.Repeat("b", length(17)), make([]uint32, 1+length(10))
		for i := range queues {
			queues[i] = random.Uint32() >> random.IntN(32)
		}
		for _, record := range []struct {
			add   func(*Batch)
			quote int64
		}{
			{func(batch *Batch) { batch.Put(1, []byte(a), b, queues) }, PutPrice(len(a), len(b)) + int64(len(queues))*EntryPrice},
			{func(batch *Batch) { batch.Link(1000, 1, queues[0], nil) }, LinkPrice},
			{func(batch *Batch) { batch.Mark(1000, []byte(a)) }, MarkPrice(len(a))},
			{func(batch *Batch) { batch.Set("key"+a, b) }, SetPrice(len("key"+a), len(b))},
			{func(batch *Batch) { batch.Unset("key" + a) }, 0},
			{func(batch *Batch) { batch.Remove(1000) }, 0},
		} {
			var batch, decoded Batch
			record.add(&batch)
			if err := decoded.AddBytes(batch.Bytes()); err != nil {
				t.Fatal(err)
			}
			reserved := j.catalog.removalBytes() + j.catalog.growthBytes()
			j.Append(&batch, true)
			cost := int64(batch.Len()) + j.catalog.removalBytes() + j.catalog.growthBytes() - reserved
			if cost > batch.Price() || batch.Price() > record.quote || decoded.Price() != batch.Price() {
				t.Fatalf("kind %d cost %d, at a price of %d (%d once decoded), quoted as %d",
					batch.Bytes()[0], cost, batch.Price(), decoded.Price(), record.quote)
			}
		}
		j.Close()
	}
}

// runUntilIdle does the work of the journal's two goroutines until there is none.
func runUntilIdle(t *testing.T, j *Journal) {
	t.Helper()
	j.tick()
	for worked := true; worked; {
		for j.commit() {
		}
		worked, _ = j.maintain()
	}
	if err := j.failure(); err != nil {
		t.Fatal(err)
	}
}

// Each shape takes all the room and headroom that it is offered, and leaves
// garbage behind an old segment that is hard to copy. In some, each removal needs a
// record beside it, as when a link forwards a message or a COMMIT has a number.
func TestAFullJournalCanBeEmptiedOneRemovalAtATime(t *testing.T) {
	for name, shape := range map[string]struct{ bodyBytes, queues, stateBytes, perBatch, settlingBytes int }{
		"tiny messages":                    {1, 1, 0, 50, 0},
		"fan-out with states":              {5, 200, 100, 1, 0},
		"long states":                      {10, 1, 2000, 20, 0},
		"one batch takes most of the disk": {1000, 1, 0, 600, 0},
		"long states, and settling":        {10, 1, 2000, 20, 100},
		"fan-out, and settling":            {5, 200, 100, 1, 100},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk, capacity := vfs.NewMemory(), int64(scale(256<<10, 1<<20))
			disk.SetCapacity(capacity)
			j, err := open("data", Options{FS: disk, SegmentBytes: int64(scale(8<<10, 16<<10))})
			if err != nil {
				t.Fatal(err)
			}
			defer j.Close()
			appendWithin := func(limit int64, batch *Batch) bool {
				defer batch.Reset()
				defer runUntilIdle(t, j)
				return batch.Price() <= limit && j.Append(batch, true) > 0
			}
			var batch Batch
			var entries uint64
			for perBatch := uint64(shape.perBatch); perBatch > 0; {
				for i := range perBatch {
					batch.Put(entries+i*uint64(shape.queues), nil, strings.Repeat("x", shape.bodyBytes), make([]uint32, shape.queues))
				}
				if appendWithin(j.Room(), &batch) {
					entries += perBatch * uint64(shape.queues)
				} else {
					perBatch /= 2
				}
			}
			for id := range entries {
				batch.Mark(id, make([]byte, shape.stateBytes))
				if !appendWithin(j.Headroom(), &batch) {
					break
				}
			}
			for id := range entries {
				if shape.settlingBytes > 0 {
					batch.Set("settling", strings.Repeat("x", shape.settlingBytes))
				}
				batch.Remove(entries - 1 - id) // the newest first, so that no segment leaves without a copy
				if !appendWithin(j.SettlementRoom(), &batch) {
					t.Fatalf("there is no space to settle entry %d of %d", id, entries)
				}
			}
			if entries == 0 || j.Room() < capacity/2 {
				t.Fatalf("after %d entries came and went, there is room for %d bytes", entries, j.Room())
			}
		})
	}
}

func TestReadingAnEntryThatAFailureDroppedReportsTheFailure(t *testing.T) {
	disk := vfs.NewMemory()
	j, err := open("data", Options{FS: disk})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	disk.Intercept(func(vfs.Call) error { return syscall.EIO })
	for id := range uint64(2) {
		var batch Batch
		batch.Put(id, nil, "body", []uint32{1})
		j.Append(&batch, true)
		j.commit()
	}
	if _, err := j.Reader().Read(1); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
}
