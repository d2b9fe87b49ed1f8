package journal_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/store"
)

// A fakeLog commits only when the test says so.
type fakeLog struct {
	batches        []appended
	hurries        int
	committed      uint64
	unsynced, room int64
}

type appended struct {
	bytes  string
	urgent bool
}

func (l *fakeLog) Append(b *store.Batch, urgent bool) uint64 {
	l.batches = append(l.batches, appended{string(b.Bytes()), urgent})
	return uint64(len(l.batches))
}

func (l *fakeLog) Hurry()            { l.hurries++ }
func (l *fakeLog) Committed() uint64 { return l.committed }
func (l *fakeLog) Unsynced() int64   { return l.unsynced }
func (l *fakeLog) Room() int64       { return l.room }

// A logWithReserves has more space for consumers than for producers.
type logWithReserves struct{ fakeLog }

func (l *logWithReserves) Headroom() int64       { return l.room + 1000 }
func (l *logWithReserves) SettlementRoom() int64 { return l.room + 2000 }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestAStepAppendsOneBatchToEachLogThatItWroteTo(t *testing.T) {
	var log, scratch fakeLog
	w := journal.New(&log, &scratch, nil)
	w.Batch.Set("a", "1")
	w.Batch.Remove(7)
	w.Spill.Remove(8)
	batch, spill := string(w.Batch.Bytes()), string(w.Spill.Bytes())
	w.End()
	w.End() // a step without records
	expect(t, "the sequence of a sync without records", w.RequestSync(), 2)
	w.End()
	if !slices.Equal(log.batches, []appended{{batch, false}, {"", true}}) || !slices.Equal(scratch.batches, []appended{{spill, true}}) {
		t.Errorf("the log has %+v, and the scratch log has %+v", log.batches, scratch.batches)
	}
}

func TestAnEntryWaitsForTheLastSyncRequestedByTheTimeItWasMade(t *testing.T) {
	var log fakeLog
	w := journal.New(&log, &fakeLog{}, nil)
	for _, firstID := range []uint64{10, 20, 30} {
		expect(t, "Begin without a commit", w.Begin(firstID), false)
		w.Batch.Remove(1)
		if firstID != 20 {
			w.RequestSync()
		}
		w.End()
	}
	for committed, want := range [][5]uint64{{0, 1, 1, 3, 3}, {0, 0, 0, 3, 3}, {0, 0, 0, 3, 3}, {}} {
		log.committed = uint64(committed)
		expect(t, "Begin", w.Begin(40), committed > 0)
		var got [5]uint64
		for i, id := range []uint64{9, 10, 29, 30, 40} {
			got[i] = w.RequiredSequence(id)
		}
		expect(t, "the required sequences", got, want)
		expect(t, "Committed", w.Committed(), log.committed)
		expect(t, "Syncing", w.Syncing(), committed < 3)
		w.End()
	}
}

func TestABarrierCoversEveryRecordSoFar(t *testing.T) {
	for name, c := range map[string]struct {
		committed, want uint64
		step            func(*journal.Writer)
		hurries         int
	}{
		"all is committed":         {1, 1, func(*journal.Writer) {}, 0},
		"a batch is not committed": {0, 1, func(*journal.Writer) {}, 1},
		"the step has a record":    {1, 2, func(w *journal.Writer) { w.Batch.Remove(2) }, 0},
		"the step owes a record":   {1, 2, func(w *journal.Writer) { w.Owe(1) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			log := fakeLog{committed: c.committed}
			w := journal.New(&log, &fakeLog{}, nil)
			w.Batch.Remove(1)
			w.End()
			w.Begin(1)
			c.step(w)
			expect(t, "the barrier", w.Barrier(), c.want)
			w.End()
			w.End()
			expect(t, "the number of batches", uint64(len(log.batches)), c.want)
			expect(t, "the last batch's urgency", log.batches[len(log.batches)-1].urgent, c.want == 2)
			expect(t, "the number of calls to Hurry", log.hurries, c.hurries)
		})
	}
}

func expectAvailable(t *testing.T, w *journal.Writer, f journal.Fund, want int64) {
	t.Helper()
	if err := w.CheckPrice(f, want+1); w.CheckPrice(f, want) != nil || err == nil || err.Code != protocol.StoreFull {
		t.Errorf("fund %d does not have exactly %d bytes; one byte more gives %v", f, want, err)
	}
}

