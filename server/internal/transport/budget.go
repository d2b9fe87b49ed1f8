package transport

import (
	"sync"
	"time"
)

// SmallFrameBytes is what any connection may hold of an unfinished frame outside the
// budget, so large frames never crowd out ordinary ones. A larger frame needs a login.
const SmallFrameBytes = 16 << 10

const (
	// While others wait, the frame with the overdraft may make no progress for
	// overdraftSilence, and may take overdraftTimeout in all.
	overdraftSilence = 5 * time.Second
	overdraftTimeout = time.Minute

	// pollInterval is no longer than the shortest heartbeat interval that a client can agree.
	pollInterval = 100 * time.Millisecond
)

// A Budget bounds the bytes of the large unfinished frames of many connections.
//
// Once the budget is used up, one frame gets the overdraft and only its connection is read.
// So a frame can always finish, and memory stays within the limit and one frame.
// HTTP cannot pause a request, so it uses [Reservation.Grow] and refuses the request instead.
type Budget struct {
	limit func() int
	freed chan struct{} // wakes one waiting connection, which then wakes the next

	mu                  sync.Mutex
	used                int
	overdraft           *Reservation
	grantedAt, activeAt time.Time // of the overdraft
}

// NewBudget returns a budget of as many bytes as limit returns at the time.
func NewBudget(limit func() int) *Budget {
	return &Budget{limit: limit, freed: make(chan struct{}, 1)}
}

// Used returns the bytes that are reserved.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

func (b *Budget) wakeOne() {
	select {
	case b.freed <- struct{}{}:
	default:
	}
}

// A Reservation is the part of a Budget that one connection's unfinished frame takes.
type Reservation struct {
	budget  *Budget
	onStall func()

	// The budget's lock guards these.
	received int // the sum of the calls to Grow
	bytes    int // what counts against the budget
}

// NewReservation returns an empty reservation. onStall must end its connection, and is called
// if the reservation keeps the overdraft too long. It may be nil if only Grow is used.
func (b *Budget) NewReservation(onStall func()) *Reservation {
	return &Reservation{budget: b, onStall: onStall}
}

// Grow counts n more bytes, of which the first SmallFrameBytes are free, and reports whether they fit.
func (r *Reservation) Grow(n int) (fits bool) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	r.received += n
	r.set(max(0, r.received-SmallFrameBytes))
	return r.bytes == 0 || b.used <= b.limit()
}

// Release empties the reservation, and gives up the overdraft.
func (r *Reservation) Release() {
	b := r.budget
	b.mu.Lock()
	r.received = 0
	r.set(0)
	if b.overdraft == r {
		b.overdraft = nil
	}
	b.mu.Unlock()
	b.wakeOne()
}

func (r *Reservation) set(bytes int) {
	r.budget.used += bytes - r.bytes
	r.bytes = bytes
}

// resize counts a frame that has reached a size, and reports whether more of it may be read.
func (r *Reservation) resize(bytes int) (admitted bool) {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.set(bytes)
	return r.admit(time.Now())
}

// admit grants the overdraft if that is needed and free. The caller holds the budget's lock.
func (r *Reservation) admit(now time.Time) (admitted bool) {
	b := r.budget
	exhausted := b.used > b.limit()
	if exhausted && b.overdraft == nil {
		b.overdraft, b.grantedAt = r, now
	}
	if b.overdraft == r {
		b.activeAt = now
		return true
	}
	return !exhausted
}

// wait blocks until more of the frame may be read, or cancel is closed. It calls onTick now and then.
func (r *Reservation) wait(cancel <-chan struct{}, onTick func()) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		admitted, stalled := r.poll(time.Now())
		if admitted {
			r.budget.wakeOne()
			return
		}
		if stalled != nil {
			stalled.onStall()
		}
		select {
		case <-r.budget.freed:
		case <-ticker.C:
			onTick()
		case <-cancel:
			return
		}
	}
}

// poll is admit for a waiting connection. It also returns a reservation that has kept the overdraft too long.
func (r *Reservation) poll(now time.Time) (admitted bool, stalled *Reservation) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	admitted = r.admit(now)
	if !admitted && (now.Sub(b.activeAt) > overdraftSilence || now.Sub(b.grantedAt) > overdraftTimeout) {
		b.grantedAt, b.activeAt = now, now // so that only one of the waiting connections reports it
		stalled = b.overdraft
	}
	return admitted, stalled
}
