package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func TestHighestPriorityComesFirstAndArrivalOrdersTheRest(t *testing.T) {
	c := newHarness(t, "").connect()
	c.put("q", "low", "priority=0")
	c.put("q", "usual")
	c.put("q", "high", "priority=9")
	c.put("q", "usual too")
	c.subscribe("q")
	c.gets("high", "usual", "usual too", "low")
}

func TestSubscribersTakeTurnsWithinTheirPrefetch(t *testing.T) {
	r := newHarness(t, "")
	small, large := r.connect(), r.connect()
	small.subscribe("q", "prefetch=1")
	large.subscribe("q", "prefetch=3")
	r.connect().putMany("q", 6, nil)
	held := small.gets("0")
	large.gets("1", "2", "3")
	small.ack(held...)
	small.gets("4")
	large.gets()
}

func TestGetByKeyTakesSharersOfTheKeyInOrder(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "other", "key=B")
	c.put("q", "first", "key=A")
	c.put("q", "second", "key=A")
	is(t, "first", c.ok("GET", "destination=q", "key=A").Body, "first")
	is(t, "second", c.ok("GET", "destination=q", "key=A").Body, "second")
	is(t, "third", c.ask("GET", "destination=q", "key=A").Status, protocol.StatusEmpty)
	r.holds("q", "other")
}

func TestWaitingGetIsNeverCutShortByTheWallClock(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.send("GET", "destination=q", "wait=10s")
	r.setWall(time.Hour)
	r.pass(10 * time.Second)
	is(t, "replies", len(c.replies), 0)
	r.pass(time.Millisecond)
	is(t, "status", c.reply().Status, protocol.StatusEmpty)
}

func TestWildcardCoversFutureQueuesButNoDeadLetters(t *testing.T) {
	c := newHarness(t, "").connect()
	c.subscribe("queue://>")
	c.put("NL.Order", "order")
	c.nack(c.gets("order")[0], "dead")
	c.gets()
	c.subscribe("queue://DLQ.>")
	c.gets("order")
}

func TestCompositeWithOneFullMemberReachesNone(t *testing.T) {
	r := newHarness(t, `<queues><queue name="small" max-messages="1"/></queues>`)
	c := r.connect()
	c.put("large,small", "fits")
	c.refused(protocol.QueueFull, "PUT", "destination=large,small", "body=does not")
	r.holds("large", "fits")
	r.holds("small", "fits")
}

func TestBacklogPastMemoryComesBackFromDiskInOrder(t *testing.T) {
	for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
		r := newHarness(t, "")
		r.config.MemoryBytes = 2 << 10
		c := r.connect()
		c.putMany("q", 300, func(int) []string { return []string{"delivery-mode=" + mode} })
		c.ok("SUBSCRIBE", "destination=q")
		c.gets(numbers(300)...)
		if r.reads < 250 {
			t.Errorf("%s: only %d bodies were on disk", mode, r.reads)
		}
	}
}

func TestPurgeTakesDelayedAndInFlightMessagesToo(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("q", "prefetch=1")
	c.put("q", "in flight")
	c.put("q", "ready")
	c.put("q", "delayed", "delay=1m")
	held := c.gets("in flight")[0]
	is(t, "count", c.ok("DEL", "destination=q").Count.Value, 3)
	c.refused(protocol.StaleAck, "ACK", "ack-id="+held.AckID)
	r.pass(time.Hour)
	c.gets()
	r.crash()
	r.holds("q")
}

func TestAMessageIDThatNoMessageHasMatchesNothing(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "kept", "key=k")
	for _, id := range []string{r.broker.Name() + "-0000000000000", r.broker.Name() + "-0000000000001", "other-0000000000000"} {
		named := "message-id=" + id
		is(t, "messages deleted by "+id, c.ok("DEL", "destination=q", named).Count.Value, 0)
		is(t, "messages deleted by a key and "+id, c.ok("DEL", "destination=q", "key=k", named).Count.Value, 0)
		is(t, "messages moved by "+id, c.ok("MOVE", "destination=q", "to=elsewhere", named).Count.Value, 0)
		is(t, "messages listed by "+id, len(r.browse("q", named)), 0)
		is(t, "a GET by "+id, c.ask("GET", "destination=q", named).Status, protocol.StatusEmpty)
		c.refused(protocol.BadHeader, "DEL", "destination=q", "remove", named)
	}
	r.holds("q", "kept")
}

func TestBrowsingGoesThroughAWholeBacklog(t *testing.T) {
	r := newHarness(t, "")
	r.connect().putMany("q", 1500, nil)
	r.holds("q", numbers(1500)...)
}

func TestBrowsingGoesOnWhenItsPageHasBeenConsumed(t *testing.T) {
	c := newHarness(t, "").connect()
	c.putMany("q", 4, nil)
	page := c.ok("BROWSE", "destination=q", "limit=2")
	for range 3 {
		c.ok("GET", "destination=q")
	}
	rest := c.ok("BROWSE", "destination=q", "after="+page.Next)
	is(t, "messages", len(rest.Messages), 1)
	is(t, "body", rest.Messages[0].Body, "3")
}

func TestTemporaryQueueIsItsOwnersAndGoesWithIt(t *testing.T) {
	r := newHarness(t, "")
	owner, other := r.connect(), r.connect()
	name := owner.ok("CREATE", "destination=temp-queue://").Destination
	other.put(name, "answer")
	other.refused(protocol.Forbidden, "GET", "destination="+name)
	is(t, "body", owner.ok("GET", "destination="+name).Body, "answer")
	owner.hangUp()
	other.refused(protocol.NotFound, "PUT", "destination="+name)
}