func TestAFundPaysForWhatTheStepHasWrittenAndOwes(t *testing.T) {
	log, scratch := logWithReserves{fakeLog{room: 5000, unsynced: 7}}, fakeLog{room: 900, unsynced: 30}
	w := journal.New(&log, &scratch, nil)
	w.Batch.Set("a", "1")
	w.Spill.Put(1, nil, "pears", []uint32{1})
	w.Owe(100)
	written, spilled := w.Batch.Price(), w.Spill.Price()
	room, scratchRoom := 5000-written-100-30-spilled, 900-7-written-spilled
	expectAvailable(t, w, journal.Room, room)
	expectAvailable(t, w, journal.Headroom, 6000-written-100)
	expectAvailable(t, w, journal.SettlementRoom, 7000-written-100)
	for spills, available := range map[bool]int64{false: room, true: scratchRoom} {
		if w.CheckMessagePrice(available, spills) != nil || w.CheckMessagePrice(available+1, spills) == nil {
			t.Errorf("messages (spills: %v) do not have exactly %d bytes", spills, available)
		}
	}
	w.End()
	expectAvailable(t, w, journal.Headroom, 6000)

	log.room = -1
	expectAvailable(t, w, journal.Room, 0)
	expect(t, "a prepaid record's being affordable on a full disk", w.Affords(journal.Prepaid, 1<<40), true)
}

func TestALogWithoutReservesPaysEveryFundFromItsRoom(t *testing.T) {
	w := journal.New(&fakeLog{room: 500}, &fakeLog{}, nil)
	for _, f := range []journal.Fund{journal.Room, journal.Headroom, journal.SettlementRoom} {
		expectAvailable(t, w, f, 500)
	}
}

func TestALargeDiskStillLimitsOneStep(t *testing.T) {
	w := journal.New(&fakeLog{room: 1 << 40}, &fakeLog{}, nil)
	for _, f := range []journal.Fund{journal.Room, journal.Headroom, journal.SettlementRoom} {
		expectAvailable(t, w, f, 1792<<20)
	}
	if err := w.CheckMessagePrice(1536<<20+1, false); err == nil || err.Code != protocol.TooLarge {
		t.Errorf("got %v", err)
	}
}

func TestProducersWaitForALogThatIsBehind(t *testing.T) {
	const limit = 8 << 20
	for _, c := range []struct {
		log, scratch fakeLog
		want         bool
	}{
		{fakeLog{unsynced: limit}, fakeLog{unsynced: limit, room: 1}, false},
		{fakeLog{unsynced: limit + 1}, fakeLog{}, true},
		{fakeLog{}, fakeLog{unsynced: limit + 1, room: 1}, true},
		{fakeLog{}, fakeLog{unsynced: limit + 1}, false},
	} {
		if got := journal.New(&c.log, &c.scratch, nil).Behind(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

type cluster struct{ refusal error }

func (c *cluster) CheckFormat(store.Format) error { return c.refusal }

func TestTheFormatIsRaisedOnceAndOnlyWhenTheClusterAgrees(t *testing.T) {
	nodes := &cluster{errors.New("node b is older")}
	w := journal.New(&fakeLog{}, &fakeLog{}, nodes)
	expect(t, "the error for the first format", w.RequireFormat(store.FirstFormat, "a feature"), nil)
	err := w.RequireFormat(store.SkippableFieldsFormat, "a feature")
	if err == nil || !strings.Contains(err.Text, "a feature") || !strings.Contains(err.Text, "node b is older") || w.Batch.Len() > 0 {
		t.Errorf("got %v, and a batch of %d bytes", err, w.Batch.Len())
	}

	nodes.refusal = nil
	expect(t, "the error once the cluster agrees", w.RequireFormat(store.SkippableFieldsFormat, "a feature"), nil)
	expect(t, "the batch's format", store.FormatOf(w.Batch.Bytes()), store.SkippableFieldsFormat)
	w.End()

	nodes.refusal = errors.New("node b is unreachable")
	restarted := journal.New(&fakeLog{}, &fakeLog{}, nodes)
	expect(t, "the error of RestoreFormat", restarted.RestoreFormat("2"), nil)
	for _, w := range []*journal.Writer{w, restarted} {
		expect(t, "the error after the raise", w.RequireFormat(store.SkippableFieldsFormat, "a feature"), nil)
		expect(t, "the batch's length after the raise", w.Batch.Len(), 0)
	}
	if restarted.RestoreFormat("999") == nil {
		t.Error("a format from a later version was restored")
	}
}

type laggingLog struct {
	fakeLog
	lagging bool
}

func (l *laggingLog) Lagging() bool { return l.lagging }

func TestProducersWaitWhileEitherLogsCompactionLags(t *testing.T) {
	var log, scratch laggingLog
	w := journal.New(&log, &scratch, nil)
	for _, l := range []*laggingLog{&log, &scratch} {
		l.lagging = true
		expect(t, "Behind during the lag", w.Behind(), true)
		l.lagging = false
		expect(t, "Behind after the lag", w.Behind(), false)
	}
}
