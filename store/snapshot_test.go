package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/store/vfs"
)

// snapshotOf runs a workload, and returns the stream of its snapshot and what that holds.
func snapshotOf(t *testing.T, seed uint64, batches int) ([]byte, model) {
	j, w := openStepped(t, vfs.NewMemory()), newWorkload(seed, newModel())
	defer j.Close()
	w.run(j, batches)
	quiesce(t, j)
	snap, err := j.Snapshot()
	must(t, err)
	defer snap.Close()
	stream, err := io.ReadAll(snap)
	must(t, err)
	return stream, w.now()
}

func TestASnapshotIsOneMomentWhileWritesGoOn(t *testing.T) {
	disk := vfs.NewMemory()
	j, w := mustOpen(t, testDir, options(disk)), newWorkload(3, newModel())
	apply := func(batches int) {
		for range batches {
			b := w.batch()
			j.Apply(b, strconv.Itoa(len(w.history)-1))
		}
	}
	for range 5 {
		apply(40)
		snap, err := j.Snapshot()
		must(t, err)
		taken := len(w.history) - 1
		var stream bytes.Buffer
		for err == nil {
			apply(10)
			must(t, j.Sync())
			_, err = io.CopyN(&stream, snap, 1000)
		}
		if !errors.Is(err, io.EOF) || int64(stream.Len()) != snap.Size() {
			t.Fatalf("read %d of %d bytes: %v", stream.Len(), snap.Size(), err)
		}
		must(t, snap.Close())
		other := vfs.NewMemory()
		must(t, Restore(testDir, &stream, options(other)))
		restored := openStepped(t, other.Crash(0))
		expect(t, restored, w.history[taken])
		if want := strconv.Itoa(taken); snap.Position() != want || restored.Position() != want {
			t.Fatalf("the positions are %q and %q, not %q", snap.Position(), restored.Position(), want)
		}
	}
	testwait.Until(t, "the pinned segments to go", func() bool { return disk.Used() < 25*testSegmentBytes })
}

func TestThePositionNamesTheStateThatACrashLeaves(t *testing.T) {
	disk, w := vfs.NewMemory(), newWorkload(5, newModel())
	j := openStepped(t, disk)
	for n := 1; n <= 300; n++ {
		// For a while none is applied, so that the position has to be copied forward.
		if n < 100 || n > 250 {
			j.Apply(w.batch(), strconv.Itoa(n))
		} else {
			w.history = append(w.history, w.now())
			j.Append(put(1, strings.Repeat("x", 500)), true)
			j.Append(remove(1), true)
		}
		if n%3 == 0 {
			quiesce(t, j)
		}
		after := openStepped(t, disk.Crash(uint64(n)))
		reached, _ := strconv.Atoi(after.Position())
		expect(t, after, w.history[reached])
		if n%3 == 0 && after.Position() != j.Position() {
			t.Fatalf("position %q was synced, and %q recovered", j.Position(), after.Position())
		}
	}
}

func TestACrashInARestoreLeavesTheOldJournalOrTheNew(t *testing.T) {
	oldStream, old := snapshotOf(t, 1, 60)
	stream, want := snapshotOf(t, 2, 60)
	disk := vfs.NewMemory()
	disk.Intercept(func(c vfs.Call) error {
		got, err := recovered(disk.Crash(uint64(c.N)))
		if err == nil && len(got.entries) > 0 && !got.equal(old) || err != nil && !strings.Contains(err.Error(), "unfinished restore") {
			t.Fatalf("before %v of a first restore: %v, %v", c, got, err)
		}
		return nil
	})
	must(t, Restore(testDir, bytes.NewReader(oldStream), options(disk)))
	disk.Intercept(func(c vfs.Call) error {
		for _, after := range []*vfs.Memory{disk.Crash(0), disk.Crash(uint64(c.N)), disk.Clone()} {
			if got, err := recovered(after); err != nil || !got.equal(old) && !got.equal(want) {
				t.Fatalf("before %v: %v, %v", c, got, err)
			}
		}
		return nil
	})
	must(t, Restore(testDir, bytes.NewReader(stream), options(disk)))
	expect(t, openStepped(t, disk.Crash(0)), want)
}

func TestADamagedSnapshotIsRefusedAndChangesNothing(t *testing.T) {
	stream, want := snapshotOf(t, 4, 30)
	disk := vfs.NewMemory()
	must(t, Restore(testDir, bytes.NewReader(stream), options(disk)))
	used := disk.Used()
	for at := 0; at < len(stream); at += 1 + at/100*scale(1, 0) {
		flipped := bytes.Clone(stream)
		flipped[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{flipped, stream[:at]} {
			if err := Restore(testDir, bytes.NewReader(bad), options(disk)); !strings.Contains(fmt.Sprint(err), "snapshot") {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
	if disk.Used() != used {
		t.Errorf("the disk went from %d to %d bytes", used, disk.Used())
	}
	expect(t, openStepped(t, disk), want)
}

func TestASnapshotEndsWithItsJournal(t *testing.T) {
	j := mustOpen(t, t.TempDir(), Options{})
	j.Append(put(1, "x"), false)
	snap, err := j.Snapshot()
	must(t, err)
	defer snap.Close()
	must(t, j.Close())
	if _, err := io.ReadAll(snap); !errors.Is(err, ErrClosed) {
		t.Fatalf("got %v", err)
	}
}