func TestExclusiveSubscriberHasTheQueueUntilItLeaves(t *testing.T) {
	r := newHarness(t, "")
	first, second := r.connect(), r.connect()
	first.subscribe("q", "exclusive", "prefetch=1")
	second.subscribe("q", "exclusive")
	second.putMany("q", 3, nil)
	first.gets("0")
	second.gets()
	first.hangUp()
	second.gets("0", "1", "2")
}

func TestEveryAcceptedNameOutlivesARestart(t *testing.T) {
	names := []string{"a/b", "a b", "ü.日本", "DLQ.DLQ.x", "queue", "ids", "%2F", "<&'\">", "a:b", "/etc/passwd", `c:\d`, strings.Repeat("n", 255)}
	r := newHarness(t, "")
	c := r.connect()
	for i, name := range names {
		c.subscribe("topic://"+name, "durable", fmt.Sprint("name=", i, "s ", name[:min(len(name), 200)]))
		c.put("queue://"+name+",topic://"+name, name, "group="+name, "key="+name, "duplicate-id="+name)
		c.nack(c.ok("GET", "destination=queue://"+name, "ack=client"), "dead")
	}
	r.restart()
	c = r.connect()
	for i, name := range names {
		r.holds(fmt.Sprint("subscription://", i, "s ", name[:min(len(name), 200)]), name)
		if !strings.HasPrefix(name, "DLQ.") {
			is(t, "moved", c.ok("MOVE", "destination=queue://DLQ."+name).Count.Value, 1)
		}
		r.holds("queue://"+name, name)
	}
}

func TestRestartKeepsOrderAndCountsThroughCompaction(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 40, func(i int) []string { return []string{fmt.Sprint("priority=", i%3)} })
	c.put("q", "later", "delay=1h")
	c.nack(c.ok("GET", "destination=q", "ack=client"))
	c.ok("GET", "destination=q", "ack=client")
	for range 200 {
		c.put("traffic", strings.Repeat("x", 500))
		c.ok("GET", "destination=traffic")
	}
	r.pass(100 * time.Millisecond)
	describe := func() (lines []string) {
		for _, m := range r.browse("q") {
			lines = append(lines, fmt.Sprint(m.Body, m.MessageID, m.Timestamp, m.State == protocol.StateDelayed))
		}
		return lines
	}
	before := describe()
	r.crash()
	equal(t, "the queue", describe(), before)
	is(t, "delivery-count", r.connect().ok("GET", "destination=q").DeliveryCount, 3)
}

func TestGetsThatWaitForAKeyComeBeforeSubscribersAndInTheirOwnOrder(t *testing.T) {
	r := newHarness(t, "")
	c, first, second, byID := r.connect(), r.connect(), r.connect(), r.connect()
	c.subscribe("q")
	first.send("GET", "destination=q", "key=k", "wait=1m")
	second.send("GET", "destination=q", "key=k", "wait=1m")
	for _, body := range []string{"one", "two", "three"} {
		c.put("q", body, "key=k")
	}
	is(t, "the first", first.reply().Body, "one")
	is(t, "the second", second.reply().Body, "two")
	held := c.gets("three")[0]
	byID.send("GET", "destination=q", "message-id="+held.MessageID, "wait=1m")
	c.nack(held)
	is(t, "by id", byID.reply().Body, "three")
}

func TestGetThatWaitsForAKeyIsServedWhenAnExclusiveSubscriberLeaves(t *testing.T) {
	r := newHarness(t, "")
	c, waiter := r.connect(), r.connect()
	c.subscribe("q", "exclusive", "prefetch=0")
	waiter.send("GET", "destination=q", "key=k", "wait=1m")
	c.put("q", "mine", "key=k")
	is(t, "replies", len(waiter.replies), 0)
	c.hangUp()
	is(t, "body", waiter.reply().Body, "mine")
}

func TestWildcardGetTakesTurnsAndLooksPastWhatItCannotHave(t *testing.T) {
	r := newHarness(t, "")
	r.config.MemoryBytes = 0
	c, other := r.connect(), r.connect()
	c.put("q.a", "a1")
	c.put("q.a", "a2")
	c.put("q.b", "b1")
	for _, want := range []string{"a1", "b1", "a2"} {
		is(t, "body", c.ok("GET", "destination=q.*").Body, want)
	}
	c.put("q.b", "deleted while it is read")
	c.put("q.a", "spare")
	c.send("GET", "destination=q.*")
	other.ok("DEL", "destination=q.b")
	is(t, "body", c.reply().Body, "spare")
	c.send("GET", "destination=q.*", "wait=1m")
	other.put("q.b", "awaited")
	is(t, "body", c.reply().Body, "awaited")
}

func TestRefusedRequestLeavesNoReplyQueue(t *testing.T) {
	r := newHarness(t, `<queues><queue name="full" max-messages="1"/></queues>`)
	c := r.connect()
	c.put("full", "first")
	c.refused(protocol.QueueFull, "PUT", "destination=full", "reply-to=auto")
	stats := c.ok("STATS", "connections").Stats
	is(t, "destinations", len(stats.Destinations), 1)
	is(t, "subscriptions", len(stats.Connections[0].Holdings), 0)
	replies := c.put("q", "request", "reply-to=auto").ReplyTo
	c.refused(protocol.QueueFull, "PUT", "destination=full", "reply-to=auto")
	r.connect().put(replies, "answer")
	c.gets("answer")
}

func TestMoveStrandsNothingUnderAnAlias(t *testing.T) {
	r := newHarness(t, `<composite name="both" to="a, b"/>`)
	c := r.connect()
	c.put("q", "stays")
	c.refused(protocol.BadDestination, "MOVE", "destination=q", "to=both")
	r.holds("q", "stays")
}
