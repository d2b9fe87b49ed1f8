package faults

import (
	"bytes"
	"errors"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

func TestABackupIsOneMomentWhileItsSegmentsAreConsumed(t *testing.T) {
	disk, model := smallDisk(), newOracle()
	b := startOn(t, disk)
	a := model.actor(t, b.address, "only")
	a.keepOld()
	must(t, a.produce(40, 64*kib, in))
	then := model.copyDuring(func() {})

	c, err := client.Dial(t.Context(), b.address, nil)
	must(t, err)
	defer c.Close()
	var stream bytes.Buffer
	pages := 0
	must(t, c.Backup(t.Context(), &stream, func(done, total int64) {
		pages++
		if done != int64(stream.Len()) || total < 40*64*kib {
			t.Errorf("progress is %d of %d, at %d", done, total, stream.Len())
		}
		a.drain()
		must(t, a.produce(10, 64*kib, in))
	}))
	if pages < 4 {
		t.Fatalf("the backup had %d pages", pages)
	}
	restored := vfs.NewMemory()
	must(t, store.Restore("data", &stream, store.Options{FS: restored}))
	must(t, then.auditOn(restored.Crash(0)))
	must(t, model.auditAt(b.address))
}

func TestAnAbandonedBackupLetsGoOfTheDisk(t *testing.T) {
	disk, model := smallDisk(), newOracle()
	b := startOn(t, disk)
	a, w := model.actor(t, b.address, "only"), dial(t, b.address)
	must(t, a.produce(64, 64*kib, in))
	backup := request(protocol.Backup, "")
	backup.After = w.ok(t, backup).Next
	if _, err := a.roundTrip(backup); !errors.Is(err, protocol.NotFound) {
		t.Fatalf("another connection that goes on with the backup gets %v", err)
	}
	a.drain()
	w.Close()
	testwait.Until(t, "the segments to go", func() bool { return disk.Used() < 8*smallSegmentBytes })
}
