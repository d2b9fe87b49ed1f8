package budget

import (
	"time"

	"github.com/wompmq/womp/internal/container"
)

// stepBytes is the unit in which an account counts. Less is free, so a small message takes no lock.
const stepBytes = 16 << 10

// A Client is the other end of an account's connection.
type Client interface {
	// Progress reports whether a write waits for the client, and a number that changes whenever the client reads.
	Progress() (position int64, writing bool)
	// Disconnect ends the connection of a client that has stopped reading.
	Disconnect()
}

// An Account counts the memory that a connection already holds, so none of its methods waits. One goroutine at a
// time calls them, but any may call Close. A nil account counts nothing.
type Account struct {
	budget *Budget
	client Client

	// These are written under the budget's lock.
	requests, outputs int64
	requestsBlocked   bool
	unfinished        int64 // see SetUnfinishedOutputs

	// The budget's lock guards these.
	bodies      map[*body]int
	closed      bool
	position    int64
	activeAt    time.Time
	inReceivers container.Node[Account]
}

// NewAccount returns an empty account. With a nil client, something other than the budget must end a stall.
func (b *Budget) NewAccount(client Client) *Account { return &Account{budget: b, client: client} }

// RequestsScarce is Scarce of the budget's Requests.
func (a *Account) RequestsScarce() bool { return a != nil && a.budget.Requests.Scarce() }

// DeliveriesScarce is Scarce of the budget's Deliveries.
func (a *Account) DeliveriesScarce() bool { return a != nil && a.budget.Deliveries.Scarce() }

// DeliveriesHalfUsed reports that half of the budget's Deliveries is in use, large bodies included.
func (a *Account) DeliveriesHalfUsed() bool {
	return a != nil && a.budget.Deliveries.Used() > a.budget.Deliveries.Limit()/2
}

// SetRequests counts the requests that wait to run. They are blocked if they wait for a message to arrive.
func (a *Account) SetRequests(bytes int, blocked bool) {
	counted := int64(bytes) / stepBytes * stepBytes
	blocked = blocked && counted > 0
	if a == nil || counted == a.requests && blocked == a.requestsBlocked {
		return
	}
	a.change(func() {
		a.countRequests(-1)
		a.requests, a.requestsBlocked = counted, blocked
		a.countRequests(+1)
	})
}

func (a *Account) countRequests(sign int64) {
	p := &a.budget.Requests
	p.addQueued(sign * a.requests)
	if a.requestsBlocked {
		p.blocked += sign * a.requests
	}
}

// SetOutputs counts the replies and deliveries that are not yet written, without the bodies that Hold counts.
func (a *Account) SetOutputs(bytes int) {
	counted := int64(bytes) / stepBytes * stepBytes
	if a == nil || counted == a.outputs {
		return
	}
	a.change(func() {
		a.budget.Deliveries.addQueued(counted - a.outputs)
		a.outputs = counted
	})
}

// SetUnfinishedOutputs counts the replies and deliveries that jobs are still making. Those jobs may wait for the
// budget, so these bytes are blocked.
func (a *Account) SetUnfinishedOutputs(bytes int) {
	counted := int64(bytes) / stepBytes * stepBytes
	if a == nil || counted == a.unfinished {
		return
	}
	a.change(func() {
		a.countUnfinished(-1)
		a.unfinished = counted
		a.countUnfinished(+1)
	})
}

func (a *Account) countUnfinished(sign int64) {
	p := &a.budget.Deliveries
	p.addQueued(sign * a.unfinished)
	p.blocked += sign * a.unfinished
}

// Hold counts a message's content or body, which is not empty, until Drop. All who hold it share the cost.
func (a *Account) Hold(text string) {
	if a == nil {
		return
	}
	a.change(func() {
		if a.bodies == nil {
			a.bodies = map[*body]int{}
		}
		a.bodies[a.budget.hold(text)]++
	})
}

// Drop undoes one Hold.
func (a *Account) Drop(text string) {
	if a == nil {
		return
	}
	a.change(func() {
		held := a.budget.bodies[endOf(text)]
		a.bodies[held]--
		if a.bodies[held] == 0 {
			delete(a.bodies, held)
		}
		a.budget.release(held)
	})
}

// Close frees all that the account counts. It counts nothing afterwards.
func (a *Account) Close() {
	a.change(func() {
		a.countRequests(-1)
		a.budget.Deliveries.addQueued(-a.outputs)
		a.countUnfinished(-1)
		for held, holds := range a.bodies {
			held.holders -= holds - 1
			a.budget.release(held)
		}
		a.bodies, a.closed = nil, true
	})
}

func (a *Account) holdsDeliveries() bool {
	return a.outputs > 0 || a.unfinished > 0 || len(a.bodies) > 0
}

func (a *Account) change(edit func()) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.closed {
		return
	}
	requests, blocked, deliveries := b.Requests.Used(), b.Requests.blocked, b.Deliveries.Used()
	edit()
	switch {
	case a.closed || a.requests == 0 && !a.holdsDeliveries():
		a.inReceivers.Remove()
	case a.client != nil && a.inReceivers.List() == nil:
		a.activeAt = time.Now()
		b.receivers.PushBack(&a.inReceivers, a)
		b.keepSweeping()
	}
	if b.Requests.Used() < requests || b.Requests.blocked > blocked {
		b.Requests.admitWaiting()
	}
	if b.Deliveries.Used() < deliveries {
		b.Deliveries.admitWaiting()
	}
}
