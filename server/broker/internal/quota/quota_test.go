package quota

import (
	"math/rand/v2"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

func limitedTo(name string, n int) config.User {
	return config.User{Name: name, Limits: config.UserLimits{
		MaxConnections: protocol.Some(n), MaxDestinations: protocol.Some(n), MaxStoreBytes: protocol.Some(int64(n)),
	}}
}

func TestStoredBytesAreTheSumOfTheChargesAndThePagesGoWithThem(t *testing.T) {
	type paid struct {
		sender *Account
		bytes  uint32
	}
	var l Ledger
	random, model := rand.New(rand.NewPCG(1, 2)), map[uint64]paid{}
	senders := []*Account{l.Account("ann"), l.Account("bob")}
	for range 5000 {
		id := random.Uint64N(4)<<16 + random.Uint64N(50) + random.Uint64N(2)<<40
		if random.IntN(2) == 0 {
			model[id] = paid{senders[random.IntN(2)], random.Uint32N(3) << 30}
			l.Charge(id, model[id].sender, model[id].bytes)
		} else {
			delete(model, id)
			l.Release(id)
		}
		if got := l.Sender(id); got != model[id].sender {
			t.Fatalf("the sender of %d is %q, want %q", id, got.User(), model[id].sender.User())
		}
	}
	want := map[*Account]int64{}
	for _, p := range model {
		want[p.sender] += int64(p.bytes)
	}
	for _, a := range senders {
		if a.usage.StoredBytes != want[a] {
			t.Errorf("%s has %d bytes, want %d", a.User(), a.usage.StoredBytes, want[a])
		}
	}
	for id := range model {
		l.Release(id)
	}
	if len(l.pages) > 0 {
		t.Errorf("%d pages outlive their entries", len(l.pages))
	}
}

func TestALimitIsReachedAndNotPassed(t *testing.T) {
	var l Ledger
	l.Configure([]config.User{limitedTo("ann", 2)})
	a := l.Account("ann")
	for used := range 4 {
		for limit, err := range map[string]*protocol.Error{"connections": a.CheckConnection(), "destinations": a.CheckDestinations(1), "store": a.CheckStore(1)} {
			if (err != nil) != (used >= 2) {
				t.Errorf("with %d of 2 %s used: got %v", used, limit, err)
			}
		}
		if a.CheckDestinations(0) != nil || (a.CheckStore(0) != nil) != (used > 2) {
			t.Errorf("with %d used, adding nothing gives %v and %v", used, a.CheckDestinations(0), a.CheckStore(0))
		}
		a.AddConnections(1)
		a.AddDestinations(1)
		l.Charge(uint64(used), a, 1)
	}
}

func TestCountsOutliveTheRemovalOfALimit(t *testing.T) {
	var l Ledger
	l.Configure([]config.User{limitedTo("ann", 1)})
	a := l.Account("ann")
	l.Charge(1, a.AsSender(), 5)
	l.Configure([]config.User{{Name: "ann"}})
	if a.CheckStore(1) != nil || a.AsSender() != nil || a.AsCreator() != nil || len(l.Usage()) > 0 {
		t.Errorf("a lifted limit is still in force: %+v", a.usage)
	}
	l.Configure([]config.User{limitedTo("ann", 9)})
	if got, want := l.Usage(), (Usage{User: "ann", Limits: limitedTo("ann", 9).Limits, StoredBytes: 5}); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNobodyIsChargedNothing(t *testing.T) {
	var l Ledger
	l.Charge(1, l.Account("").AsSender(), 5)
	l.Charge(2, l.Account("unlimited").AsSender(), 5)
	if l.pages != nil {
		t.Errorf("the ledger holds %v", l.pages)
	}
}
