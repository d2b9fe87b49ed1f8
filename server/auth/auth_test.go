package auth

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

const here, elsewhere = "127.0.0.1:1000", "127.0.0.2:1000"

// fixture has one user, and a clock that stands still and records each wait.
type fixture struct {
	*Users
	now   time.Time
	waits []time.Duration
}

func newFixture(t *testing.T, password string) *fixture {
	t.Helper()
	hash, err := Hash(password)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Users: NewUsers([]config.User{{Name: "billing", Hash: hash}, {Name: "broken"}}), now: time.Unix(1e9, 0)}
	f.throttle.now = func() time.Time { return f.now }
	f.throttle.after = func(d time.Duration) <-chan time.Time {
		f.waits = append(f.waits, d)
		return time.After(0)
	}
	return f
}

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	f := newFixture(t, "pé:ars")
	for _, wrong := range [][2]string{{"billing", "pears"}, {"billing", ""}, {"nobody", "pé:ars"}, {"broken", "pé:ars"}, {"", ""}} {
		user, err := f.Login(t.Context(), here, wrong[0], wrong[1])
		if user != nil || !errors.Is(err, protocol.Unauthenticated) || f.Cached(wrong[0], wrong[1]) != nil {
			t.Errorf("%q: got %v, %v", wrong, user, err)
		}
	}
	for _, right := range []string{"pé:ars", "pe\u0301:ars"} {
		if user, err := f.Login(t.Context(), here, "billing", right); err != nil || user.Name() != "billing" {
			t.Errorf("%+q: got %v, %v", right, user, err)
		}
	}
}

func TestARightPasswordIsCachedExceptWhileSomeoneGuesses(t *testing.T) {
	f := newFixture(t, "right")
	if f.Cached("billing", "right") != nil {
		t.Error("cached before any login")
	}
	user, _ := f.Login(t.Context(), here, "billing", "right")
	if user == nil || f.Cached("billing", "right") != user {
		t.Fatal("not cached after a login")
	}
	if f.Cached("billing", "wrong") != nil || f.Cached("billing", "right") != nil {
		t.Error("the cache answers a guesser")
	}
	if again, _ := f.Login(t.Context(), here, "billing", "right"); again != user {
		t.Error("a guesser locks the user out")
	}
	f.now = f.now.Add(maxPenalty)
	if f.Cached("billing", "right") != user {
		t.Error("the cache stays off")
	}
}

func TestWrongPasswordsWaitLongerEachTimeForTheirHostAlone(t *testing.T) {
	f := newFixture(t, "right")
	fail := func(remote string) {
		if right, err := f.throttle.try(t.Context(), remote, func() bool { return false }); right || err != nil {
			t.Fatal(right, err)
		}
	}
	for range 7 {
		fail(here)
	}
	fail(elsewhere)
	f.now = f.now.Add(2 * forgetAfter)
	fail(here)
	fail("[2001:db8::1]:1")
	fail("[2001:db8::2]:2")
	want := []time.Duration{50, 100, 200, 400, 800, 1000, 1000, 50, 50, 50, 100}
	for i := range want {
		want[i] *= time.Millisecond
	}
	if !slices.Equal(f.waits, want) {
		t.Errorf("waited %v, want %v", f.waits, want)
	}
}

func TestHashingIsBoundedAndAWaitingLoginCanBeCancelled(t *testing.T) {
	f := newFixture(t, "right")
	for range cap(hashSlots) {
		hashSlots <- struct{}{}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		if _, err := f.Login(ctx, here, "billing", "right"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	for range cap(hashSlots) {
		<-hashSlots
	}
	if _, err := f.Login(t.Context(), here, "billing", "right"); err != nil || len(f.throttle.hosts) != 0 {
		t.Errorf("afterwards: %v, with %d hosts remembered", err, len(f.throttle.hosts))
	}
}

func TestHashRefusesWhatNoTransportCouldSend(t *testing.T) {
	for _, password := range []string{"", "a\nb", " a", "a ", "\xff", strings.Repeat("a", maxPasswordBytes+1)} {
		if _, err := Hash(password); err == nil {
			t.Errorf("%.20q is accepted", password)
		}
	}
}

func destinations(t *testing.T, s string) []protocol.Destination {
	t.Helper()
	list, err := protocol.ParseDestinations(nil, s, new(protocol.DefaultLimits()))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestRightsFollowTheirPatterns(t *testing.T) {
	user := NewUsers([]config.User{{
		Name: "u", Send: destinations(t, "queue://>"), Admin: []protocol.Destination{{Name: ">"}},
		Receive: destinations(t, "queue://NL.*.Billing, topic://prices.>"),
	}}).Find("u")
	for _, c := range []struct {
		right Right
		name  string
		want  bool
	}{
		{Send, "a.b", true}, {Send, "topic://a", false}, {Send, "DLQ.a", false}, {Admin, "DLQ.a", true}, {Admin, "topic://a", true},
		{Receive, "NL.Order.Billing", true}, {Receive, "NL.Order.Credit", false}, {Receive, "topic://prices", true},
		{Receive, "temp-queue://x", true}, {Receive, "subscription://prices", false},
	} {
		d := destinations(t, c.name)[0]
		if user.May(c.right, d) != c.want || !(*User)(nil).May(c.right, d) {
			t.Errorf("%s on %s is not %v", c.right, d, c.want)
		}
	}
	if user.MayAll(Send) || !user.MayAll(Admin) {
		t.Error(`only ">" alone covers everything`)
	}
}

func TestOverlapsAgreesWithTryingEveryName(t *testing.T) {
	allNames := func(parts []string, most int) (all []protocol.Destination) {
		level := []string{""}
		for range most {
			var next []string
			for _, prefix := range level {
				for _, part := range parts {
					all = append(all, protocol.Destination{Kind: protocol.Queue, Name: prefix + part})
					if part != ">" {
						next = append(next, prefix+part+".")
					}
				}
			}
			level = next
		}
		return all
	}
	patterns, names := allNames([]string{"a", "DLQ", "*", ">"}, 3), allNames([]string{"a", "DLQ", "other"}, 3)
	for _, grant := range patterns {
		user := NewUsers([]config.User{{Name: "u", Receive: []protocol.Destination{grant}}}).Find("u")
		for _, pattern := range patterns {
			want := slices.ContainsFunc(names, func(d protocol.Destination) bool { return pattern.Matches(d) && user.May(Receive, d) })
			if user.Overlaps(Receive, pattern) != want {
				t.Errorf("%s overlaps %s: want %v", grant, pattern, want)
			}
		}
	}
}
