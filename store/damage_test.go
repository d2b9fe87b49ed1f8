package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

// files is a directory's contents, by name.
type files map[string][]byte

func filesOf(t testing.TB, disk *vfs.Memory) files {
	dir, err := disk.Clone().Inspect(testDir)
	must(t, err)
	names, _ := dir.List()
	all := files{}
	for _, name := range names {
		file, err := dir.Open(name)
		must(t, err)
		size, _ := file.Size()
		all[name], err = io.ReadAll(io.NewSectionReader(file, 0, size))
		must(t, err)
	}
	return all
}

func (f files) disk(t testing.TB) *vfs.Memory {
	disk := vfs.NewMemory()
	dir, err := disk.Lock(testDir)
	must(t, err)
	defer dir.Close()
	for name, content := range f {
		file, err := dir.Create(name)
		must(t, err)
		must(t, errors.Join(writeAt(file, content, 0), file.Sync()))
	}
	must(t, dir.Sync())
	return disk
}

// with returns the files with one changed, or for nil content deleted.
func (f files) with(name string, content []byte) files {
	changed := maps.Clone(f)
	changed[name] = content
	if content == nil {
		delete(changed, name)
	}
	return changed
}

func (f files) flipped(name string, offset int) files {
	content := bytes.Clone(f[name])
	content[offset] ^= 1 << (offset % 8)
	return f.with(name, content)
}

func (f files) without(suffix string) files {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(name string, _ []byte) bool { return strings.HasSuffix(name, suffix) })
	return rest
}

// stopped runs a workload and closes the journal. It returns the segments that hold frames.
func stopped(t *testing.T, seed uint64) (files, []*segment, *workload) {
	disk, w := vfs.NewMemory(), newWorkload(seed, newModel())
	j := openStepped(t, disk)
	w.run(j, 80)
	for quiesce(t, j); len(j.segments) < 3; quiesce(t, j) {
		w.run(j, 1)
	}
	must(t, j.Close())
	if j.segments[0].summaryBytes == 0 {
		t.Fatal("the workload left no summary")
	}
	return filesOf(t, disk), j.segments, w
}

func noRepair(*Report, *Batch) error { return nil }

// checkSalvage asserts the guarantees for a damaged directory: a start never shows a wrong state, Check finds the
// damage, neither of them changes anything, and Salvage invents nothing and reports whatever it loses.
func checkSalvage(t *testing.T, what string, damaged files, w *workload) (*Report, model) {
	t.Helper()
	disk, want := damaged.disk(t), w.now()
	report, err := Check(testDir, options(disk))
	if err != nil || len(report.Damage) == 0 {
		t.Fatalf("%s: Check found nothing: %v", what, err)
	}
	if j, err := open(testDir, options(disk)); err == nil {
		if got, err := contents(j); err == nil && !got.equal(want) || err != nil && !strings.Contains(err.Error(), "--salvage") {
			t.Fatalf("%s: a start showed\n%v, %v", what, got, err)
		}
		disk = damaged.disk(t)
	} else if !errors.As(err, new(*DamageError)) || !strings.Contains(err.Error(), "--salvage") || !maps.EqualFunc(filesOf(t, disk), damaged, bytes.Equal) {
		t.Fatalf("%s: the start changed files, or failed with %v", what, err)
	}
	salvaged, err := Salvage(testDir, options(disk), noRepair)
	must(t, err)
	got, err := recovered(disk.Crash(0))
	must(t, err)
	if len(salvaged.Lost) != len(report.Lost) || len(salvaged.Unread) != len(report.Unread) {
		t.Fatalf("%s: Check foretold %+v, and Salvage reported %+v", what, report, salvaged)
	}
	for id, e := range got.entries {
		if made, ok := w.made[id]; !ok || made.body != e.body || made.meta != e.meta || made.queue != e.queue {
			t.Fatalf("%s: entry %d was invented", what, id)
		}
	}
	if len(report.Unread) == 0 {
		want = want.clone()
		for _, lost := range report.Lost {
			delete(want.entries, lost.ID)
		}
		if !got.equal(want) {
			t.Fatalf("%s: Salvage left\n%v\nand by its report should have left\n%v", what, got, want)
		}
	}
	if again, err := Check(testDir, options(disk)); err != nil || len(again.Damage) > 0 {
		t.Fatalf("%s: after Salvage, Check gives %+v, %v", what, again, err)
	}
	return report, got
}

