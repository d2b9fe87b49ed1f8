package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

const firstSegment = "0000000001.segment"

// edit returns a copy of a disk with one file changed, or deleted if change returns nil.
func edit(t testing.TB, disk *vfs.Memory, name string, change func([]byte) []byte) *vfs.Memory {
	t.Helper()
	disk = disk.Clone()
	content := change(read(t, disk, name))
	dir, err := disk.Lock("data")
	must(t, err)
	defer dir.Close()
	must(t, dir.Remove(name))
	if content != nil {
		file, err := dir.Create(name)
		must(t, err)
		_, err = file.WriteAt(content, 0)
		must(t, errors.Join(err, file.Sync()))
	}
	must(t, dir.Sync())
	return disk
}

// read returns nil for a file that is absent.
func read(t testing.TB, disk *vfs.Memory, name string) []byte {
	t.Helper()
	dir, err := disk.Clone().Inspect("data")
	must(t, err)
	file, err := dir.Open(name)
	if err != nil {
		return nil
	}
	size, _ := file.Size()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	must(t, err)
	return content
}

// crashAtEachStep audits what a power loss would leave before each sync, rename and removal, until stop is called.
// A write needs no step of its own: the loss before its sync keeps any part of it.
func crashAtEachStep(t *testing.T, disk *vfs.Memory, model *oracle) (stop func() (steps int)) {
	var mu sync.Mutex
	steps, stopped := 0, false
	disk.Intercept(func(c vfs.Call) error {
		mu.Lock()
		defer mu.Unlock()
		if stopped || t.Failed() || c.Op != vfs.OpSync && c.Op != vfs.OpSyncDir && c.Op != vfs.OpRename && c.Op != vfs.OpRemove {
			return nil
		}
		steps++
		for seed := range scale[uint64](1, 6) {
			var after *vfs.Memory
			if err := model.copyDuring(func() { after = disk.Crash(uint64(c.N) + seed<<32) }).auditOn(after); err != nil {
				t.Errorf("power lost before %v: %v", c, err)
			}
		}
		return nil
	})
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		return steps
	}
}

func TestPowerLossAtEachStepOfTransactionsMovesAndCompaction(t *testing.T) {
	t.Parallel()
	disk, model := smallDisk(), newOracle()
	a := model.actor(t, startOn(t, disk).address, "only")
	a.keepOld()
	stop := crashAtEachStep(t, disk, model)
	defer stop()
	// The old message can leave the first segment only as a copy.
	for round := 0; (round < scale(1, 40) || read(t, disk, firstSegment) != nil) && !t.Failed(); round++ {
		must(t, a.round(40*kib))
	}
	if steps := stop(); steps < 50 {
		t.Errorf("the power was lost at only %d steps", steps)
	}
}

func TestPowerLossUnderLoadAgainAndAgain(t *testing.T) {
	t.Parallel()
	disk, model := vfs.NewMemory(), newOracle()
	for round := range scale[uint64](3, 40) {
		b := startOn(t, disk)
		must(t, model.auditAt(b.address))
		tr := startTraffic(t, model, b.address)
		tr.await(t, int64(3+round%7))
		disk.Halt()
		_ = b.stop()
		tr.running.Wait()
		disk = disk.Crash(round)
	}
	must(t, model.auditOn(disk))
}

// A disk that ignores a sync must fail the audit, or the other tests here prove nothing.
func TestTheOracleNoticesAConfirmationThatWasNotSynced(t *testing.T) {
	disk, model := smallDisk(), newOracle()
	a := model.actor(t, startOn(t, disk).address, "only")
	before := disk.Crash(0)
	a.keepOld()
	if err := model.auditOn(before); !strings.Contains(fmt.Sprint(err), "was lost") {
		t.Fatalf("got %v", err)
	}
}

func TestATornTailThenMoreWritesAndAnotherCrash(t *testing.T) {
	t.Parallel()
	disk, model := smallDisk(), newOracle()
	a := model.actor(t, startOn(t, disk).address, "first")
	a.keepOld()
	must(t, a.produce(3, 10, in))

	// The tail is the frame of a COMMIT, caught between its write and its sync.
	var torn atomic.Pointer[oracle]
	var synced, written *vfs.Memory
	disk.Intercept(func(c vfs.Call) error {
		if c.Op == vfs.OpSync && c.Name == firstSegment && torn.Load() == nil && bytes.Contains(read(t, disk, firstSegment), []byte("right of")) {
			torn.Store(model.copyDuring(func() { synced, written = disk.Crash(0), disk.Clone() }))
		}
		return nil
	})
	must(t, a.transact())
	caught := torn.Load()
	before, whole := read(t, synced, firstSegment), read(t, written, firstSegment)
	from := len(bytes.TrimRight(before, "\x00"))
	end := len(bytes.TrimRight(whole, "\x00"))
	if end-from < 100 {
		t.Fatalf("the tail is from %d to %d", from, end)
	}
	for bytes.HasPrefix(whole, before[:from+1]) {
		from++
	}
	random := rand.NewChaCha8([32]byte{})
	for at := from; at <= end; at += scale(41, 1) {
		garbage := make([]byte, 4*kib)
		_, _ = random.Read(garbage)
		for _, rest := range [][]byte{nil, before[at:], garbage} {
			disk := edit(t, synced, firstSegment, func([]byte) []byte { return append(whole[:at:at], rest...) })
			model, b := caught.copyDuring(func() {}), startOn(t, disk)
			err := errors.Join(model.auditAt(b.address), model.actor(t, b.address, "next").round(10), model.auditOn(disk.Crash(uint64(at))), b.stop())
			if err != nil {
				t.Fatalf("torn at %d, before %d other bytes: %v", at, len(rest), err)
			}
		}
	}
}
