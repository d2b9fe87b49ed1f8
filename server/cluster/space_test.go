package cluster

import (
	"testing"
	"time"

	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/store/vfs"
)

func TestTheLogKeepsEntriesOnlyForNodesThatCanUseThem(t *testing.T) {
	disk := vfs.NewMemory()
	disk.SetCapacity(16 << 20)
	b := newTestNodeOn(t, disk)
	for range 12 { // one entry fills a segment
		b.commit(1, setting(1, "key", int(b.log.SegmentBytes()))...)
		must(t, b.machine.journal.Load().Sync())
	}
	first := b.last - 8
	b.log.compact(first)
	oldestWanted := func(applied uint64) uint64 {
		return b.space.oldestWanted([]report{{ID: "b", Applied: applied}}, true, time.Time{})
	}

	if got := oldestWanted(first + 1); got != first+1 {
		t.Errorf("for a node that lags, the log keeps the entries from %d, not from %d", got, first+1)
	}
	if got, want := oldestWanted(first-2), b.last+1-keptSegments; got != want {
		t.Errorf("for a node that needs a snapshot, the log keeps the entries from %d, not from %d", got, want)
	}
	b.space.noteSnapshot("b", first+2)
	if got := oldestWanted(first - 2); got != first+2 {
		t.Errorf("for a node that is receiving a snapshot, the log keeps the entries from %d, not from %d", got, first+2)
	}
}

// A link can drain a full cluster only if the settlement room outlasts the headroom.
func TestATermHasTheSettlementRoomOfAMajority(t *testing.T) {
	disk := vfs.NewMemory()
	disk.SetCapacity(16 << 20)
	b := newTestNodeOn(t, disk)
	if local := b.space.local(); local.SettlementRoom <= local.Headroom {
		t.Errorf("this node's capacity is %+v", local)
	}

	leader := &term{node: b.Node}
	leader.unpaid.Store(100)
	var log broker.SettlementLog = leader
	follower := func(settlementRoom int64) report {
		return report{Applied: b.last, Capacity: &capacity{SettlementRoom: settlementRoom}}
	}
	followers := []report{follower(500), follower(1000)}
	for needed, want := range map[int]int64{1: 900, 2: 400} {
		b.space.observeFollowers(followers, needed)
		if got := log.SettlementRoom(); got != want || leader.Headroom() != 0 {
			t.Errorf("with %d followers needed, the settlement room is %d, not %d, and the headroom is %d", needed, got, want, leader.Headroom())
		}
	}

	b.space.observeFollowers([]report{{Applied: b.last, Full: true}}, 1)
	if log.SettlementRoom() == 0 {
		t.Error("a full follower of an older version leaves no settlement room")
	}
}