func bodies(m model) map[string]bool {
	all := map[string]bool{}
	for _, e := range m.entries {
		all[e.meta+"/"+e.body] = true
	}
	return all
}

func TestAFlippedBitAnywhereIsFoundAndCostsAtMostOneBody(t *testing.T) {
	sound, segments, w := stopped(t, 11)
	for _, start := range []files{sound, sound.without(summarySuffix)} {
		for _, s := range segments {
			for offset := 0; offset < int(s.end); offset += scale(79, 1) {
				what := fmt.Sprintf("%s, offset %d, of %d files", s.name(), offset, len(start))
				report, got := checkSalvage(t, what, start.flipped(s.name(), offset), w)
				if !strings.HasSuffix(report.Damage[0].File, s.name()) || report.Damage[0].Offset > int64(offset) {
					t.Fatalf("%s: reported as %v", what, report.Damage[0])
				}
				missing, kept := bodies(w.now()), bodies(got)
				maps.DeleteFunc(missing, func(body string, _ bool) bool { return kept[body] })
				if len(missing) > 1 {
					t.Fatalf("%s: %d bodies were lost", what, len(missing))
				}
			}
		}
	}
}

func TestASegmentThatIsDeletedCutOrBlankedIsFound(t *testing.T) {
	sound, segments, w := stopped(t, 12)
	other, _, _ := stopped(t, 12)
	for _, start := range []files{sound, sound.without(summarySuffix)} {
		for _, s := range segments {
			name, content := s.name(), sound[s.name()]
			damages := map[string][]byte{"deleted": nil, "another journal's": other[name], "blanked at first": append(make([]byte, 512), content[512:]...)}
			for size := 0; size < int(s.end); size += scale(431, 1) {
				damages[fmt.Sprint("cut at ", size)] = content[:size:size]
			}
			for how, left := range damages {
				report, _ := checkSalvage(t, name+" "+how, start.with(name, left), w)
				if start[s.summaryName()] != nil && len(report.Unread) > 0 {
					t.Fatalf("%s %s: its summary should have told what it held", name, how)
				}
			}
		}
	}
}

func TestADamagedSummaryCostsNothing(t *testing.T) {
	sound, segments, w := stopped(t, 13)
	name := segments[0].summaryName()
	for offset := 0; offset < len(sound[name]); offset += scale(29, 1) {
		for _, damaged := range []files{sound.flipped(name, offset), sound.with(name, sound[name][:offset]), sound.with(name, sound[segments[1].summaryName()])} {
			disk := damaged.disk(t)
			if report, err := Check(testDir, options(disk)); err != nil || len(report.Damage) > 0 {
				t.Fatalf("offset %d: %+v, %v", offset, report, err)
			}
			j := openStepped(t, disk)
			expect(t, j, w.now())
			quiesce(t, j)
			if !bytes.Equal(filesOf(t, disk)[name], sound[name]) {
				t.Fatalf("offset %d: the summary was not made again", offset)
			}
		}
	}
}

