package cluster

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// A lease is the time until which no other node can be elected, because a follower gives no vote within the
// election timeout of hearing from its leader. Confirmations do not depend on the lease. It keeps a leader that
// was paused or cut off from delivering a message that was acknowledged on its successor, at no cost to each
// delivery.
type lease struct {
	self   raft.ServerID
	length time.Duration
	now    func() time.Duration // a monotonic clock
	until  atomic.Int64

	mu    sync.Mutex
	term  uint64
	heard map[raft.ServerID]time.Duration // for each follower, when the last call that it accepted was sent
	wake  chan struct{}
}

func newLease(self raft.ServerID, electionTimeout time.Duration) *lease {
	began := time.Now()
	// The tenth that is left off allows for clocks that run at different rates.
	return &lease{self: self, length: electionTimeout / 10 * 9, now: func() time.Duration { return time.Since(began) }}
}

func (l *lease) holds() bool { return int64(l.now()) < l.until.Load() }

// accepted notes a call that a follower has accepted, and reports whether it is worth a renewal.
func (l *lease) accepted(id raft.ServerID, term uint64, sent time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if term > l.term {
		l.term, l.heard = term, map[raft.ServerID]time.Duration{}
	}
	if last, known := l.heard[id]; term < l.term || known && sent < last+l.length/20 {
		return false
	}
	l.heard[id] = sent
	return true
}

// renew extends the lease, counting from the oldest accepted call that is needed to make a majority.
func (l *lease) renew(voters []raft.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ends []time.Duration
	for _, v := range voters {
		if v.ID == l.self {
			ends = append(ends, math.MaxInt64)
		} else if sent, known := l.heard[v.ID]; known {
			ends = append(ends, sent+l.length)
		}
	}
	var until time.Duration
	if needed := majority(len(voters)); len(ends) >= needed {
		slices.Sort(ends)
		until = ends[len(ends)-needed]
	}
	l.until.Store(int64(until))
	if l.wake != nil {
		close(l.wake)
		l.wake = nil
	}
}

// renewed is closed at the next renewal.
func (l *lease) renewed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wake == nil {
		l.wake = make(chan struct{})
	}
	return l.wake
}
