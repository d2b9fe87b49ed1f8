package store

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wompmq/womp/store/vfs"
)

func TestAWalkOverALargeIndexTakesBoundedSteps(t *testing.T) {
	const slots = 10 * walkSlots
	var x index
	for id := range uint64(slots) {
		x.put(id, slot{place: 1, bits: 1})
		x.put(id, slot{place: 2, bits: 1}) // so that no chunk's bounds rule out place 1
	}
	var collected, searches int
	for cursor, more := uint64(0), true; more; {
		var refs []ref
		refs, cursor, more = x.collect(nil, 0, 3, cursor)
		collected += len(refs)
		if len(refs) > walkSlots+chunkSlots {
			t.Fatalf("one step collected %d slots", len(refs))
		}
	}
	for cursor, more := uint64(0), true; more; searches++ {
		var found bool
		found, cursor, more = x.anyBefore(2, cursor)
		if found {
			t.Fatal("found a slot that has moved")
		}
	}
	if collected != slots || searches < 9 {
		t.Errorf("collected %d of %d slots, and searched them in %d steps", collected, slots, searches)
	}
}

func TestASearchForLiveEntriesFindsOneThatMovesBehindIt(t *testing.T) {
	const low, high = 0, 1 << 20
	j := openStepped(t, vfs.NewMemory())
	defer j.Close()
	j.Append(put(high, "old"), true)
	place := j.end
	var others Batch
	others.Put(low+1, nil, "", make([]uint32, 3*walkSlots))
	j.Append(&others, true)

	var stop atomic.Bool
	var mover sync.WaitGroup
	mover.Go(func() {
		for from, to := uint64(high), uint64(low); !stop.Load(); from, to = to, from {
			var b Batch
			b.Link(to, from, 1, nil)
			b.Remove(from)
			j.Append(&b, true)
		}
	})
	for range 300 {
		j.mu.Lock()
		for _, c := range j.catalog.entries.chunks {
			c.oldest = 0 // so that every search is long
		}
		found := j.anyLiveBefore(place)
		j.mu.Unlock()
		if !found {
			t.Error("the search missed the entry")
			break
		}
	}
	stop.Store(true)
	mover.Wait()
}

func TestAMapShrinksALittleAtATime(t *testing.T) {
	const keys = 100_000
	var m shrinkingMap[int, int]
	for key := range keys {
		m.set(key, -key)
	}
	capacity := func() (sum int) {
		for i := range m.shards {
			sum += m.shards[i].peak
		}
		return sum
	}
	for key := range keys - 100 {
		before := capacity()
		m.delete(key)
		if rebuilt := before - capacity(); rebuilt > keys/32 {
			t.Fatalf("one deletion rebuilt a map of %d keys", rebuilt)
		}
	}
	if value, _ := m.get(keys - 1); value != 1-keys || m.count != 100 || capacity() > keys/16 {
		t.Errorf("the map has %d keys and memory for %d, and its last value is %d", m.count, capacity(), value)
	}
}
