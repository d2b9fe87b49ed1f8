package broker_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// A disk is the real journal on the crashable file system, behind a gate that
// makes its timing the test's choice. A batch is first held, where a crash loses
// it; then stored, where it survives; then committed, which the broker can see.
type disk struct {
	t                testing.TB
	fs               *vfs.Memory
	journal, scratch *store.Journal
	synced           chan struct{}

	held              [][]byte
	stored, committed uint64
	urgent            uint64 // the last batch that the broker is waiting for
	full              bool

	heldPrices []int64
	// quota stands for a disk with so much room and headroom, beside the file system's own size.
	quota *quota
}

type quota struct {
	room, headroom int64
	settlement     int64 // beyond the headroom
}

func openDisk(t testing.TB, fs *vfs.Memory) *disk {
	d := &disk{t: t, fs: fs, synced: make(chan struct{}, 1)}
	// Small segments keep compaction busy.
	journal, err := store.Open("data", store.Options{FS: fs, SegmentBytes: 4 << 10, OnCommit: func(uint64) {
		select {
		case d.synced <- struct{}{}:
		default:
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	scratch, err := store.Open("data/scratch", store.Options{FS: fs, Scratch: true, SegmentBytes: 64 << 10})
	if err != nil {
		t.Fatal(err)
	}
	d.journal, d.scratch = journal, scratch
	return d
}

func (d *disk) sequence() uint64 { return d.stored + uint64(len(d.held)) }

func (d *disk) Append(batch *store.Batch, urgent bool) uint64 {
	if q := d.quota; q != nil {
		if batch.Price() > q.headroom+q.settlement {
			d.t.Fatalf("a step wrote records at a price of %d, with a headroom of %d", batch.Price(), q.headroom)
		}
		q.settlement -= max(batch.Price()-q.headroom, 0)
		q.room, q.headroom = max(q.room-batch.Price(), 0), max(q.headroom-batch.Price(), 0)
	}
	d.heldPrices = append(d.heldPrices, batch.Price())
	if d.held = append(d.held, slices.Clone(batch.Bytes())); urgent {
		d.Hurry()
	}
	return d.sequence()
}

func (d *disk) Hurry()            { d.urgent = d.sequence() }
func (d *disk) Committed() uint64 { return d.committed }

func (d *disk) Room() int64 {
	if d.full {
		return 0
	}
	room := d.lessHeld(d.journal.Room())
	if d.quota != nil {
		room = min(room, d.quota.room)
	}
	return room
}

func (d *disk) Headroom() int64 {
	headroom := d.lessHeld(d.journal.Headroom())
	if d.quota != nil {
		headroom = min(headroom, d.quota.headroom)
	}
	return headroom
}

func (d *disk) SettlementRoom() int64 {
	room := d.lessHeld(d.journal.SettlementRoom())
	if d.quota != nil {
		room = min(room, d.quota.headroom+d.quota.settlement)
	}
	return room
}

func (d *disk) lessHeld(space int64) int64 {
	for _, price := range d.heldPrices {
		space -= price
	}
	return max(space, 0)
}

func (d *disk) Unsynced() (bytes int64) {
	for _, batch := range d.held {
		bytes += int64(len(batch))
	}
	return bytes
}

// store syncs the first n held batches.
func (d *disk) store(n int) {
	for i, encoded := range d.held[:n] {
		var batch store.Batch
		if err := batch.AddBytes(encoded); err != nil {
			d.t.Fatal(err)
		}
		d.stored = d.journal.Append(&batch, i == n-1)
	}
	d.held, d.heldPrices = d.held[n:], d.heldPrices[n:]
	for d.journal.Committed() < d.stored {
		select {
		case <-d.synced:
		case <-time.After(time.Minute):
			d.t.Fatalf("the journal cannot write batch %d, with %d bytes of the disk in use", d.stored, d.fs.Used())
		}
	}
}

// journalFor returns the journal to read from, with all the batches that have been appended.
func (d *disk) journalFor(scratch bool) *store.Journal {
	if scratch {
		return d.scratch
	}
	d.store(len(d.held))
	return d.journal
}

func (d *disk) read(id uint64, scratch bool) (string, bool, error) {
	content, err := d.journalFor(scratch).Reader().Read(id)
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	return content, err == nil, err
}

// losePower returns what is left of the file system, with whatever compaction was doing torn.
func (d *disk) losePower(seed uint64) *vfs.Memory {
	d.fs.Halt()
	left := d.fs.Crash(seed)
	// Both may fail, as their disk is gone.
	_, _ = d.journal.Close(), d.scratch.Close()
	return left
}

func (d *disk) close() *vfs.Memory {
	d.store(len(d.held))
	if err := errors.Join(d.journal.Close(), d.scratch.Close()); err != nil {
		d.t.Fatal(err)
	}
	return d.fs
}
