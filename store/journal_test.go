package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/store/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func awaitCommit(t testing.TB, j *Journal, sequence uint64) {
	t.Helper()
	testwait.Until(t, "a commit", func() bool { return j.Committed() >= sequence })
}

func mustOpen(t testing.TB, dir string, o Options) *Journal {
	t.Helper()
	j, err := Open(dir, o)
	must(t, err)
	t.Cleanup(func() { j.Close() })
	return j
}

func put(id uint64, body string) *Batch {
	b := new(Batch)
	b.Put(id, nil, body, []uint32{1})
	return b
}

func remove(ids ...uint64) *Batch {
	b := new(Batch)
	for _, id := range ids {
		b.Remove(id)
	}
	return b
}

func TestAJournalOnTheRealDiskOutlivesRestarts(t *testing.T) {
	dir, state := filepath.Join(t.TempDir(), "not", "yet"), newModel()
	for round := range uint64(3) {
		j := mustOpen(t, dir, Options{SegmentBytes: 32 << 10})
		expect(t, j, state)
		w := newWorkload(round, state)
		for n := range uint64(500) {
			if got := j.Append(w.batch(), n%3 == 0); got != n+1 {
				t.Fatalf("batch %d got the sequence %d", n+1, got)
			}
			if n%20 == 0 {
				expect(t, j, w.now())
			}
		}
		must(t, j.Close())
		if j.Committed() != 500 || j.Unsynced() != 0 {
			t.Fatalf("Close left the watermark at %d, and %d bytes unsynced", j.Committed(), j.Unsynced())
		}
		state = w.now()
	}
}

func TestReadersNeverSeeAWrongBodyWhileSegmentsMove(t *testing.T) {
	j := mustOpen(t, testDir, options(vfs.NewMemory()))
	body := func(id uint64) string { return strings.Repeat(string(rune('a'+id%26)), int(id%300)) }
	for id := range uint64(20) {
		j.Append(put(id, body(id)), false)
	}
	stop := make(chan struct{})
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for id := uint64(0); ; id = (id + 7) % 20 {
				if got, err := j.Reader().Read(id); err != nil || got != body(id) {
					t.Errorf("entry %d reads as %q, %v", id, got, err)
					return
				}
				select {
				case <-stop:
					return
				case <-time.After(10 * time.Microsecond):
				}
			}
		})
	}
	for id := uint64(20); id < uint64(scale(2000, 200_000)); id++ {
		j.Append(put(id, body(id)), true)
		if sequence := j.Append(remove(id), false); id%16 == 0 {
			awaitCommit(t, j, sequence-1)
		}
	}
	close(stop)
	readers.Wait()
	testwait.Until(t, "compaction", func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return j.segments[0].number > 1
	})
}

func TestALazyBatchIsCommittedUnasked(t *testing.T) {
	j := mustOpen(t, testDir, Options{FS: vfs.NewMemory()})
	for id := range uint64(2) {
		awaitCommit(t, j, j.Append(put(id, "x"), false))
	}
}

func TestOnCommitMayAppend(t *testing.T) {
	var j *Journal
	j = mustOpen(t, testDir, Options{FS: vfs.NewMemory(), OnCommit: func(sequence uint64) {
		if sequence < 5 {
			j.Append(put(sequence, "x"), true)
		}
	}})
	j.Append(new(Batch), true)
	must(t, j.Close())
	if j.Committed() != 5 {
		t.Fatalf("committed %d", j.Committed())
	}
}

func TestACommitIsOneWriteAndOneSync(t *testing.T) {
	disk := vfs.NewMemory()
	j := openStepped(t, disk)
	var calls []string
	disk.Intercept(func(c vfs.Call) error { calls = append(calls, string(c.Op)); return nil })
	j.Append(put(1, "a"), true)
	j.Append(put(2, "b"), false)
	j.commit()
	if got := strings.Join(calls, " "); got != "write sync" || j.Committed() != 2 {
		t.Fatalf("committed %d with: %s", j.Committed(), got)
	}
}

func TestASecondOpenIsRefused(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir, Options{})
	if _, err := Open(dir, Options{}); !errors.Is(err, vfs.ErrLocked) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v", err)
	}
	must(t, first.Close())
	mustOpen(t, dir, Options{})
}

func TestALinkFromNothingIsNeverConfirmed(t *testing.T) {
	failures := make(chan error, 1)
	j := mustOpen(t, testDir, Options{FS: vfs.NewMemory(), OnFailure: func(err error) { failures <- err }})
	var b Batch
	b.Link(2, 1, 0, nil)
	j.Append(&b, true)
	if err := <-failures; !strings.Contains(err.Error(), "not live") || j.Committed() != 0 {
		t.Fatalf("committed %d, and failed with %v", j.Committed(), err)
	}
}

func TestScratchMakesNoFileUntilUsedAndStartsEmpty(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "scratch")
	o := Options{Scratch: true, SegmentBytes: testSegmentBytes}
	j := mustOpen(t, dir, o)
	if _, err := os.Stat(dir); err == nil || j.Room() == 0 {
		t.Fatal("an unused scratch journal made its directory, or is full")
	}
	want := newModel()
	for n := range uint64(300) {
		id := firstID + n*7919%300
		want.entries[id] = modelEntry{queue: 1, body: strings.Repeat("x", int(n))}
		j.Append(put(id, want.entries[id].body), false)
	}
	expect(t, j, want)
	must(t, j.Close())
	expect(t, mustOpen(t, dir, o), newModel())
}

func TestScratchNeverSyncsAndGivesSpaceBack(t *testing.T) {
	disk := vfs.NewMemory()
	disk.Intercept(func(c vfs.Call) error {
		if c.Op == vfs.OpSync || c.Op == vfs.OpSyncDir || c.Op == vfs.OpCreate && !strings.HasSuffix(c.Name, segmentSuffix) {
			t.Errorf("a scratch journal did %v", c)
		}
		return nil
	})
	o := options(disk)
	o.Scratch = true
	j, err := open(testDir, o)
	must(t, err)
	w := newWorkload(1, newModel())
	w.run(j, 1000)
	quiesce(t, j)
	expect(t, j, w.now())
	if limit := 2*j.catalog.liveBytes + 6*testSegmentBytes; disk.Used() > limit {
		t.Errorf("it uses %d bytes, and should use under %d", disk.Used(), limit)
	}
	must(t, j.Close())
	if disk.Used() > 0 {
		t.Errorf("Close left %d bytes", disk.Used())
	}
}

func TestScratchLeavesADurableJournalAlone(t *testing.T) {
	disk := vfs.NewMemory()
	must(t, openStepped(t, disk).Close())
	if _, err := Open(testDir, Options{FS: disk, Scratch: true}); err == nil || !strings.Contains(err.Error(), "durable") {
		t.Fatalf("got %v", err)
	}
	openStepped(t, disk)
}
