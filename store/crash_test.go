package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

func changes(op vfs.Op) bool { return op != vfs.OpRead && op != vfs.OpOpen }

// crashEverywhere runs a workload on a disk that holds start. Before each call that changes the disk, it checks
// what a crash there would leave. At some of those points it continues from the crash, down to the given depth.
func crashEverywhere(t *testing.T, disk *vfs.Memory, start model, seed uint64, batches, depth int) (ops map[vfs.Op]int) {
	w := newWorkload(seed, start)
	var j *Journal
	ops = map[vfs.Op]int{}
	disk.Intercept(func(c vfs.Call) error {
		if !changes(c.Op) {
			return nil
		}
		ops[c.Op]++
		var confirmed uint64
		if j != nil {
			confirmed = j.Committed()
		}
		crashSeed := seed<<20 + uint64(c.N)
		for kind, after := range []*vfs.Memory{disk.Crash(0), disk.Crash(crashSeed), disk.Clone()} {
			again := depth > 0 && (c.N+kind)%97 == 0
			var untouched *vfs.Memory
			if again {
				untouched = after.Clone()
			}
			got, err := recovered(after)
			if err == nil {
				err = w.matches(got, confirmed)
			}
			if err != nil {
				t.Fatalf("seed %d, crash of kind %d before call %d (%s %s): %v", seed, kind, c.N, c.Op, c.Name, err)
			}
			if again && kind < 2 {
				crashEverywhere(t, untouched, got, crashSeed, 8, depth-1)
			} else if again {
				killedThenCrashed(t, untouched, w, confirmed, got, crashSeed)
			}
		}
		return nil
	})
	j = openStepped(t, disk)
	w.run(j, batches)
	quiesce(t, j)
	expect(t, j, w.now())
	must(t, j.Close())
	return ops
}

// killedThenCrashed loses power during the recovery that follows kill -9, and again after the recovery, when the
// recovered state must be durable.
func killedThenCrashed(t *testing.T, disk *vfs.Memory, w *workload, confirmed uint64, shown model, seed uint64) {
	disk.Intercept(func(c vfs.Call) error {
		got, err := recovered(disk.Crash(seed + uint64(c.N)))
		must(t, err)
		must(t, w.matches(got, confirmed))
		return nil
	})
	j := openStepped(t, disk)
	defer j.Close()
	disk.Intercept(nil)
	expect(t, openStepped(t, disk.Crash(0)), shown)
}

func TestPowerLossAtEveryStepLosesNothingConfirmed(t *testing.T) {
	for seed := range uint64(scale(1, 100)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ops := crashEverywhere(t, vfs.NewMemory(), newModel(), seed+1, scale(140, 200), scale(1, 2))
			if ops[vfs.OpRename] < 4 {
				t.Errorf("the workload hardly recycled a segment: %v", ops)
			}
		})
	}
}

func TestAnyCallMayFailOnce(t *testing.T) {
	injected := errors.New("injected fault")
	for n, reached := 1, true; reached; n += scale(3, 1) {
		disk, w := vfs.NewMemory(), newWorkload(7, newModel())
		var failed vfs.Call
		var syncsAfter int
		disk.Intercept(func(c vfs.Call) error {
			isSync := c.Op == vfs.OpSync || c.Op == vfs.OpSyncDir
			if c.N == n {
				failed = c
				return injected
			}
			if isSync && (failed.Op == vfs.OpSync || failed.Op == vfs.OpSyncDir) {
				syncsAfter++
			}
			return nil
		})
		var confirmed uint64
		j, err := open(testDir, options(disk))
		if err == nil {
			w.run(j, 120)
			quiesce(t, j)
			err = j.Close()
			confirmed = j.Committed()
		}
		reached = failed.N > 0
		if err != nil && !errors.Is(err, injected) {
			t.Fatalf("%v: the error hides its cause: %v", failed, err)
		}
		if (failed.Op == vfs.OpSync || failed.Op == vfs.OpSyncDir) && (err == nil || syncsAfter > 0) {
			t.Fatalf("%v: the journal went on (%d more syncs) and reported %v", failed, syncsAfter, err)
		}
		if err == nil && confirmed != 120 {
			t.Fatalf("%v: no failure, but only %d batches were committed", failed, confirmed)
		}

		// The process restarts on the same cache, confirms more, and then the power fails.
		disk = disk.Clone()
		j = openStepped(t, disk)
		got, err := contents(j)
		must(t, err)
		must(t, w.matches(got, confirmed))
		w = newWorkload(8, got)
		w.run(j, 5)
		got, err = recovered(disk.Crash(uint64(n)))
		if err == nil {
			err = w.matches(got, j.Committed())
		}
		if err != nil {
			t.Fatalf("%v: %v", failed, err)
		}
	}
}
