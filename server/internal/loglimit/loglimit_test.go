package loglimit

import (
	"strconv"
	"testing"
	"time"
)

func TestEachSubjectHasItsOwnInterval(t *testing.T) {
	l := New(time.Second)
	for _, c := range []struct {
		now     int64
		subject string
		want    bool
	}{
		{0, "a", true}, {999, "a", false}, {999, "b", true}, {1000, "a", true}, {1000, "b", false}, {1998, "b", false}, {1999, "b", true},
	} {
		if got := l.Take(c.now, c.subject); got != c.want {
			t.Errorf("at %d ms, %s: got %v", c.now, c.subject, got)
		}
	}
}

func TestOldSubjectsMakeRoomForNewOnes(t *testing.T) {
	l := New(time.Second)
	for _, now := range []int64{0, 1000} {
		allowed := 0
		for i := range 2 * MaxSubjects {
			if l.Take(now, strconv.Itoa(int(now)+i)) {
				allowed++
			}
		}
		if allowed != MaxSubjects {
			t.Errorf("at %d ms, %d subjects were allowed", now, allowed)
		}
	}
}
