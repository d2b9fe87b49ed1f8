package ids_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/wompmq/womp/server/broker/internal/ids"
)

const now = 1_800_000_000_000

func start(seed byte, broker string, ceiling uint64, now int64) *ids.Generator {
	g := ids.New([32]byte{seed})
	g.Start(broker, ceiling, now)
	return g
}

func TestNoNumberIsUsedTwiceThoughTheClockGoesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var stored, last uint64
	for restarts := range int64(20) {
		g := start(1, "broker", stored, now-restarts)
		for range 50 {
			if ceiling, raised := g.RaiseCeiling(); raised {
				stored = ceiling
			}
			if _, again := g.RaiseCeiling(); again {
				t.Fatal("the ceiling was raised twice for one number")
			}
			next, n := g.Next(), g.Take()
			if n != next || n <= last || n+1<<31 > stored {
				t.Fatalf("took %d after %d; Next said %d, and the stored ceiling is %d", n, last, next, stored)
			}
			last = n + random.Uint64N(1<<29)
			g.Skip(last)
			g.Skip(n)
		}
	}
}

func TestABrokerRestoredFromABackupDoesNotRepeatLaterNumbers(t *testing.T) {
	g := start(1, "broker", 0, now)
	backup, _ := g.RaiseCeiling()
	afterBackup := start(1, "broker", backup, now+1000).Take()
	if restored := start(1, "broker", backup, now+60_000).Take(); restored <= afterBackup {
		t.Errorf("the restored broker took %d, and %d is in use", restored, afterBackup)
	}
}

func TestRandomNamesFollowFromTheSeed(t *testing.T) {
	g := start(1, "", 0, now)
	if name := g.Broker(); !regexp.MustCompile(`^[0-9a-v]{10}$`).MatchString(name) || name != start(1, "", 0, 0).Broker() || name == start(2, "", 0, now).Broker() {
		t.Errorf("the name %q must have 10 digits, and depend on the seed alone", name)
	}
	if secret := g.Secret(); len(secret) != 26 || secret == g.Secret() {
		t.Errorf("the secret %q must have 26 digits, and differ from the next", secret)
	}
}

func TestIDsReadBackAndSortAsText(t *testing.T) {
	previous := ""
	for _, n := range []uint64{0, 9, 10, 31, 32, now << 20, math.MaxUint64} {
		text := ids.Format(n)
		if got, ok := ids.Parse(text); !ok || got != n || text <= previous {
			t.Errorf("%d is %q, which follows %q and is read as %d, %v", n, text, previous, got, ok)
		}
		previous = text
		ackID := string(ids.AppendAckID(nil, n, uint32(n)))
		if serial, handle, ok := ids.ParseAckID(ackID); !ok || serial != n || handle != uint32(n) {
			t.Errorf("the ack-id %q is read as %d, %d, %v", ackID, serial, handle, ok)
		}
	}
}

func TestMalformedIDsAreRefused(t *testing.T) {
	for _, text := range []string{"", "1", "00000000000001", "000000000000w", "g000000000000", "+000000000001"} {
		if n, ok := ids.Parse(text); ok {
			t.Errorf("%q is read as %d", text, n)
		}
	}
	for _, text := range []string{"", "0000000000001", "000000000000w1", "0000000000001w", "00000000000014000000"} {
		if serial, handle, ok := ids.ParseAckID(text); ok {
			t.Errorf("the ack-id %q is read as %d, %d", text, serial, handle)
		}
	}
}

func TestOnlyThisBrokersMessageIDsKeepTheirNumber(t *testing.T) {
	g := start(1, "home", 0, now)
	if id := ids.MessageID("home", 63); id != "home-000000000001v" || g.MessageNumber(id) != 63 || ids.IsForeign(g.Take()) {
		t.Errorf("the id %q has the number %d", id, g.MessageNumber(id))
	}
	seen := map[uint64]bool{}
	for _, id := range []string{"away-000000000001v", "away-000000000001u", "home-1v", "home", ""} {
		n := g.MessageNumber(id)
		if !ids.IsForeign(n) || seen[n] || n != start(2, "third", 0, 0).MessageNumber(id) {
			t.Errorf("%q has the number %#x, which must be foreign, distinct, and the same on every broker", id, n)
		}
		seen[n] = true
	}
}
