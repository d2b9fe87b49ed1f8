package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

// filledLog returns an open log of several segments, with one entry in each write, and its entries.
func filledLog(t *testing.T, disk *vfs.Memory) (*Log, []*raft.Log) {
	l, list := mustOpen(t, options(disk)), entries(3, 1, 20, 200)
	must(t, l.SetUint64(voteKey, 7))
	for _, e := range list {
		must(t, l.StoreLog(e))
	}
	return l, list
}

func isDamage(err error) bool { return errors.As(err, new(*DamageError)) }

func TestEveryFlippedByteIsFoundOrChangesNothing(t *testing.T) {
	disk := vfs.NewMemory()
	l, list := filledLog(t, disk)
	must(t, l.Close())
	sound, stride, refusals := files(t, disk), scale(19, 1), 0
	for name, content := range sound {
		for offset := 0; offset < len(content); offset += stride {
			damaged := maps.Clone(sound)
			damaged[name] = bytes.Clone(content)
			damaged[name][offset] ^= 4
			disk := diskWith(t, damaged)
			report, err := Check(disk, testPath)
			must(t, err)
			l, err := Open(testPath, options(disk))
			if isDamage(err) != (len(report.Damage) > 0) {
				t.Fatalf("%s at %d: the start gave %v, and the check %v", name, offset, err, report.Damage)
			}
			if isDamage(err) {
				refusals++
				if !strings.Contains(err.Error(), name) || !maps.EqualFunc(files(t, disk), damaged, bytes.Equal) {
					t.Fatalf("%s at %d: the start changed the directory, or named another file: %v", name, offset, err)
				}
				continue
			}
			must(t, err)
			wantEntries(t, l, list)
			if readModel(t, l).vote != 7 {
				t.Fatalf("%s at %d: the vote is forgotten", name, offset)
			}
		}
	}
	if refusals < len(list)*200/stride {
		t.Errorf("only %d flips were found", refusals)
	}
}

// corrupt flips a byte of an entry's data.
func corrupt(t *testing.T, all map[string][]byte, e *raft.Log) {
	for _, content := range all {
		if at := bytes.Index(content, e.Data); at >= 0 {
			content[at] ^= 1
			return
		}
	}
	t.Fatalf("no file holds entry %d", e.Index)
}

func TestOnlyAWriteThatNothingProvesSyncedPassesForTorn(t *testing.T) {
	disk := vfs.NewMemory()
	l, list := filledLog(t, disk)
	last := len(list) - 1
	reopen := func(corrupted int) (*Log, error) {
		all := files(t, disk.Crash(0))
		corrupt(t, all, list[corrupted])
		return Open(testPath, options(diskWith(t, all)))
	}

	torn, err := reopen(last)
	must(t, err)
	wantEntries(t, torn, list[:last])
	if _, err := reopen(last - 1); !isDamage(err) {
		t.Errorf("damage before a later write gave %v", err)
	}
	must(t, l.Checkpoint())
	if _, err := reopen(last); !isDamage(err) {
		t.Errorf("damage before a checkpoint gave %v", err)
	}
}

func TestDamageIsDroppedOnlyBeforeTheAppliedEntry(t *testing.T) {
	disk := vfs.NewMemory()
	l, list := filledLog(t, disk)
	must(t, l.Close())
	secondSegment := slices.IndexFunc(list, func(e *raft.Log) bool { return e.Index == l.segments[1].first })
	for name, c := range map[string]struct {
		damage func(map[string][]byte)
		sound  int // the first entry after the damage
	}{
		"an entry":          {func(all map[string][]byte) { corrupt(t, all, list[10]) }, 11},
		"a missing segment": {func(all map[string][]byte) { delete(all, segmentName(1)) }, secondSegment},
		"a short segment":   {func(all map[string][]byte) { all[segmentName(1)] = all[segmentName(1)][:500] }, secondSegment},
	} {
		all := files(t, disk)
		c.damage(all)
		o := options(diskWith(t, all))
		o.Applied = list[c.sound].Index - 1
		if _, err := Open(testPath, o); !isDamage(err) {
			t.Errorf("%s that is needed gave %v", name, err)
		}
		o.Applied++
		l := mustOpen(t, o)
		wantEntries(t, l, list[c.sound:])
		must(t, l.Close())
		wantEntries(t, mustOpen(t, options(o.FS)), list[c.sound:])
	}
}

func TestDamageUnderAnOpenLogIsNeverHandedOut(t *testing.T) {
	l, list := filledLog(t, vfs.NewMemory())
	_, err := l.segments[0].file.WriteAt([]byte("?"), segmentHeaderBytes+recordHeaderBytes)
	must(t, err)
	if err := l.GetLog(list[0].Index, new(raft.Log)); !isDamage(err) {
		t.Errorf("reading it gave %v", err)
	}
}

