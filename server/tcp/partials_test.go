package tcp

import (
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func holding(size int) *conn {
	c := &conn{input: input{framer: protocol.NewFramer(1000)}}
	c.framer.Feed(make([]byte, size))
	return c
}

func TestBeyondTheBoundOneConnectionIsReadAtATime(t *testing.T) {
	p := newPartials(100)
	first, second, third := holding(60), holding(60), holding(60)
	if !p.charge(first, false) || !p.charge(second, false) {
		t.Fatal("the connection that passes the bound must be able to finish its frame")
	}
	if p.charge(third, false) || p.charge(first, false) || !p.charge(second, false) {
		t.Fatal("only the holder of the pass may be read")
	}
	p.forget(second)
	if admitted, _ := p.poll(third, time.Now()); !admitted || p.charge(first, false) {
		t.Fatal("the pass must go to one of those that wait")
	}
	p.forget(third)
	if !p.charge(first, false) || p.holder != nil || p.total != 60 {
		t.Fatalf("within the bound, %d bytes are counted", p.total)
	}
}

func TestAStalledHolderOfThePassIsFound(t *testing.T) {
	p := newPartials(100)
	holder, waiter := holding(200), holding(1)
	p.charge(holder, false)
	p.charge(waiter, false)
	start := p.since
	if _, stalled := p.poll(waiter, start.Add(passSilence)); stalled != nil {
		t.Fatal("too soon")
	}
	if _, stalled := p.poll(waiter, start.Add(passSilence+time.Second)); stalled != holder {
		t.Fatal("a silent holder was not found")
	}
	late := p.since.Add(passLimit + time.Second)
	p.admit(holder, late)
	if _, stalled := p.poll(waiter, late); stalled != holder {
		t.Fatal("a holder that dribbles for ever was not found")
	}
}
