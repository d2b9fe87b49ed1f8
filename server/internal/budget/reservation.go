package budget

import (
	"time"

	"github.com/wompmq/womp/internal/container"
)

// A Reservation is memory that is asked for before it is used. One goroutine at a time uses it.
type Reservation struct {
	pool    *Pool
	onStall func()

	// The budget's lock guards these.
	bytes, wanted int64
	bodies        []*body // that Read has returned
	bodyBytes     int64
	forced        bool
	serial        uint64 // orders reservations by when they last were empty; 0 while it is empty
	granted       chan struct{}
	activeAt      time.Time
	overdrawnAt   time.Time

	inWaiting, inSenders container.Node[Reservation]
}

// NewReservation returns an empty reservation. If it is for a request that a client is still sending,
// onStall must end that client's connection. Otherwise onStall is nil.
func (p *Pool) NewReservation(onStall func()) *Reservation {
	return &Reservation{pool: p, onStall: onStall}
}

var grantedAtOnce = func() chan struct{} {
	granted := make(chan struct{})
	close(granted)
	return granted
}()

// Resize asks for a new size, and returns a channel that is closed once the reservation has that size.
// A caller that gives up the wait may call only Resize, Release, or Read with a context that has ended.
func (r *Reservation) Resize(bytes int64) (granted <-chan struct{}) {
	p := r.pool
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	r.stopWaiting()
	r.begin()
	if bytes <= r.bytes || bytes-r.bytes <= p.room() || p.overdraft == r {
		r.set(bytes)
		return grantedAtOnce
	}
	r.wanted, r.granted = bytes, make(chan struct{})
	r.inSenders.Remove()
	if p.waiting.Len() == 0 {
		p.servedAt = time.Now()
	}
	p.waiting.PushBack(&r.inWaiting, r)
	p.blocked += r.bytes + r.bodyBytes
	p.admitWaiting()
	return r.granted
}

// Granted reports whether a channel that Resize returned is closed.
func Granted(granted <-chan struct{}) bool {
	select {
	case <-granted:
		return true
	default:
		return false
	}
}

// ResizeWithinHalf is Resize for a request that may not run for a long time. It never waits, takes no overdraft,
// and leaves half of the share to the other requests.
func (r *Reservation) ResizeWithinHalf(bytes int64) (granted bool) {
	p := r.pool
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	if bytes > r.bytes && p.overdraft != r && p.Used()+bytes-r.bytes > p.Limit()/2 {
		r.inSenders.Remove()
		return false
	}
	r.begin()
	r.set(bytes)
	return true
}

// Force sets the size without waiting, for memory that something other than the budget bounds.
// A reservation that is forced is never resized in another way.
func (r *Reservation) Force(bytes int64) {
	r.pool.budget.mu.Lock()
	defer r.pool.budget.mu.Unlock()
	r.forced = true
	r.pool.blocked += bytes - r.bytes
	r.set(bytes)
}

// Received notes that the server has the client's bytes, so the time until the next Resize is no stall.
func (r *Reservation) Received() {
	r.pool.budget.mu.Lock()
	defer r.pool.budget.mu.Unlock()
	r.inSenders.Remove()
}

// Release empties the reservation, ends its wait, and gives up its bodies and the overdraft.
func (r *Reservation) Release() {
	p := r.pool
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	r.stopWaiting()
	r.inSenders.Remove()
	for _, held := range r.bodies {
		p.budget.release(held)
	}
	p.add(-r.bytes)
	if r.forced {
		p.blocked -= r.bytes
	}
	r.bytes, r.bodies, r.bodyBytes, r.serial = 0, nil, 0, 0
	if p.overdraft == r {
		p.overdraft = nil
	}
	p.admitWaiting()
}

func (r *Reservation) begin() {
	if b := r.pool.budget; r.serial == 0 {
		b.lastSerial++
		r.serial = b.lastSerial
	}
}

func (r *Reservation) set(bytes int64) {
	b, growth := r.pool.budget, bytes-r.bytes
	r.bytes = bytes
	r.pool.add(growth)
	if r.onStall != nil {
		r.activeAt = time.Now()
		b.senders.PushBack(&r.inSenders, r)
		b.keepSweeping()
	}
	if growth < 0 {
		r.pool.admitWaiting()
	}
}

func (r *Reservation) stopWaiting() {
	if r.inWaiting.List() != nil {
		r.inWaiting.Remove()
		r.pool.blocked -= r.bytes + r.bodyBytes
	}
}

func (r *Reservation) takeOverdraft() { r.pool.overdraft, r.overdrawnAt = r, time.Now() }

func (r *Reservation) grant() {
	r.stopWaiting()
	r.set(r.wanted)
	r.pool.servedAt = time.Now()
	close(r.granted)
}
