package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

// Package broker writes this directory, and tests what its records mean.
func TestTheSampleOfFormat1HasEveryKindOfRecordAndASummary(t *testing.T) {
	const path = "../testdata/format-1"
	inspected, err := vfs.OS{}.Inspect(path)
	must(t, err)
	defer inspected.Close()
	d := directory{inspected, path}
	m, err := d.openManifest()
	must(t, err)
	defer m.file.Close()

	kinds := map[byte]bool{}
	p := &replay{dir: d, manifest: m.manifest, summaries: true, progress: noProgress}
	p.record = func(_ *segment, _ int64, r *record) { kinds[r.kind] = true }
	p.damaged = func(g gap) error { return p.error(g) }
	must(t, p.run())
	if len(kinds) != kindRemove || p.segments[0].summaryBytes == 0 {
		t.Errorf("it has the kinds %v, and its first summary has %d bytes", kinds, p.segments[0].summaryBytes)
	}
}

func raising(f Format, id uint64) *Batch {
	b := put(id, "needs the newer format")
	b.RaiseFormat(f)
	return b
}

// oldestFormat returns the lowest format in a good copy of the manifest. A version that reads that one opens the journal.
func oldestFormat(t *testing.T, disk *vfs.Memory) Format {
	lowest := Format(math.MaxUint32)
	for _, offset := range []int{0, blockBytes} {
		if m, _, ok := decodeManifest(filesOf(t, disk)[manifestName][offset:]); ok {
			lowest = min(lowest, m.format)
		}
	}
	return lowest
}

func TestNoCrashLeavesANewerRecordWhereAnOlderVersionWouldOpenIt(t *testing.T) {
	disk := vfs.NewMemory()
	j := openStepped(t, disk)
	j.Append(put(1, "old"), true)
	quiesce(t, j)
	if oldestFormat(t, disk) != FirstFormat || j.Format() != FirstFormat {
		t.Fatal("the format was raised before anything needed it")
	}
	survived := 0
	disk.Intercept(func(c vfs.Call) error {
		for seed := range uint64(20) {
			after := disk.Crash(seed)
			format := oldestFormat(t, after)
			got, err := recovered(after)
			must(t, err)
			_, hasNewer := got.entries[2]
			if hasNewer {
				survived++
			}
			if got.entries[1].body != "old" || hasNewer && format != SkippableFieldsFormat {
				t.Fatalf("a crash before call %d left format %d and %v", c.N, format, got)
			}
		}
		return nil
	})
	j.Append(raising(SkippableFieldsFormat, 2), true)
	quiesce(t, j)
	if survived == 0 {
		t.Error("no crash came after the newer record")
	}
}

func TestARaiseThatFailsWritesNoRecord(t *testing.T) {
	disk := vfs.NewMemory()
	j := openStepped(t, disk)
	disk.Intercept(func(c vfs.Call) error {
		if strings.HasSuffix(c.Name, manifestName) {
			return errors.New("injected fault")
		}
		return nil
	})
	j.Append(raising(SkippableFieldsFormat, 1), true)
	j.commit()
	got, err := recovered(disk.Clone())
	if err != nil || len(got.entries) > 0 || j.Committed() > 0 || !strings.Contains(fmt.Sprint(j.failure()), "cannot raise the format") {
		t.Errorf("the journal holds %v (%v), and failed with %v", got, err, j.failure())
	}
}

func TestTheFormatOutlivesMaintenanceRestoresAndSalvages(t *testing.T) {
	for _, format := range []Format{FirstFormat, SkippableFieldsFormat} {
		wantFormat := func(what string, disk *vfs.Memory) {
			t.Helper()
			report, err := Check(testDir, options(disk))
			must(t, err)
			if got := oldestFormat(t, disk); got != format || report.Format != format {
				t.Errorf("after %s the manifest says %d and Check %d, not %d", what, got, report.Format, format)
			}
		}
		disk := vfs.NewMemory()
		j := openStepped(t, disk)
		if format > FirstFormat {
			j.Append(raising(format, 1<<40), true)
		}
		newWorkload(1, newModel()).run(j, 200)
		quiesce(t, j)
		snapshot, err := j.Snapshot()
		must(t, err)
		restored := vfs.NewMemory()
		must(t, errors.Join(Restore(testDir, snapshot, options(restored)), snapshot.Close(), j.Close()))
		wantFormat("a restore", restored)
		must(t, openStepped(t, disk).Close())
		wantFormat("compaction and a restart", disk)

		sound := filesOf(t, disk)
		for what, damaged := range map[string]files{
			"the loss of the manifest": sound.with(manifestName, nil), "the loss of every segment": sound.without(segmentSuffix).without(summarySuffix),
		} {
			disk := damaged.disk(t)
			_, err := Salvage(testDir, options(disk), noRepair)
			must(t, err)
			wantFormat(what, disk)
		}
	}
}

func TestANewerFormatIsRefusedEvenWithoutItsManifest(t *testing.T) {
	disk := vfs.NewMemory()
	j := openStepped(t, disk)
	j.Append(raising(NewestFormat+1, 1), true)
	quiesce(t, j)
	must(t, j.Close())
	_, opened := Open(testDir, options(disk))
	damaged := filesOf(t, disk).with(manifestName, nil)
	disk = damaged.disk(t)
	_, checked := Check(testDir, options(disk))
	_, salvaged := Salvage(testDir, options(disk), noRepair)
	for _, err := range []error{opened, checked, salvaged} {
		if !strings.Contains(fmt.Sprint(err), fmt.Sprint("is in journal format ", NewestFormat+1)) {
			t.Errorf("got %v", err)
		}
	}
	if !maps.EqualFunc(filesOf(t, disk), damaged, bytes.Equal) {
		t.Error("the directory was changed")
	}
}
