package backlog_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

func TestAnEntryIs56BytesWithoutPointers(t *testing.T) {
	entry := reflect.TypeFor[backlog.Entry]()
	if entry.Size() != 56 {
		t.Errorf("an entry takes %d bytes", entry.Size())
	}
	for field := range entry.Fields() {
		if field.Type.Kind() > reflect.Uint64 {
			t.Errorf("the field %s is a %s, and not an integer or a flag", field.Name, field.Type.Kind())
		}
	}
}

func TestTheZeroBacklogIsEmpty(t *testing.T) {
	var b backlog.Backlog
	ready, _ := b.NextReady()
	first, _ := b.FindAfter(&backlog.Search{}, backlog.Start, math.MaxUint64)
	named, _ := b.FindArrivedAfter(&backlog.Search{Filter: backlog.Filter{Key: "k", Message: 1}}, 0)
	if b.Len() != 0 || ready != nil || b.Find(backlog.Ref{ID: 1}) != nil || first != nil || b.OldestTimestamp() != 0 || named != nil {
		t.Error("the zero backlog has an entry")
	}
}

// expectCachedBytes finds how much a cache holds from the smallest limit at which it admits an empty content.
func expectCachedBytes(t *testing.T, c *backlog.Cache, want int64) {
	t.Helper()
	if limit := want + backlog.BodyOverheadBytes; !c.Admits(0, limit, true) || c.Admits(0, limit-1, true) {
		t.Fatalf("the cache does not hold %d bytes", want)
	}
}

func TestASharedContentIsCountedOnceAndLeavesWithItsLastEntry(t *testing.T) {
	pool := backlog.NewPool(&container.Timers{})
	template := backlog.Entry{ID: 1, Size: 5, Body: pool.Cache.Add("pears", 2)}
	pool.Cache.Share(template.Body)
	pool.Cache.Share(0)
	var backlogs [3]backlog.Backlog
	for i := range backlogs {
		backlogs[i].Init(pool, nil, i > 0)
		backlogs[i].Add(&template, "", nil)
	}
	if got := pool.CountedBytes(); got != 10 {
		t.Errorf("two counted backlogs of 5 bytes make %d bytes", got)
	}
	for i := range backlogs {
		expectCachedBytes(t, &pool.Cache, 5+backlog.BodyOverheadBytes)
		e := backlogs[i].Find(template.Ref())
		if got := pool.Cache.Content(e); got != "pears" {
			t.Errorf("backlog %d has the content %q", i, got)
		}
		backlogs[i].Remove(e)
	}
	expectCachedBytes(t, &pool.Cache, 0)
}

func TestHalfOfTheCacheIsKeptForContentsThatAreWantedSoon(t *testing.T) {
	var c backlog.Cache
	const half = 500 - backlog.BodyOverheadBytes
	if !c.Admits(half, 1000, false) || c.Admits(half+1, 1000, false) || !c.Admits(half+500, 1000, true) || c.Admits(half+501, 1000, true) {
		t.Error("a cache of 1000 bytes must admit 500 bytes of backlog, and 1000 that are wanted soon")
	}
}

func TestOffersStayBoundedAndComeInDeliveryOrder(t *testing.T) {
	var b backlog.Backlog
	b.Init(backlog.NewPool(&container.Timers{}), nil, false)
	ref := func(id uint64) backlog.Ref { return backlog.Ref{ID: id, Priority: uint8(id % 2)} }
	for id := uint64(1); id <= 6; id++ {
		b.MakeReady(b.Add(&backlog.Entry{ID: id, Priority: ref(id).Priority}, "", nil))
	}
	b.SetState(b.Find(ref(2)), backlog.Assigned)
	b.SetState(b.Find(ref(3)), backlog.InFlight)
	var offers backlog.Offers
	for id := uint64(6); id > 0; id-- {
		offers.Add(&b, backlog.Offer{Ref: ref(id)})
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		offers.Add(&b, backlog.Offer{Ref: ref(5 + random.Uint64N(1000))}) // nearly all are stale
	}
	if len(offers) > 300 {
		t.Errorf("6 entries have %d offers", len(offers))
	}
	mayTake := func(e *backlog.Entry) bool { return e.State() != backlog.InFlight }
	for _, want := range []uint64{1, 5, 2, 4, 6} {
		e, _ := offers.FirstWith(&b, nil, mayTake)
		if e == nil || e.ID != want {
			t.Fatalf("got %+v, want the id %d", e, want)
		}
		b.SetState(e, backlog.InFlight)
	}
	if e, _ := offers.FirstWith(&b, nil, mayTake); e != nil || len(offers) > 0 {
		t.Errorf("got %+v, and %d offers are left", e, len(offers))
	}
}

func TestACountStopsAtItsHighestValue(t *testing.T) {
	if low, high := backlog.Increment(0), backlog.Increment(math.MaxUint16); low != 1 || high != math.MaxUint16 {
		t.Errorf("got %d and %d", low, high)
	}
}

func TestALongReasonIsCutBetweenCharacters(t *testing.T) {
	if got := backlog.ShortenReason("rejected"); got != "rejected" {
		t.Errorf("got %q", got)
	}
	for _, start := range []string{"", "x", "xx"} {
		got := backlog.ShortenReason(start + strings.Repeat("€", 1000))
		if !utf8.ValidString(got) || !strings.HasSuffix(got, "€…") || len(got) < 2048 || len(got) > 2060 {
			t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-8:])
		}
	}
}
