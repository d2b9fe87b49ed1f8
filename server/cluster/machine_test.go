package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testNode is a node's storage, with the test in Raft's place.
type testNode struct {
	*Node
	t    *testing.T
	fs   vfs.FS
	dir  string
	last uint64
}

func newTestNode(t *testing.T) *testNode { return newTestNodeOn(t, vfs.OS{}) }

func newTestNodeOn(t *testing.T, fs vfs.FS) *testNode {
	b := &testNode{t: t, fs: fs, dir: t.TempDir(), last: foundingIndex}
	must(t, b.open())
	t.Cleanup(b.close)
	must(t, b.foundCluster([]report{{ID: b.id}}))
	return b
}

func (b *testNode) open() (err error) {
	cfg := config.Default()
	cfg.Data, cfg.Cluster.Node, cfg.Cluster.Peers = b.dir, "a", []config.Peer{{Name: "a", Address: "127.0.0.1:0"}}
	b.Node, err = Open(server.Options{Config: cfg, FS: b.fs, Logger: slog.New(slog.DiscardHandler)})
	return err
}

func (b *testNode) close() {
	if b.Node != nil {
		_ = errors.Join(b.Close(), b.server.Close()) // some tests make it fail
		b.Node = nil
	}
}

func (b *testNode) restart() {
	b.t.Helper()
	b.close()
	must(b.t, b.open())
}

// setting returns the entries of a proposal that stores one value.
func setting(term uint64, key string, bytes int) [][]byte {
	var batch store.Batch
	batch.Set(key, key+strings.Repeat("x", bytes))
	return slices.Collect(entriesOf(term, batch.Bytes()))
}

func (b *testNode) store(term uint64, entries ...[]byte) (logs []*raft.Log) {
	for _, data := range entries {
		b.last++
		logs = append(logs, &raft.Log{Index: b.last, Term: term, Data: data})
	}
	must(b.t, b.log.StoreLogs(logs))
	return logs
}

func (b *testNode) commit(term uint64, entries ...[]byte) []any {
	return b.machine.ApplyBatch(b.store(term, entries...))
}

func (b *testNode) holds(index uint64, keys ...string) {
	b.t.Helper()
	found := map[string]bool{}
	must(b.t, b.machine.journal.Load().Values(func(key, _ string) error {
		found[strings.Clone(key)] = true
		return nil
	}))
	if got := slices.Sorted(maps.Keys(found)); !slices.Equal(got, keys) || b.machine.index() != index {
		b.t.Fatalf("the journal has %q at entry %d, not %q at %d", got, b.machine.index(), keys, index)
	}
}

func (b *testNode) failed() bool {
	select {
	case <-b.server.Failed():
		return true
	default:
		return false
	}
}

func TestALargeProposalIsAppliedWholeOrNotAtAll(t *testing.T) {
	b := newTestNode(t)
	b.commit(1, setting(1, "abandoned", 2*maxPartBytes)[:2]...)
	b.holds(2)
	b.commit(2, setting(2, "small", 0)...)
	b.holds(5, "small")

	logs := b.store(2, setting(2, "large", 2*maxPartBytes)...)
	b.machine.ApplyBatch(logs[:2])
	b.restart()
	b.holds(5, "small")
	b.machine.ApplyBatch(logs)
	b.holds(8, "large", "small")
}

func TestAnEntryFromAnEarlierTermsBrokerIsPassedOver(t *testing.T) {
	b := newTestNode(t)
	if results := b.commit(3, setting(1, "stale", 0)...); results[0] != any(server.ErrDeposed) {
		t.Errorf("its proposer is told %v", results)
	}
	b.holds(3)
}

func TestAnEntryInANewerFormatStopsTheNode(t *testing.T) {
	b := newTestNode(t)
	newer := setting(1, "newer", 0)[0]
	newer[0] = byte(store.NewestFormat + 1)
	results := b.commit(1, setting(1, "known", 0)[0], newer, setting(1, "later", 0)[0])
	b.holds(3, "known")
	if !b.failed() || !strings.Contains(fmt.Sprint(results[2]), "use a newer womp") {
		t.Errorf("the answers are %v", results)
	}
}

func (b *testNode) flip(text string) {
	b.close()
	files, _ := filepath.Glob(filepath.Join(b.dir, logDirectory, "*.log"))
	content, err := os.ReadFile(files[0])
	must(b.t, err)
	content[bytes.Index(content, []byte(text))] ^= 1
	must(b.t, os.WriteFile(files[0], content, 0o600))
}

func TestADamagedEntryIsNeverHandedOut(t *testing.T) {
	b := newTestNode(t)
	b.commit(1, setting(1, "applied", 0)...)
	b.commit(1, setting(1, "sound", 0)...)
	b.store(1, setting(1, "waiting", 0)...)
	b.store(1, setting(1, "last", 0)...)

	b.flip("applied")
	must(t, b.open())
	if err := b.log.GetLog(3, new(raft.Log)); !errors.Is(err, raft.ErrLogNotFound) || b.failed() {
		t.Errorf("an entry that the journal holds gave %v", err)
	}
	b.flip("waiting")
	if err := b.open(); !strings.Contains(fmt.Sprint(err), "is damaged: entry 5,") {
		t.Errorf("an entry that is yet to be applied gave %v", err)
	}
}

