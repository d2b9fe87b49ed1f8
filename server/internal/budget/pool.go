package budget

import (
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/internal/container"
)

// A Pool is one share of a budget.
type Pool struct {
	budget *Budget

	// These are written under the budget's lock.
	limit, used atomic.Int64
	queued      atomic.Int64 // the part of used that accounts count, without bodies

	// The budget's lock guards these.
	waiting     container.List[Reservation]
	blocked     int64 // the part of used that must not keep the overdraft from anybody
	overdraft   *Reservation
	newestFirst bool      // the next overdraft goes to the newest of the waiting reservations
	servedAt    time.Time // when a waiting reservation was last granted, or else when the first began to wait
}

// Limit returns the size of the share.
func (p *Pool) Limit() int64 { return p.limit.Load() }

// Used returns the bytes that are counted, the overdraft included.
func (p *Pool) Used() int64 { return p.used.Load() }

// Scarce reports that what connections keep only to go faster has taken half of the share. They must then keep less.
func (p *Pool) Scarce() bool { return p.queued.Load() > p.Limit()/2 }

// Waiting returns how many reservations wait for memory.
func (p *Pool) Waiting() int {
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	return p.waiting.Len()
}

// add counts more bytes, or fewer. A caller that frees bytes then calls admitWaiting.
func (p *Pool) add(bytes int64) {
	p.used.Add(bytes)
	p.budget.peak = max(p.budget.peak, p.budget.used())
}

func (p *Pool) addQueued(bytes int64) {
	p.queued.Add(bytes)
	p.add(bytes)
}

// room returns what is left of the limit. The reservation with the overdraft takes none of it.
func (p *Pool) room() int64 {
	room := p.Limit() - p.Used()
	if p.overdraft != nil {
		room += p.overdraft.bytes
	}
	return room
}

// mayOverdraw is false while the last overdraft's memory is still in use, for example by a delivery that is being
// written. Blocked bytes are no reason to wait: they may be waiting for this very overdraft, or be forced.
func (p *Pool) mayOverdraw() bool { return p.overdraft == nil && p.Used()-p.blocked <= p.Limit() }

// admitWaiting grants the waiting reservations that fit, and then the overdraft. The overdraft goes in turn
// to the oldest and to the newest, so that none starves and none waits behind a whole crowd of stalled clients.
func (p *Pool) admitWaiting() {
	if p.waiting.Len() == 0 || p.room() <= 0 && !p.mayOverdraw() {
		return
	}
	var next *Reservation
	for _, r := range p.waiting.Items() {
		if r.wanted-r.bytes <= p.room() {
			r.grant()
		} else if next == nil || (r.serial > next.serial) == p.newestFirst {
			next = r
		}
	}
	if next != nil && p.mayOverdraw() {
		p.newestFirst = !p.newestFirst
		next.takeOverdraft()
		next.grant()
	}
}
