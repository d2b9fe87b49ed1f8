package dedup_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/quantum"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

const window = time.Minute

// A harness is both tables, on a real log.
type harness struct {
	t          *testing.T
	limit      int
	log        *store.Journal
	writer     *journal.Writer
	wall       container.Timers
	meter      quantum.Meter
	warnings   strings.Builder
	duplicates *dedup.Duplicates
	producers  *dedup.Producers
}

func newHarness(t *testing.T, limit int) *harness {
	log, err := store.Open("data", store.Options{FS: vfs.NewMemory(), SegmentBytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	h := &harness{t: t, limit: limit, log: log, writer: journal.New(log, log, nil)}
	h.wall.SetNow(1e12)
	h.restart()
	return h
}

// stored ends the step, and returns the values in the log.
func (h *harness) stored() map[string]string {
	h.producers.Save()
	h.writer.End()
	values := map[string]string{}
	h.check(h.log.Sync())
	h.check(h.log.Values(func(key, value string) error {
		values[key] = value
		return nil
	}))
	return values
}

func (h *harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// restart makes new tables from the log. It restores the values in reverse order of their keys.
func (h *harness) restart() {
	var values map[string]string
	if h.producers != nil {
		values = h.stored()
	}
	now := h.wall.Now()
	h.wall = container.Timers{}
	h.wall.SetNow(now)
	h.duplicates = dedup.NewDuplicates(h.writer, &h.wall, &h.meter, slog.New(slog.NewTextHandler(&h.warnings, nil)))
	h.duplicates.SetLimits(window, h.limit)
	h.producers = dedup.NewProducers(h.writer, &h.wall)
	h.producers.SetLimit(h.limit)
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		if id, ok := strings.CutPrefix(key, record.KeyProducer); ok {
			h.check(h.producers.Restore(id, values[key]))
		} else {
			h.check(h.duplicates.Restore(strings.TrimPrefix(key, record.KeyDuplicateID), values[key]))
		}
	}
	h.duplicates.FinishRestore()
	h.producers.FinishRestore()
}

// advance moves the clock without firing any timer.
func (h *harness) advance(d time.Duration) { h.wall.SetNow(h.wall.Now() + d.Milliseconds()) }

func (h *harness) add(key string, message uint64, persistent bool) {
	h.duplicates.Add(key, record.Original{Message: message, Timestamp: h.wall.Now()}, persistent)
}

// expectOriginals takes 0 for a key that must not be found.
func (h *harness) expectOriginals(want map[string]uint64) {
	h.t.Helper()
	for key, message := range want {
		if got, found := h.duplicates.Find(key); got.Message != message || found != (message != 0) {
			h.t.Errorf("Find(%q) is %+v, %v; want the message %d", key, got, found, message)
		}
	}
}

func (h *harness) expectStored(keys ...string) {
	h.t.Helper()
	if got := slices.Sorted(maps.Keys(h.stored())); !slices.Equal(got, keys) {
		h.t.Errorf("the log has %q, want %q", got, keys)
	}
}

func TestAKeyDependsOnTheDestinationsButNotOnTheirOrder(t *testing.T) {
	a, b := protocol.Destination{Kind: protocol.Queue, Name: "a"}, protocol.Destination{Kind: protocol.Topic, Name: "a"}
	for _, to := range [][]protocol.Destination{{a, b}, {b, a}} {
		if got := dedup.Key(to, "id"); got != "queue://a,topic://a\x00id" {
			t.Errorf("%v: got %q", to, got)
		}
	}
}

func TestADuplicateIDCountsForExactlyItsWindow(t *testing.T) {
	h := newHarness(t, 10)
	h.add("a", 1, true)
	h.advance(window - time.Millisecond)
	h.add("b", 2, true)
	h.wall.RunDue(math.MaxInt)
	h.expectOriginals(map[string]uint64{"a": 1, "b": 2, "c": 0, "": 0})
	h.advance(time.Millisecond)
	h.expectOriginals(map[string]uint64{"a": 0, "b": 2})
	h.wall.RunDue(math.MaxInt)
	h.expectStored("mark/b")
	h.restart()
	h.advance(window)
	h.wall.RunDue(math.MaxInt)
	h.expectStored()
}

func TestOnlyAPersistentMessagesDuplicateIDOutlivesARestart(t *testing.T) {
	h := newHarness(t, 10)
	h.add("persistent", 1, true)
	if spent, price := h.writer.Batch.Price(), dedup.Price("persistent", true); spent == 0 || spent > price {
		t.Errorf("Add spent %d, and its price is %d", spent, price)
	}
	if price := dedup.Price("other", false) + dedup.Price("", true); price != 0 {
		t.Errorf("storing nothing has the price %d", price)
	}
	h.add("other", 2, false)
	h.expectOriginals(map[string]uint64{"persistent": 1, "other": 2})
	h.restart()
	h.expectOriginals(map[string]uint64{"persistent": 1, "other": 0})
}

func TestALaterMessageTakesOverAnExpiredKey(t *testing.T) {
	h := newHarness(t, 10)
	h.add("a", 1, true)
	h.add("b", 2, true)
	h.advance(window)
	h.add("a", 3, true)
	h.add("b", 4, false)
	h.wall.RunDue(math.MaxInt)
	h.expectOriginals(map[string]uint64{"a": 3, "b": 4})
	h.expectStored("mark/a")
}

func TestAFullTableForgetsItsOldestDuplicateIDAndWarnsOnce(t *testing.T) {
	h := newHarness(t, 3)
	for i, key := range []string{"a", "b", "c", "d", "e"} {
		if key == "d" {
			h.restart()
		}
		h.add(key, uint64(i+1), true)
		h.advance(time.Millisecond)
	}
	h.expectOriginals(map[string]uint64{"a": 0, "b": 0, "c": 3, "d": 4, "e": 5})
	h.expectStored("mark/c", "mark/d", "mark/e")
	if got := h.warnings.String(); strings.Count(got, "max-duplicate-ids=3") != 1 {
		t.Errorf("the warnings are %q", got)
	}
}

func TestManyExpiredDuplicateIDsAreForgottenInSeveralSteps(t *testing.T) {
	const count = quantum.Size / 8
	h := newHarness(t, count)
	for i := range count {
		h.add(fmt.Sprint(i), 1, true)
	}
	h.advance(window)
	h.meter.Start()
	h.wall.RunDue(1)
	if left := len(h.stored()); left == 0 || left == count {
		t.Errorf("one step left %d of %d", left, count)
	}
	h.meter.Start()
	h.wall.RunDue(1)
	h.expectStored()
}

func TestATableWhoseLimitIsLoweredShrinksALittleAtEachAddition(t *testing.T) {
	const count = 100
	h := newHarness(t, count)
	add := func(i int) {
		h.add(fmt.Sprint(i), 1, true)
		h.record(fmt.Sprint(i), 1)
	}
	for i := range count {
		add(i)
	}
	h.duplicates.SetLimits(window, 1)
	h.producers.SetLimit(1)
	add(count)
	if left := len(h.stored()); left >= 2*count || left < 2*count-10 {
		t.Errorf("one addition to each table left %d of %d", left, 2*count)
	}
	for i := range count {
		add(count + 1 + i)
	}
	if left := len(h.stored()); left != 2 {
		t.Errorf("%d are left, want one in each table", left)
	}
}

func (h *harness) record(producer string, number uint64) {
	h.producers.Record(dedup.Sequence{Producer: producer, Number: number}, "ann")
	h.advance(time.Millisecond)
}

func TestAProducersNumbersHaveNoGaps(t *testing.T) {
	h := newHarness(t, 10)
	h.record("p", 1)
	h.record("p", 2)
	for range 2 {
		for _, c := range []struct {
			producer       string
			number         uint64
			duplicate, gap bool
		}{{"p", 1, true, false}, {"p", 2, true, false}, {"p", 3, false, false}, {"p", 4, false, true}, {"new", 1, false, false}, {"new", 2, false, true}} {
			duplicate, err := h.producers.Check(dedup.Sequence{Producer: c.producer, Number: c.number})
			if duplicate != c.duplicate || (err != nil) != c.gap || c.gap && err.Code != protocol.OutOfSequence {
				t.Errorf("%+v: got %v, %v", c, duplicate, err)
			}
		}
		if known, unknown := h.producers.Owner("p"), h.producers.Owner("new"); known != "ann" || unknown != "" {
			t.Errorf("the owners are %q and %q", known, unknown)
		}
		h.restart()
	}
}

func TestAStepOwesAndWritesOneRecordForEachProducer(t *testing.T) {
	h := newHarness(t, 10)
	for number := range uint64(100) {
		h.record("p", number+1)
	}
	if h.writer.Barrier() != h.writer.Sequence() {
		t.Error("a barrier does not wait for the record that Save is yet to write")
	}
	h.producers.Save()
	if spent, price := h.writer.Batch.Price(), (dedup.Sequence{Producer: "p"}).Price("ann"); spent == 0 || spent > price {
		t.Errorf("the step spent %d, and the price of one record is %d", spent, price)
	}
}

func TestANewProducerDisplacesTheLongestIdle(t *testing.T) {
	h := newHarness(t, 2)
	h.record("a", 1)
	h.record("b", 1)
	h.record("a", 2)
	h.record("c", 1) // b is forgotten in the step that was to save b
	h.expectStored("producer/a", "producer/c")
	h.restart()
	h.record("d", 1)
	h.expectStored("producer/c", "producer/d")
	if owner := h.producers.Owner("a"); owner != "" {
		t.Errorf("a forgotten producer belongs to %q", owner)
	}
}

func TestShortLivedProducersDisplaceOnlyEachOtherOnceTheyHaveHalfOfTheLimit(t *testing.T) {
	h := newHarness(t, 4)
	for _, id := range []string{"a", "b", "c", "openwire:1", "openwire:2", "openwire:3"} {
		h.record(id, 1)
	}
	h.expectStored("producer/b", "producer/c", "producer/openwire:2", "producer/openwire:3")
	h.restart()
	h.record("openwire:4", 1)
	h.expectStored("producer/b", "producer/c", "producer/openwire:3", "producer/openwire:4")
}

func TestAnIdleProducerIsRememberedForAWeek(t *testing.T) {
	h := newHarness(t, 10)
	h.record("a", 1)
	h.advance(7*24*time.Hour - 2*time.Millisecond)
	h.record("b", 1)
	h.expectStored("producer/a", "producer/b")
	h.record("c", 1)
	h.expectStored("producer/b", "producer/c")
}

func TestADamagedValueIsAnError(t *testing.T) {
	h := newHarness(t, 10)
	if h.duplicates.Restore("a", "\x01") == nil || h.producers.Restore("p", "\x01") == nil {
		t.Error("a value with one of its two numbers was restored")
	}
}