func TestAFailedSyncOfTheLogStopsTheNode(t *testing.T) {
	for name, change := range map[string]func(*raftLog) error{
		"an entry": func(l *raftLog) error { return l.StoreLog(&raft.Log{Index: 3, Term: 1}) },
		"a vote":   func(l *raftLog) error { return l.Set([]byte("LastVoteCand"), []byte("b")) },
	} {
		disk := vfs.NewMemory()
		b := newTestNodeOn(t, disk)
		disk.Intercept(func(call vfs.Call) error {
			if call.Op == vfs.OpSync {
				return syscall.ENOSPC
			}
			return nil
		})
		first := change(b.log)
		disk.Intercept(nil)
		if second := b.log.StoreLog(&raft.Log{Index: 3, Term: 1}); first == nil || second == nil || !b.failed() {
			t.Errorf("storing %s gave %v, and then %v", name, first, second)
		}
	}
}

func (b *testNode) snapshot() (*raft.SnapshotMeta, []byte) {
	meta, stream, err := snapshots{b.Node}.Open(snapshotCurrent)
	must(b.t, err)
	defer stream.Close()
	data, err := io.ReadAll(stream)
	must(b.t, err)
	return meta, data
}

func (b *testNode) install(meta *raft.SnapshotMeta, data []byte) error {
	sink, err := snapshots{b.Node}.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	if err != nil {
		return err
	}
	_, err = sink.Write(data)
	return errors.Join(err, sink.Close())
}

func TestASnapshotReplacesTheJournalAndTheLogTogether(t *testing.T) {
	leader := newTestNode(t)
	for _, key := range []string{"a", "b", "c"} {
		leader.commit(1, setting(1, key, 0)...)
	}
	meta, data := leader.snapshot()
	behind := func() *testNode {
		b := newTestNode(t)
		b.commit(1, setting(1, "a", 0)...)
		return b
	}
	wantLast := func(b *testNode, want uint64) {
		t.Helper()
		if _, last := b.log.Bounds(); last != want {
			t.Errorf("the log ends at %d, not %d", last, want)
		}
	}

	t.Run("cut short", func(t *testing.T) {
		b := behind()
		if b.install(meta, data[:len(data)-1]) == nil {
			t.Error("it was accepted")
		}
		b.commit(1, setting(1, "b", 0)[0], setting(1, "c", 0)[0])
		b.restart()
		b.holds(5, "a", "b", "c")
		wantLast(b, 5)
	})
	t.Run("whole", func(t *testing.T) {
		b := behind()
		overtaken := b.store(1, setting(1, "overtaken", 0)...)
		must(t, b.install(meta, data))
		b.machine.ApplyBatch(overtaken)
		b.restart()
		b.holds(5, "a", "b", "c")
		wantLast(b, 0)
	})
	t.Run("a crash before the log is emptied", func(t *testing.T) {
		b := behind()
		must(t, errors.Join(b.log.SetUint64(keyRebasing, meta.Index), b.machine.replace(bytes.NewReader(data))))
		b.restart()
		b.holds(5, "a", "b", "c")
		wantLast(b, 0)
	})
	t.Run("twice", func(t *testing.T) {
		b := behind()
		must(t, b.install(meta, data))
		b.last = meta.Index
		b.store(1, setting(1, "acknowledged", 0)...)
		for range 2 {
			var previous raft.Log
			if err := b.log.GetLog(meta.Index, &previous); err != nil || previous.Term != meta.Term {
				t.Errorf("the entry before the log's first is %+v: %v", previous, err)
			}
			if b.install(meta, data) == nil {
				t.Error("it was accepted")
			}
			b.restart()
		}
	})
	t.Run("late", func(t *testing.T) {
		b := behind()
		b.store(1, setting(1, "b", 0)[0], setting(1, "c", 0)[0], setting(1, "acknowledged", 0)[0])
		if b.install(meta, data) == nil {
			t.Error("it was accepted")
		}
		wantLast(b, 6)
	})
}

func TestALeaderWhoseDiskHangsSendsNoHeartbeats(t *testing.T) {
	b := newTestNode(t)
	transport := b.newTransport()
	defer transport.Close()
	heartbeat := func() error {
		return transport.AppendEntries("b", raftAddress("b", b.network.listener.Addr().String()), &raft.AppendEntriesRequest{Term: 1}, new(raft.AppendEntriesResponse))
	}
	b.log.synced = func(time.Duration) {
		if err := heartbeat(); errors.Is(err, errStalled) {
			t.Error("a write that has just begun counts as hung")
		}
		b.log.storingSince.Store(new(b.log.storingSince.Load().Add(-time.Hour)))
		if err := heartbeat(); !errors.Is(err, errStalled) {
			t.Errorf("an hour into a write, a heartbeat gave %v", err)
		}
	}
	b.store(1, setting(1, "slow", 0)...)
	if err := heartbeat(); errors.Is(err, errStalled) {
		t.Error("it stays silent after the write")
	}
}
