package cluster

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestALeaseCountsFromTheOldestCallThatAMajorityNeeds(t *testing.T) {
	five := []raft.Server{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}, {ID: "e"}}
	var now time.Duration
	l := newLease("a", 10*time.Second)
	l.now = func() time.Duration { return now }
	want := func(voters []raft.Server, at time.Duration, holds bool) {
		t.Helper()
		now = at
		l.renew(voters)
		if l.holds() != holds {
			t.Errorf("with %d voters at %s, holds is %t", len(voters), at, !holds)
		}
	}
	want(five[:1], time.Hour, true)
	l.accepted("b", 1, 5*time.Second)
	l.accepted("no voter", 1, 5*time.Second)
	want(five, 6*time.Second, false)
	l.accepted("c", 1, time.Second)
	want(five, 9*time.Second, true)
	want(five, 10*time.Second, false)
	want(five[:3], 13*time.Second, true)

	l.accepted("d", 2, 6*time.Second)
	l.accepted("e", 1, 6*time.Second)
	want(five, 7*time.Second, false)
}
