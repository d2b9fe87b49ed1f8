package cluster

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/store"
)

// besideAnother opens the node a, whose monitor asks a node b that answers with whatever is stored in says.
func besideAnother(t *testing.T, says *atomic.Pointer[report]) (a *Node, b *network) {
	b, err := listen("127.0.0.1:0", nil, func() report { return *says.Load() })
	must(t, err)
	t.Cleanup(b.close)
	cfg := config.Default()
	cfg.Data, cfg.Cluster.Node, cfg.Cluster.ElectionTimeout = t.TempDir(), "a", 40*time.Millisecond
	cfg.Cluster.Peers = []config.Peer{{Name: "a", Address: "127.0.0.1:0"}, {Name: "b", Address: b.listener.Addr().String()}}
	a, err = Open(server.Options{Config: cfg, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { _, _ = a.Close(), a.server.Close() }) // one test makes it fail
	a.watchPeers()
	return a, b
}

func awaitText(t *testing.T, want string, get func() any) {
	t.Helper()
	testwait.UntilState(t, "the text "+want, func() (bool, any) {
		got := get()
		return strings.Contains(fmt.Sprint(got), want), got
	})
}

func raising(f store.Format) *store.Batch {
	batch := new(store.Batch)
	batch.Set("before", "")
	batch.RaiseFormat(f)
	return batch
}

func TestAFormatNeedsEveryNodeToAnswerAndToReadIt(t *testing.T) {
	var says atomic.Pointer[report]
	says.Store(&report{ID: "b#1"})
	a, b := besideAnother(t, &says)
	check := func() any { return a.CheckFormat(store.NewestFormat) }
	awaitText(t, "the node b runs an older womp", check)

	current := a.report()
	current.ID = "b#1"
	says.Store(&current)
	awaitText(t, "<nil>", check)

	b.close()
	awaitText(t, "the node b does not answer", check)
}

func TestANodeThatCannotReadTheJournalIsNamedAndNotAdded(t *testing.T) {
	var says atomic.Pointer[report]
	says.Store(&report{ID: "b#1"})
	a, b := besideAnother(t, &says)
	problem := func() any { return "(" + a.Nodes()[1].Problem + ")" }
	awaitText(t, "()", problem)
	a.machine.journal.Load().Append(raising(store.SkippableFieldsFormat), true)
	awaitText(t, "cannot read the cluster's journal format 2", problem)
	if err := a.add(nil, nil, "b", b.listener.Addr().String()); !strings.Contains(fmt.Sprint(err), "b cannot join: it runs an older womp") {
		t.Errorf("got %v", err)
	}
}

func TestANodeStopsBesideAClusterInANewerFormat(t *testing.T) {
	var says atomic.Pointer[report]
	says.Store(&report{ID: "b#1", Role: "leader", Joined: true, Format: store.NewestFormat, NewestFormat: store.NewestFormat + 1})
	a, _ := besideAnother(t, &says)
	awaitText(t, "<nil>", func() any { return a.CheckFormat(store.NewestFormat) })
	select {
	case <-a.server.Failed():
		t.Fatal("it stopped for a newer version that has not raised the format")
	default:
	}
	says.Store(&report{ID: "b#1", Joined: true, Format: store.NewestFormat + 1})
	<-a.server.Failed()
	if err := a.server.Close(); !strings.Contains(fmt.Sprint(err), fmt.Sprint("the cluster is in journal format ", store.NewestFormat+1)) {
		t.Errorf("got %v", err)
	}
}

func TestAnEntryNamesTheFormatThatItRaisesTheJournalTo(t *testing.T) {
	b := newTestNode(t)
	plain := setting(1, "plain", 0)
	raise := slices.Collect(entriesOf(1, raising(store.SkippableFieldsFormat).Bytes()))
	if plain[0][0] != 1 || raise[0][0] != 2 {
		t.Fatalf("the entries are in formats %d and %d", plain[0][0], raise[0][0])
	}
	for i, entries := range [][][]byte{plain, raise} {
		b.commit(1, entries...)
		b.restart()
		if got := b.report().Format; got != store.Format(i+1) {
			t.Errorf("after entry %d the journal is in format %d", i+1, got)
		}
	}
	b.commit(1, slices.Collect(entriesOf(1, raising(store.NewestFormat+1).Bytes()))...)
	if !b.failed() || b.report().Format != store.SkippableFieldsFormat {
		t.Error("a raise to an unknown format was applied")
	}
}
