package access_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/config"
)

var limits = protocol.DefaultLimits()

func list(names string) []protocol.Destination {
	ds, err := protocol.ParseDestinations(nil, names, &limits)
	if err != nil {
		panic(err)
	}
	return ds
}

func one(name string) protocol.Destination { return list(name)[0] }

var (
	everything = []protocol.Destination{{Name: ">"}}
	configured = []config.User{
		{Name: "root", Send: everything, Receive: everything, Admin: everything},
		{Name: "operator", Admin: everything},
		{Name: "sender", Send: list("orders.>")},
		{Name: "wide", Receive: list("queue://>")},
		{Name: "narrow", Receive: list("orders.eu, Consumer.*.VirtualTopic.>, readers.>")},
		{Name: "europe", Receive: list("topic://news.eu")},
		{Name: "world", Receive: list("queue://>, topic://news.>, topic://VirtualTopic.X")},
		{Name: "editor", Admin: list("topic://news.>")},
		{Name: "nobody"},
	}
	users = auth.NewUsers(configured)
)

// expectAllowed checks that exactly these users pass a check, and that the check passes on a server without users.
func expectAllowed(t *testing.T, what, want string, check func(*auth.User) *protocol.Error) {
	t.Helper()
	if err := check(nil); err != nil {
		t.Errorf("%s, without users: %v", what, err)
	}
	var allowed []string
	for _, u := range configured {
		if err := check(users.Find(u.Name)); err == nil {
			allowed = append(allowed, u.Name)
		} else if err.Code != protocol.Forbidden {
			t.Errorf("%s, as %s: %v", what, u.Name, err)
		}
	}
	if got := strings.Join(allowed, " "); got != want {
		t.Errorf("%s is allowed to %q, want %q", what, got, want)
	}
}

func TestWhoMaySend(t *testing.T) {
	for _, c := range []struct{ to, replyTo, want string }{
		{"orders.eu", "", "root sender"},
		{"orders.eu, invoices", "", "root"},
		{"orders.eu", "orders.replies", "root sender"},
		{"orders.eu", "temp-queue://x", "root sender"},
		{"orders.eu", "orders.replies, invoices", "root"},
		{"temp-queue://x", "topic://news.eu", "root operator europe world editor"},
	} {
		expectAllowed(t, "sending to "+c.to+" with the reply-to "+c.replyTo, c.want, func(u *auth.User) *protocol.Error {
			return access.CheckSend(u, list(c.to), c.replyTo, &limits)
		})
	}
	if err := access.CheckSend(users.Find("root"), nil, "orders.*", &limits); err == nil || err.Code != protocol.BadDestination {
		t.Errorf("a wildcard as the reply-to: got %v", err)
	}
}

func TestAWidePermissionDoesNotCancelOneThatNamesTheVirtualPart(t *testing.T) {
	both := auth.NewUsers([]config.User{{Name: "both", Receive: list("Consumer.A.>, Consumer.A.VirtualTopic.X")}}).Find("both")
	if err := access.CheckReceive(both, one("Consumer.A.VirtualTopic.X"), nil); err != nil {
		t.Error(err)
	}
	if access.CheckReceive(both, one("Consumer.A.VirtualTopic.Y"), nil) == nil {
		t.Error("the wide permission opened another virtual topic")
	}
}

func TestWhoMayReceive(t *testing.T) {
	virtual := route.VirtualTopics{{Topic: one("topic://news.*"), Queues: list("readers.*, archive")}}
	for name, want := range map[string]string{
		"orders.eu":                 "root wide narrow world",
		"orders.us":                 "root wide world",
		"orders.*":                  "root wide narrow world",
		"topic://news.*":            "root europe world",
		"Consumer.A.VirtualTopic.X": "root narrow world",
		"Consumer.A.VirtualTopic.Y": "root narrow",
		"Consumer.*.VirtualTopic.Y": "root wide narrow world", // each queue is checked again when the wildcard matches it
		"readers.ann":               "root narrow world",
		"archive":                   "root wide world",

		"A.VirtualTopic.Y.VirtualTopic.X": "root", // two topics feed this queue
	} {
		expectAllowed(t, "receiving from "+name, want, func(u *auth.User) *protocol.Error { return access.CheckReceive(u, one(name), virtual) })
	}
	if err := access.CheckFedQueue(users.Find("nobody"), one("DLQ.A.VirtualTopic.X"), virtual); err != nil {
		t.Errorf("no topic feeds a dead-letter queue, but got %v", err)
	}
}

