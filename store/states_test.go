package store

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestStatesComeAndGoInAnyOrder(t *testing.T) {
	var s states
	random, want := rand.New(rand.NewPCG(1, 1)), map[uint64]string{}
	for range 2000 {
		id := firstID + random.Uint64N(3*statesPerPage)
		if _, present := want[id]; present {
			s.delete(id)
			delete(want, id)
		} else {
			want[id] = strings.Repeat(string(rune('a'+id%26)), 1+random.IntN(1<<random.IntN(9)))
			s.add(id, []byte(want[id]))
		}
		var bytes int64
		for id, state := range want {
			bytes += int64(len(state))
			if got := s.get(id); string(got) != state {
				t.Fatalf("entry %d has the state %q, not %q", id, got, state)
			}
		}
		if s.bytes != bytes {
			t.Fatalf("the states count as %d bytes, not %d", s.bytes, bytes)
		}
	}
	for id := range want {
		s.delete(id)
	}
	if s.pages.count != 0 {
		t.Errorf("%d pages are left", s.pages.count)
	}
}
