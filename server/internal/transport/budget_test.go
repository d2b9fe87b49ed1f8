package transport

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func budgetOf(bytes int) *Budget { return NewBudget(func() int { return bytes }) }

func TestBeyondTheBudgetOneConnectionIsReadAtATime(t *testing.T) {
	b := budgetOf(100)
	first, second, third := b.NewReservation(nil), b.NewReservation(nil), b.NewReservation(nil)
	if !first.resize(60) || !second.resize(60) {
		t.Fatal("the connection that passes the limit must be able to finish its frame")
	}
	if third.resize(60) || first.resize(60) || !second.resize(60) {
		t.Fatal("only the connection with the overdraft may be read")
	}
	second.Release()
	if admitted, _ := third.poll(time.Now()); !admitted || first.resize(60) {
		t.Fatal("the overdraft must go to one of the waiting connections")
	}
	third.Release()
	if !first.resize(60) || b.overdraft != nil || b.Used() != 60 {
		t.Fatalf("within the limit, %d bytes are counted", b.Used())
	}
}

func TestAStalledOverdraftIsFound(t *testing.T) {
	b := budgetOf(100)
	holder, waiter := b.NewReservation(nil), b.NewReservation(nil)
	holder.resize(200)
	waiter.resize(1)
	start := b.grantedAt
	if _, stalled := waiter.poll(start.Add(overdraftSilence)); stalled != nil {
		t.Fatal("too soon")
	}
	if _, stalled := waiter.poll(start.Add(overdraftSilence + time.Second)); stalled != holder {
		t.Fatal("a silent connection was not found")
	}
	late := b.grantedAt.Add(overdraftTimeout + time.Second)
	holder.admit(late)
	if _, stalled := waiter.poll(late); stalled != holder {
		t.Fatal("a connection that dribbles for ever was not found")
	}
}

func TestAWaitingConnectionGoesOnWhenTheStalledOneIsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budgetOf(100)
		var holder *Reservation
		holder = b.NewReservation(func() { holder.Release() })
		waiter := b.NewReservation(nil)
		holder.resize(200)
		waiter.resize(50)
		var ticks atomic.Int32
		start := time.Now()
		waiter.wait(nil, func() { ticks.Add(1) })
		if waited := time.Since(start); waited != overdraftSilence+pollInterval || ticks.Load() != int32(waited/pollInterval) {
			t.Errorf("waited %v, with %d ticks", waited, ticks.Load())
		}
		waiter.Release()
		if b.Used() != 0 || b.overdraft != nil {
			t.Errorf("%d bytes and the overdraft %v are left over", b.Used(), b.overdraft)
		}
	})
}

func TestGrowRefusesOnlyLargeRequests(t *testing.T) {
	b := budgetOf(100)
	large, small := b.NewReservation(nil), b.NewReservation(nil)
	if !large.Grow(SmallFrameBytes+100) || large.Grow(1) {
		t.Error("a large request must fit up to the limit, and no further")
	}
	if !small.Grow(SmallFrameBytes) {
		t.Error("a small request was refused")
	}
	large.Release()
	if !large.Grow(SmallFrameBytes) || b.Used() != 0 {
		t.Errorf("%d bytes are counted after the release", b.Used())
	}
}