func TestALostStateFileIsDamageAndALostMarkerIsWrittenAgain(t *testing.T) {
	disk := vfs.NewMemory()
	l, list := filledLog(t, disk)
	must(t, l.Close())
	for _, lost := range [][]string{{StateName}, {StateName, MarkerName}} {
		all := files(t, disk)
		maps.DeleteFunc(all, func(name string, _ []byte) bool { return slices.Contains(lost, name) })
		if _, err := Open(testPath, options(diskWith(t, all))); !isDamage(err) {
			t.Errorf("without %s the start gave %v", lost, err)
		}
	}
	all := files(t, disk)
	delete(all, MarkerName)
	disk = diskWith(t, all)
	l = mustOpen(t, options(disk))
	wantEntries(t, l, list)
	must(t, l.Close())
	if !bytes.Equal(files(t, disk)[MarkerName], markerContent()) {
		t.Error("the marker is not back")
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	p := le.AppendUint32(le.AppendUint32([]byte(stateMagic), format+1), 0)
	p = le.AppendUint32(p, crc32.Checksum(p, castagnoli))
	disk := diskWith(t, map[string][]byte{MarkerName: markerContent(), StateName: append(p, make([]byte, 2*stateCopyBytes)...)})
	if _, err := Open(testPath, options(disk)); isDamage(err) || !strings.Contains(fmt.Sprint(err), "is in format 3") {
		t.Errorf("the start gave %v", err)
	}
}

func TestWithoutDescriptorsTheLastSegmentGrows(t *testing.T) {
	disk := vfs.NewMemory()
	l, list := filledLog(t, disk)
	disk.Intercept(func(call vfs.Call) error {
		if call.Op == vfs.OpOpen || call.Op == vfs.OpCreate {
			return syscall.EMFILE
		}
		return nil
	})
	list = append(list, entries(23, 1, 30, 200)...)
	for _, e := range list[20:] {
		must(t, l.StoreLog(e))
	}
	must(t, l.SetUint64(voteKey, 8))
	must(t, l.DeleteRange(50, 52))
	must(t, l.DeleteRange(3, 12))
	wantEntries(t, l, list[10:47])

	disk.Intercept(nil)
	segments := len(l.segments)
	must(t, l.StoreLog(list[47]))
	if len(l.segments) != segments+1 {
		t.Error("no segment was begun when descriptors came free")
	}
	wantEntries(t, mustOpen(t, options(disk.Crash(0))), list[10:48])
}

func TestAFullDiskRefusesAnAppendAndNothingElse(t *testing.T) {
	for free := int64(0); free < 3000; free += 37 {
		disk := vfs.NewMemory()
		l, list := filledLog(t, disk)
		disk.SetCapacity(disk.Used() + free)
		for err := error(nil); !vfs.IsFull(err); {
			must(t, err)
			added := entries(list[len(list)-1].Index+1, 1, 2, 300)
			if err = l.StoreLogs(added); err == nil {
				list = append(list, added...)
			}
		}
		disk.SetCapacity(disk.Used())
		must(t, l.SetUint64(voteKey, 8))
		wantEntries(t, mustOpen(t, options(disk.Crash(uint64(free)))), list)

		last := list[len(list)-1].Index
		if removed, err := l.Compact(last); !removed || err != nil {
			t.Fatalf("compacting gave %t, %v", removed, err)
		}
		must(t, l.StoreLogs(entries(last+1, 2, 1, 10)))
	}
}

func TestCompactRemovesWholeSegmentsAndNeverTheLastEntry(t *testing.T) {
	l, list := filledLog(t, vfs.NewMemory())
	second := l.segments[1].first
	for _, c := range []struct{ index, first uint64 }{{second - 1, 3}, {second + 1, second}, {1000, l.tail().first}} {
		_, err := l.Compact(c.index)
		must(t, err)
		wantEntries(t, l, list[c.first-3:])
	}
}

func TestGapsAndDeletionsInTheMiddleAreRefused(t *testing.T) {
	l, _ := filledLog(t, vfs.NewMemory())
	if err := l.StoreLogs(entries(24, 1, 1, 0)); !strings.Contains(fmt.Sprint(err), "entry 24 cannot follow entry 22") {
		t.Errorf("a gap gave %v", err)
	}
	l, list := filledLog(t, vfs.NewMemory())
	if l.DeleteRange(5, 6) == nil {
		t.Error("the middle was deleted")
	}
	wantEntries(t, l, list)
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{200, 16 << 10, 512 << 10} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			o := options(vfs.OS{})
			o.SegmentBytes = 0
			l, err := Open(filepath.Join(b.TempDir(), testPath), o)
			must(b, err)
			defer l.Close()
			e := entries(1, 1, 1, size)[0]
			for b.SetBytes(int64(size)); b.Loop(); e.Index++ {
				must(b, l.StoreLog(e))
			}
		})
	}
}
