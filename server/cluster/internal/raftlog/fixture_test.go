package raftlog

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

const (
	testPath         = "raft"
	testSegmentBytes = 2 << 10
)

var soak = os.Getenv("WOMP_SOAK") == "1"

// scale returns short, or long when WOMP_SOAK=1.
func scale[T any](short, long T) T {
	if soak {
		return long
	}
	return short
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func options(fs vfs.FS) Options {
	return Options{FS: fs, Logger: slog.New(slog.DiscardHandler), SegmentBytes: testSegmentBytes}
}

func mustOpen(t testing.TB, o Options) *Log {
	t.Helper()
	l, err := Open(testPath, o)
	must(t, err)
	return l
}

// entries returns so many entries, whose data tells their index and term.
func entries(first, term uint64, count, size int) (list []*raft.Log) {
	for index := first; index < first+uint64(count); index++ {
		data := fmt.Sprintf("<%d of term %d>%s", index, term, strings.Repeat("x", size))
		list = append(list, &raft.Log{Index: index, Term: term, Type: raft.LogType(index % 3), Data: []byte(data)})
	}
	return list
}

func readEntries(t testing.TB, l *Log) (list []*raft.Log) {
	t.Helper()
	for index, last := l.Bounds(); index != 0 && index <= last; index++ {
		e := new(raft.Log)
		must(t, l.GetLog(index, e))
		list = append(list, e)
	}
	return list
}

func sameEntries(a, b []*raft.Log) bool {
	return slices.EqualFunc(a, b, func(a, b *raft.Log) bool {
		return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && bytes.Equal(a.Data, b.Data)
	})
}

func describe(list []*raft.Log) string {
	var text []string
	for _, e := range list {
		text = append(text, fmt.Sprintf("%d/%d", e.Index, e.Term))
	}
	return fmt.Sprint(text)
}

func wantEntries(t testing.TB, l *Log, want []*raft.Log) {
	t.Helper()
	if got := readEntries(t, l); !sameEntries(got, want) {
		t.Fatalf("the log holds %s, not %s", describe(got), describe(want))
	}
}

// files returns the content of the log's directory.
func files(t testing.TB, disk vfs.FS) map[string][]byte {
	t.Helper()
	inspected, err := disk.Inspect(testPath)
	must(t, err)
	defer inspected.Close()
	names, err := inspected.List()
	must(t, err)
	all := map[string][]byte{}
	for _, name := range names {
		all[name], err = directory{Dir: inspected}.readFile(name)
		must(t, err)
	}
	return all
}

// diskWith returns a disk on which the log's directory has these files, synced.
func diskWith(t testing.TB, all map[string][]byte) *vfs.Memory {
	t.Helper()
	disk := vfs.NewMemory()
	locked, err := disk.Lock(testPath)
	must(t, err)
	defer locked.Close()
	for name, content := range all {
		file, err := directory{Dir: locked}.create(name, content)
		must(t, err)
		file.Close()
	}
	return disk
}

// haltAt stops the disk just before its call with this number, and returns whether that has happened.
func haltAt(disk *vfs.Memory, step int) (halted *bool) {
	halted = new(bool)
	disk.Intercept(func(call vfs.Call) error {
		if call.N == step {
			*halted = true
			disk.Halt()
		}
		return nil
	})
	return halted
}