func TestWhoMayAdminister(t *testing.T) {
	expectAllowed(t, "CREATE", "root operator sender wide world", func(u *auth.User) *protocol.Error { return access.CheckCreate(u, one("orders.us")) })
	expectAllowed(t, "KICK", "root operator", func(u *auth.User) *protocol.Error { return access.CheckAdmin(u, "KICK") })
	expectAllowed(t, "BACKUP", "root", access.CheckBackup)
}

func TestAProducerIDBelongsToItsUserWhileThatUserExists(t *testing.T) {
	expectAllowed(t, "a producer-id", "sender", func(u *auth.User) *protocol.Error { return access.CheckProducer(u, users.Find("sender"), "p") })
	if err := access.CheckProducer(users.Find("nobody"), users.Find("removed"), "p"); err != nil {
		t.Error(err)
	}
}

func TestARefusalNamesTheUserTheRightAndTheDestination(t *testing.T) {
	err := access.Check(users.Find("sender"), auth.Receive, one("orders.eu"))
	if err == nil || err.Text != `user "sender" has no receive permission on queue://orders.eu` {
		t.Errorf("got %v", err)
	}
}

func TestWhoMayUseASubscription(t *testing.T) {
	for _, c := range []struct {
		owner, topics               string
		shared                      bool
		attach, receive, administer string
	}{
		{"europe", "topic://news.eu", false, "root operator europe editor", "root europe", "root operator editor"},
		{"europe", "topic://news.eu", true, "root operator europe world editor", "root europe world", "root operator editor"},
		{"europe", "topic://news.*", true, "root operator europe", "root europe", "root operator"},
		{"world", "topic://news.eu, topic://news.us", true, "root operator world editor", "root world", "root operator editor"},
		{"", "topic://news.eu", false, "root operator europe world editor", "root europe world", "root operator editor"},
	} {
		s := access.Subscription{Name: "s", Owner: c.owner, Topics: list(c.topics), Shared: c.shared}
		what := fmt.Sprintf(" %+v", s)
		expectAllowed(t, "attaching to"+what, c.attach, func(u *auth.User) *protocol.Error { return s.CheckAttach(u, s.Shared) })
		expectAllowed(t, "receiving from"+what, c.receive, func(u *auth.User) *protocol.Error { return s.Check(u, auth.Receive) })
		expectAllowed(t, "administering"+what, c.administer, func(u *auth.User) *protocol.Error { return s.Check(u, auth.Admin) })
	}
	s := access.Subscription{Owner: "nobody", Topics: list("topic://news.*")}
	expectAllowed(t, "reading the backlog", "root world nobody", s.CheckReadBacklog)
}

func TestAWildcardSubscriptionTakesOnlyWhatItsOwnerMayReceive(t *testing.T) {
	for _, c := range []struct {
		owner, topic string
		users        *auth.Users
		want         bool
	}{
		{"europe", "topic://news.eu", users, true},
		{"europe", "topic://news.us", users, false},
		{"europe", "topic://sport", users, true}, // named in full, and so checked when the subscription was made
		{"removed", "topic://news.eu", users, false},
		{"removed", "topic://news.eu", auth.NewUsers(nil), true},
		{"", "topic://news.us", users, true},
	} {
		s := access.Subscription{Owner: c.owner, Topics: list("topic://news.*, topic://sport")}
		if got := s.OwnerMayReceive(c.users, one(c.topic)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
