// Package budget bounds the memory of everything that is in transit through a server.
//
// The budget has three equal shares, each a [Pool]: requests, deliveries and rules. Whoever holds
// memory of one share may wait only for a later share or for the same one, so no two shares wait for
// each other. Within a share, one [Reservation] at a time has the overdraft and never waits. So the
// largest request can always finish, and a share exceeds its limit by about one request.
//
// Small requests and deliveries never wait for the budget. An [Account] counts them after the fact, and
// the broker keeps less for each connection once those take half of a share.
//
// While somebody waits for a share, a client that holds part of it and has stalled is disconnected.
package budget

import (
	"sync"
	"time"

	"github.com/wompmq/womp/internal/container"
)

// LargeBytes is the size from which a body is counted once however many hold it, and may have to wait.
const LargeBytes = 64 << 10

// A Budget is safe for concurrent use. It calls nothing while it holds its lock.
type Budget struct {
	// Requests counts requests from their first byte until they have run.
	Requests Pool
	// Deliveries counts bodies from their read until they are written, and replies until they are written.
	Deliveries Pool
	// Rules counts the trees and the values of rules and of XPATH selectors.
	Rules Pool

	mu         sync.Mutex
	peak       int64
	lastSerial uint64
	bodies     map[*byte]*body
	stored     map[any]*body               // the bodies that were read from disk, by their place there
	senders    container.List[Reservation] // that hold part of an unfinished request
	receivers  container.List[Account]     // that hold memory until their client reads
	sweeping   bool
}

// New returns a budget of so many bytes.
func New(bytes int64) *Budget {
	b := &Budget{bodies: map[*byte]*body{}, stored: map[any]*body{}}
	for _, p := range b.pools() {
		p.budget = b
	}
	b.SetLimit(bytes)
	return b
}

func (b *Budget) pools() [3]*Pool { return [...]*Pool{&b.Requests, &b.Deliveries, &b.Rules} }

// SetLimit changes the size of the budget.
func (b *Budget) SetLimit(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	pools := b.pools()
	for _, p := range pools {
		p.limit.Store(bytes / int64(len(pools)))
		p.admitWaiting()
	}
}

func (b *Budget) used() int64 { return b.Requests.Used() + b.Deliveries.Used() + b.Rules.Used() }

// TakePeak returns the most bytes that were in use at once since the last call.
func (b *Budget) TakePeak() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	peak := b.peak
	b.peak = b.used()
	return peak
}

// keepSweeping starts the search for stalled clients, which ends when no client holds memory.
func (b *Budget) keepSweeping() {
	if !b.sweeping {
		b.sweeping = true
		time.AfterFunc(sweepInterval, b.sweep)
	}
}
