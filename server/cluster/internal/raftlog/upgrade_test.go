package raftlog

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

// releasedLog returns the files of the log in a data directory that format 1's release wrote.
func releasedLog(t *testing.T, name string) map[string][]byte {
	file, err := os.Open("../../testdata/" + name + ".tar.gz")
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	all := map[string][]byte{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		if dir, base := path.Split(header.Name); dir == "raft/" && base != "" {
			all[base], err = io.ReadAll(archive)
			must(t, err)
		}
	}
}

// upgraded returns what the log holds after an upgrade that nothing disturbs.
func upgraded(t *testing.T, all map[string][]byte) ([]*raft.Log, map[string][]byte) {
	l := mustOpen(t, options(diskWith(t, all)))
	return readEntries(t, l), l.state.load().Values
}

func TestReleasedLogsOpenWhole(t *testing.T) {
	for name, c := range map[string]struct {
		first, last uint64
		text        string
	}{
		"killed":    {3, 9, "third order"},
		"sealed":    {3, 41, "third order"},
		"conflicts": {3, 32, "kept 9"},
	} {
		released := releasedLog(t, name)
		if name == "conflicts" && !soak {
			released = withoutPreallocation(released)
		}
		disk := diskWith(t, released)
		report, err := Check(disk, testPath)
		must(t, err)
		l := mustOpen(t, options(disk))
		first, last := l.Bounds()
		if first != c.first || last != c.last || report.First != first || report.Last != last || len(report.Damage) > 0 {
			t.Errorf("%s holds entries %d to %d, and the check says %+v", name, first, last, report)
		}
		if !slices.ContainsFunc(readEntries(t, l), func(e *raft.Log) bool { return bytes.Contains(e.Data, []byte(c.text)) }) {
			t.Errorf("%s has lost %q", name, c.text)
		}
		term, _ := l.GetUint64([]byte("CurrentTerm"))
		voteTerm, _ := l.GetUint64([]byte("LastVoteTerm"))
		if vote, _ := l.Get([]byte("LastVoteCand")); term == 0 || voteTerm == 0 || !bytes.Contains(vote, []byte("#")) {
			t.Errorf("%s is in term %d, and voted for %q in term %d", name, term, vote, voteTerm)
		}
		must(t, l.StoreLogs(entries(last+1, term, 1, 0)))
	}
}

// withoutPreallocation cuts off the zeros at the end of each segment, which makes the many copies of a test cheap.
func withoutPreallocation(all map[string][]byte) map[string][]byte {
	for name, content := range all {
		if strings.HasSuffix(name, walSuffix) {
			all[name] = content[:min(len(content), len(bytes.TrimRight(content, "\x00"))+100)]
		}
	}
	return all
}

func TestAPowerLossOrAKillAtEveryStepOfAnUpgradeLosesNothing(t *testing.T) {
	t.Parallel()
	released := withoutPreallocation(releasedLog(t, "conflicts"))
	want, values := upgraded(t, released)
	for step := 1; ; step++ {
		disk := diskWith(t, released)
		haltAt(disk, step)
		if _, err := Open(testPath, options(disk)); err == nil {
			return
		}
		outcomes := []*vfs.Memory{disk.Clone(), disk.Crash(uint64(step))}
		if soak {
			outcomes = append(outcomes, disk.Crash(0), disk.Crash(uint64(1000+step)))
		}
		for _, left := range outcomes {
			if all := files(t, left); !bytes.Equal(all[MarkerName], markerContent()) {
				maps.DeleteFunc(all, func(name string, _ []byte) bool { return name == StateName })
				if got, _ := upgraded(t, all); !sameEntries(got, want) {
					t.Fatalf("step %d left a directory that format 1 opens, with entries %s", step, describe(got))
				}
			}
			report, err := Check(left, testPath)
			must(t, err)
			if len(report.Damage) > 0 || report.First != want[0].Index || report.Last != want[len(want)-1].Index {
				t.Fatalf("after step %d the check says %+v", step, report)
			}
			l := mustOpen(t, options(left))
			wantEntries(t, l, want)
			if !maps.EqualFunc(l.state.load().Values, values, bytes.Equal) {
				t.Fatalf("after step %d the stable values are %q", step, l.state.load().Values)
			}
		}
	}
}

func TestAnUpgradeShrinksALogThatFillsTheDisk(t *testing.T) {
	released := releasedLog(t, "sealed")
	want, _ := upgraded(t, released)
	disk := diskWith(t, released)
	full := disk.Used()
	disk.SetCapacity(full)
	o := options(disk)
	if _, err := Open(testPath, o); !vfs.IsFull(err) {
		t.Fatalf("with no space at all, the start gave %v", err)
	}
	freed := int64(0)
	o.FreeSpace = func() bool {
		freed += 4096
		disk.SetCapacity(full + freed)
		return freed <= 128<<10
	}
	wantEntries(t, mustOpen(t, o), want)
	if disk.Used() > full/100 {
		t.Errorf("the log went from %d to %d bytes", full, disk.Used())
	}
}

func TestDamageToAReleasedLogIsFound(t *testing.T) {
	t.Parallel()
	released := withoutPreallocation(releasedLog(t, "conflicts"))
	want, _ := upgraded(t, released)
	oldest := slices.Min(slices.Collect(maps.Keys(released)))
	for name, damage := range map[string]func(map[string][]byte){
		"an entry":          func(all map[string][]byte) { corrupt(t, all, want[len(want)-2]) },
		"a missing segment": func(all map[string][]byte) { delete(all, oldest) },
		"a short database":  func(all map[string][]byte) { all[MarkerName] = all[MarkerName][:8192] },
		"no database":       func(all map[string][]byte) { delete(all, MarkerName) },
	} {
		all := files(t, diskWith(t, released))
		damage(all)
		disk := diskWith(t, all)
		report, err := Check(disk, testPath)
		must(t, err)
		if _, err := Open(testPath, options(disk)); !isDamage(err) || len(report.Damage) == 0 {
			t.Errorf("%s: the start gave %v, and the check %v", name, err, report.Damage)
		}
		if !maps.EqualFunc(files(t, disk), all, bytes.Equal) {
			t.Errorf("%s: the start changed the directory", name)
		}
	}
}

func TestTheMarkerNamesTheFormatToAReaderOfFormat1(t *testing.T) {
	buckets, err := parseBolt(markerContent())
	must(t, err)
	var list struct {
		Segments []struct{ CreateTime time.Time }
	}
	err = json.Unmarshal(buckets[walListBucket][walListKey], &list)
	if !strings.Contains(fmt.Sprint(err), "format 2") {
		t.Errorf("parsing the list of segments as raft-wal does gave %v", err)
	}
}

func FuzzFormat1(f *testing.F) {
	f.Add(markerContent())
	f.Add(append(make([]byte, walHeaderBytes), walEntryFrame, 0, 0, 0, 5, 0, 0, 0, 3, 1, 0, 200, 1))
	f.Fuzz(func(t *testing.T, content []byte) {
		if buckets, err := parseBolt(content); (err == nil) == (buckets == nil) {
			t.Errorf("a database gave %v and %v", buckets, err)
		}
		if _, end := committedWALEntries(content); end > int64(len(content)) {
			t.Errorf("a segment of %d bytes ends at %d", len(content), end)
		}
		if e := parseWALEntry(content); e != nil && len(e.Data) > len(content) {
			t.Errorf("an entry of %d bytes has %d of data", len(content), len(e.Data))
		}
	})
}
