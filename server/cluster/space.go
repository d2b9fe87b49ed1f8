package cluster

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// The log keeps the newest entries that fill keptSegments, so that a short absence needs
	// no snapshot, and up to maxKeptSegments while a node that answers still needs them.
	keptSegments, maxKeptSegments = 3, 256
	// allowanceSegments is disk space that new messages leave to the log, so that it can still take their removal.
	allowanceSegments = 3
	// catchUpTime is how long a nearly full disk still holds all the entries that another node needs.
	catchUpTime = callTimeout
	// maxSpendingSamples covers the age of a report, and the lag of a follower that keeps up.
	maxSpendingSamples = 32
)

// A capacity is the price of the batches that may still be proposed. Its parts
// mean what store.Journal's Room, Headroom and SettlementRoom mean on a single server.
type capacity struct {
	Room           int64 `json:"room"`
	Headroom       int64 `json:"headroom"`
	SettlementRoom int64 `json:"settlement_room"`
}

var unlimited = capacity{math.MaxInt64 / 2, math.MaxInt64 / 2, math.MaxInt64 / 2}

func (c capacity) less(price int64) capacity {
	return capacity{max(0, c.Room-price), max(0, c.Headroom-price), max(0, c.SettlementRoom-price)}
}

// space works out what the disks of a cluster can take, and how much of the log this node's disk should keep.
type space struct {
	machine *machine
	log     *raftLog

	// followers is the value of machine.spent at which the followers that a majority needs are out of space.
	followers atomic.Pointer[capacity]

	mu              sync.Mutex
	samples         []spendingSample         // oldest first
	nearlyFullSince time.Time                // zero while the disk has room
	snapshotsSent   map[raft.ServerID]uint64 // the last entry of the latest snapshot that each node was sent
}

// A spendingSample is no more than the value that machine.spent had at the entry index.
type spendingSample struct {
	index uint64
	spent int64
}

func newSpace(m *machine, log *raftLog) *space {
	s := &space{machine: m, log: log, snapshotsSent: map[raft.ServerID]uint64{}}
	s.followers.Store(&unlimited)
	return s
}

// local is what this node's disk can take beyond the entries that it has applied. Every batch is
// written twice, to the log and to the journal. The journal may have measured the disk before the
// log had its copy of the batches that are not synced yet.
func (s *space) local() capacity {
	journal := s.machine.journal.Load()
	room := journal.Room() - allowanceSegments*s.log.SegmentBytes()
	free := capacity{room, journal.Headroom(), journal.SettlementRoom()}.less(journal.Unsynced())
	return capacity{free.Room / 2, free.Headroom / 2, free.SettlementRoom / 2}
}

func (s *space) nearlyFull() bool {
	return s.machine.journal.Load().Room() < allowanceSegments*s.log.SegmentBytes()
}

// ofCluster is what the disks of this node and of a majority can take beyond the entries that this node has applied.
func (s *space) ofCluster() capacity {
	followers, local := s.followers.Load().less(s.machine.spent.Load()), s.local()
	return capacity{min(local.Room, followers.Room), min(local.Headroom, followers.Headroom), min(local.SettlementRoom, followers.SettlementRoom)}
}

// observeFollowers takes the reports of the other voters that answer, of which a majority needs so many.
func (s *space) observeFollowers(reports []report, needed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeSample()
	needed = min(needed, len(reports))
	if needed == 0 {
		s.followers.Store(&unlimited)
		return
	}
	var rooms, headrooms, settlementRooms []int64
	for _, r := range reports {
		c, spent := r.capacity(), s.spentAt(r.Applied)
		rooms, headrooms = append(rooms, spent+c.Room), append(headrooms, spent+c.Headroom)
		settlementRooms = append(settlementRooms, spent+c.SettlementRoom)
	}
	slices.Sort(rooms)
	slices.Sort(headrooms)
	slices.Sort(settlementRooms)
	tightest := len(reports) - needed
	s.followers.Store(&capacity{rooms[tightest], headrooms[tightest], settlementRooms[tightest]})
}

// capacity stands in for the figures that an older version does not report.
func (r report) capacity() capacity {
	switch {
	case r.Capacity != nil:
		return *r.Capacity
	case r.Full:
		return capacity{Headroom: unlimited.Headroom, SettlementRoom: unlimited.SettlementRoom}
	}
	return unlimited
}

func (s *space) takeSample() {
	spent := s.machine.spent.Load()
	sample := spendingSample{s.machine.index(), spent}
	if n := len(s.samples); n > 0 && s.samples[n-1].index == sample.index {
		s.samples = s.samples[:n-1]
	}
	s.samples = append(s.samples[max(0, len(s.samples)+1-maxSpendingSamples):], sample)
}

// spentAt estimates the value that machine.spent had at an entry. Before the oldest sample, it goes by the size of the log.
func (s *space) spentAt(index uint64) int64 {
	for _, sample := range slices.Backward(s.samples) {
		if sample.index <= index {
			return sample.spent
		}
	}
	oldest := s.samples[0]
	return oldest.spent - s.log.BytesAfter(index) + s.log.BytesAfter(oldest.index)
}

// oldestWanted returns the first entry that the log should keep for other nodes, given the reports
// of those that answer. A node that lacks the entry is sent the whole journal, which may not fit on its disk.
func (s *space) oldestWanted(reports []report, allAnswer bool, now time.Time) uint64 {
	segmentBytes := s.log.SegmentBytes()
	least, most := keptSegments*segmentBytes, maxKeptSegments*segmentBytes
	overdue := s.nearlyFullFor(now) > catchUpTime
	if overdue {
		most = least
	}
	full := s.machine.journal.Load().Room() == 0
	if full && (allAnswer || overdue) {
		least = 0
	}
	s.log.SaveSpace(full)

	wanted := s.log.StartOfNewest(least)
	for _, r := range reports {
		if index, found := s.resumePoint(r); found {
			wanted = min(wanted, index)
		}
	}
	return max(wanted, s.log.StartOfNewest(most))
}

// resumePoint returns the entry after which a node will go on from this log. There is none for a node that
// needs a new snapshot first. Keeping entries for such a node would fill this disk and help nobody.
func (s *space) resumePoint(r report) (index uint64, found bool) {
	first, _ := s.log.Bounds()
	if r.Applied+1 >= first {
		return r.Applied, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	index = s.snapshotsSent[r.ID]
	return index, index+1 >= first
}

// noteSnapshot records that a node is being sent the journal up to the entry index.
func (s *space) noteSnapshot(id raft.ServerID, index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshotsSent[id] = index
}

func (s *space) nearlyFullFor(now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.nearlyFull() {
		s.nearlyFullSince = time.Time{}
		return 0
	}
	if s.nearlyFullSince.IsZero() {
		s.nearlyFullSince = now
	}
	return now.Sub(s.nearlyFullSince)
}
