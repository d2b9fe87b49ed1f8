package client_test

import (
	"slices"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestBrowsePagesAndStopsAtItsLimit(t *testing.T) {
	_, c := start(t, "")
	c.put("q", numbers(250)...)
	var got []string
	for m, err := range c.Browse(c.ctx, "q", &client.BrowseOptions{Limit: 130}) {
		check(t, err)
		if m.State != protocol.StateReady {
			t.Fatalf("state %q", m.State)
		}
		got = append(got, m.Body)
	}
	wantBodies(t, got, numbers(130)...)
	wantBodies(t, c.bodies("q"), numbers(250)...)
}

func TestAMoveThatStopsPartWayReturnsItsCountAndTheCause(t *testing.T) {
	_, c := start(t, `<config><queues><queue name="small" max-messages="2"/></queues></config>`)
	c.put("q", "a", "b", "c")
	count, err := c.Move(c.ctx, "q", "small", client.Filter{})
	wantError(t, err, protocol.QueueFull)
	if count != 2 {
		t.Errorf("the count is %d; want 2", count)
	}
	wantBodies(t, c.bodies("q"), "c")
}

func TestMoveDeletePurgeAndRemoveCount(t *testing.T) {
	_, c := start(t, "")
	counted := func(want int) func(int, error) {
		return func(got int, err error) {
			t.Helper()
			if err != nil || got != want {
				t.Fatalf("got %d, %v; want %d", got, err, want)
			}
		}
	}
	c.putAsync("q", client.Message{Key: "k"})
	c.putAsync("q", client.Message{Body: "urgent", Priority: new(9)})
	c.put("q", "a", "b")

	for _, filter := range []client.Filter{{}, {Key: " "}} {
		_, err := c.Delete(c.ctx, "q", filter)
		wantError(t, err, protocol.BadHeader)
	}
	counted(1)(c.Delete(c.ctx, "q", client.Filter{Key: "k"}))
	counted(1)(c.Move(c.ctx, "q", "other", client.Filter{Selector: "JMSPriority = 9"}))
	wantBodies(t, c.bodies("other"), "urgent")
	counted(2)(c.Purge(c.ctx, "q"))
	counted(1)(c.Remove(c.ctx, "other"))
	check(t, c.Create(c.ctx, "new"))

	all, err := c.Stats(c.ctx, "")
	check(t, err)
	if len(all) != 2 || all[0].Name != "queue://new" || all[1].Name != "queue://q" {
		t.Errorf("got %+v", all)
	}
}

func TestStatsShowWhoHoldsWhatAndKickReturnsIt(t *testing.T) {
	srv, c := start(t, "")
	c.put(`a&"b`, "one", "three")
	holder := dial(t, srv.Addr(), &client.Options{ClientID: "holder"})
	holder.get(`a&"b`)
	if got := c.stats(`a&"b`); got.Name != `queue://a&"b` || got.Ready != 1 || got.InFlight != 1 || got.Received != 2 || got.Bytes == 0 || got.Oldest == 0 {
		t.Errorf("got %+v", got)
	}

	connections, err := c.Connections(c.ctx)
	check(t, err)
	at := slices.IndexFunc(connections, func(s protocol.ConnectionStats) bool { return s.ClientID == "holder" })
	if at < 0 || !slices.Equal(connections[at].Holdings, []protocol.Holding{{Destination: `queue://a&"b`, InFlight: 1}}) {
		t.Fatalf("got %+v", connections)
	}
	check(t, c.Kick(c.ctx, connections[at].ID))
	testwait.Until(t, "the message to return", func() bool { return c.stats(`a&"b`).Ready == 2 })
}

func TestATemporaryDestinationEndsItsSubscriptionWithItsConnection(t *testing.T) {
	srv, c := start(t, "")
	queue, err := c.TempQueue(c.ctx)
	check(t, err)
	topic, err := c.TempTopic(c.ctx)
	check(t, err)

	var subscriptions []*client.Subscription
	for _, name := range []string{queue, topic} {
		s := c.subscribe(name, nil)
		c.put(name, "a")
		check(t, c.next(s).Ack(c.ctx))
		subscriptions = append(subscriptions, s)
	}
	srv.Restart()
	for _, s := range subscriptions {
		_, err = s.Next(c.ctx)
		wantError(t, err, protocol.NotFound)
	}
}