func TestTheManifestOutlivesOneFlipAndSalvageOutlivesItsLoss(t *testing.T) {
	sound, _, w := stopped(t, 11)
	for offset := range manifestBytes {
		expect(t, openStepped(t, sound.flipped(manifestName, offset).disk(t)), w.now())
		expect(t, openStepped(t, sound.flipped(manifestName, blockBytes+offset).disk(t)), w.now())
	}
	m, _, _ := decodeManifest(sound[manifestName])
	m.last, m.syncedFrame = m.first, 0
	for what, content := range map[string][]byte{"deleted": nil, "blank": make([]byte, 2*blockBytes), "old": m.encode()} {
		if report, _ := checkSalvage(t, what, sound.with(manifestName, content), w); len(report.Lost)+len(report.Unread) > 0 {
			t.Errorf("a manifest that is %s cost %+v", what, report)
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	sound, _, _ := stopped(t, 15)
	newer := bytes.Clone(sound[manifestName])
	newer[8], newer[blockBytes+8] = 99, 99
	start := sound.with(manifestName, newer)
	disk := start.disk(t)
	stream, _ := snapshotOf(t, 1, 5)
	_, opened := Open(testDir, options(disk))
	_, checked := Check(testDir, options(disk))
	_, salvaged := Salvage(testDir, options(disk), noRepair)
	restored := Restore(testDir, bytes.NewReader(stream), options(disk))
	stream[8] = 99
	for _, err := range []error{opened, checked, salvaged, restored, Restore("other", bytes.NewReader(stream), options(disk))} {
		if !strings.Contains(fmt.Sprint(err), "format 99, and this version of womp reads only formats up to ") {
			t.Errorf("got %v", err)
		}
	}
	if !maps.EqualFunc(filesOf(t, disk), start, bytes.Equal) {
		t.Error("the directory was changed")
	}
}

func TestATornTailIsDroppedAndTheLogGoesOn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	disk, w := vfs.NewMemory(), newWorkload(16, newModel())
	j := openStepped(t, disk)
	w.run(j, 30)
	quiesce(t, j)
	confirmed, before := j.Committed(), w.now()
	j.Append(w.batch(), true)
	j.Append(w.batch(), true)
	frameBytes := j.groups[0].size()
	j.commit()
	whole, name, end := filesOf(t, disk), j.active().name(), int(j.active().end)
	for at := end - frameBytes; at < end; at += scale(5, 1) {
		garbage := bytes.Clone(whole[name])
		for i := at; i < len(garbage); i++ {
			garbage[i] += byte(1 + random.IntN(255))
		}
		zeroed := append(whole[name][:at:at], make([]byte, len(whole[name])-at)...)
		for _, tail := range [][]byte{whole[name][:at], zeroed, garbage} {
			disk := whole.with(name, tail).disk(t)
			if report, err := Check(testDir, options(disk)); err != nil || len(report.Damage) > 0 {
				t.Fatalf("torn at %d: Check gives %+v, %v", at, report, err)
			}
			j := openStepped(t, disk)
			got, err := contents(j)
			must(t, errors.Join(err, w.matches(got, confirmed)))
			if !bytes.HasPrefix(tail, whole[name][:end]) && !got.equal(before) {
				t.Fatalf("torn at %d: part of the frame was kept", at)
			}
			more := newWorkload(uint64(at), got)
			more.run(j, 4)
			got, err = recovered(disk.Crash(uint64(at)))
			must(t, errors.Join(err, more.matches(got, j.Committed())))
		}
	}
}

func TestASalvagedJournalHasNoPosition(t *testing.T) {
	disk := vfs.NewMemory()
	j := mustOpen(t, testDir, options(disk))
	j.Apply(put(1, "x"), "7")
	must(t, j.Close())
	disk = filesOf(t, disk).with(manifestName, nil).disk(t)
	_, err := Salvage(testDir, options(disk), noRepair)
	must(t, err)
	if openStepped(t, disk).Position() != "" {
		t.Fatal("it still claims its place in a cluster's log")
	}
}

func TestACrashInASalvageLeavesTheDamageOrItsRepair(t *testing.T) {
	sound, segments, w := stopped(t, 17)
	last := segments[len(segments)-1]
	damaged := sound.flipped(last.name(), segmentHeaderBytes+3)
	_, want := checkSalvage(t, "undisturbed", damaged, w)
	want.values["mended"] = "yes"
	repair := func(_ *Report, b *Batch) error { b.Set("mended", "yes"); return nil }
	disk := damaged.disk(t)
	disk.Intercept(func(c vfs.Call) error {
		if changes(c.Op) {
			after := disk.Crash(uint64(c.N))
			_, err := Salvage(testDir, options(after), repair)
			must(t, err)
			expect(t, openStepped(t, after), want)
		}
		return nil
	})
	_, err := Salvage(testDir, options(disk), repair)
	must(t, err)
	if !bytes.Equal(filesOf(t, disk)[last.name()+damagedSuffix], damaged[last.name()]) {
		t.Error("the damaged segment was not kept")
	}
}
