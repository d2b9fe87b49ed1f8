package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

func TestAScheduleFiresOnlyWhileItsUserMaySend(t *testing.T) {
	allowed := users{"ann": `send="jobs"`}.String()
	r := newHarness(t, allowed)
	ann := r.login("ann")
	ann.mayNot("PUT destination=other every=1s")
	ann.put("jobs", "tick", "every=1s", "count=3")
	r.pass(time.Second)
	for settings, problem := range map[string]string{users{"ann": `send="other"`}.String(): "forbidden", users{}.String(): "no longer exists"} {
		r.reload(settings)
		r.pass(time.Minute)
		r.login("root").waitsFor(problem)
		r.hasReady("queue://jobs", 1)
	}
	r.reload(allowed)
	r.pass(time.Second)
	r.hasReady("queue://jobs", 3)
}

func TestAScheduleIsManagedByItsUserAndByAdministratorsOfItsDestinations(t *testing.T) {
	r := newHarness(t, users{"ann": `send=">"`, "bob": `send=">" receive=">" admin="a"`, "carol": `admin="a, b"`}.String())
	ann, bob := r.login("ann"), r.login("bob")
	for _, remover := range []*client{ann, r.login("carol"), r.login("root")} {
		id := "message-id=" + ann.put("a, b", "m", "every=1h").MessageID
		is(t, "the schedules that bob sees", len(bob.schedules()), 0)
		bob.mayNot("UNSCHEDULE " + id)
		is(t, "the user", remover.onlySchedule().User, "ann")
		remover.ok("UNSCHEDULE", id)
	}
}

func TestSchedulesAndTheirFiringsCountAgainstTheirUsersStore(t *testing.T) {
	r := newHarness(t, tenants(`max-store="2500"`))
	ann, body := r.login("ann"), strings.Repeat("x", 1000)
	ann.put("q", body, "every=1s", "count=3")
	ann.put("q", body, "every=1s", "count=1")
	ann.pastLimit(protocol.StoreFull, "max-store", "PUT destination=q every=1s body="+body)
	r.outage(time.Minute)
	ann = r.login("ann")
	is(t, "the schedules that wait", r.broker.ScheduleTotals().Waiting, 2)
	r.hasReady("queue://q", 1)
	for range 4 {
		ann.ok("GET", "destination=q")
		r.pass(time.Second)
	}
	is(t, "the bytes left", r.broker.Totals().Bytes, 0)
}

func TestAFiringWaitsForRoom(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" max-messages="2"/></queues>`)
	c := r.connect()
	c.put("q", "tick", "every=1s", "count=3")
	other := c.put("other", "m", "every=1h")
	r.disk.quota = &quota{headroom: 100}
	c.refused(protocol.StoreFull, "PUT", "destination=q", "every=1s")
	c.ok("UNSCHEDULE", "message-id="+other.MessageID)
	r.pass(time.Minute)
	c.waitsFor("store-full")
	is(t, "waiting schedules", r.broker.ScheduleTotals().Waiting, 1)
	r.hasReady("queue://q", 0)

	r.disk.quota = nil
	r.pass(time.Second)
	c.waitsFor("queue-full")
	c.ok("GET", "destination=q")
	r.pass(time.Second)
	r.holds("q", "tick", "tick")
	is(t, "the totals", fmt.Sprintf("%+v", r.broker.ScheduleTotals()), "{Schedules:0 Waiting:0 Firings:3}")
}

func TestAScheduleIsRefusedPastMaxSchedules(t *testing.T) {
	r := newHarness(t, `<limits max-schedules="2"/>`)
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	for range 3 {
		c.put("q", "m", "every=1s", "transaction=t")
	}
	c.pastLimit(protocol.TooLarge, "max-schedules of 2", "COMMIT transaction=t")
	c.put("q", "m", "every=1s", "count=1")
	c.put("q", "m", "every=1h")
	c.pastLimit(protocol.TooLarge, "max-schedules of 2", "PUT destination=q every=1s")
	r.pass(time.Second)
	c.pastLimit(protocol.TooLarge, "max-schedules of 2", "PUT destination=a,b every=1s")
	c.put("q", "m", "every=1s")
}

func TestATransactionsSchedulesCountOnceForEachDestination(t *testing.T) {
	c := newHarness(t, `<limits max-schedules="5"/>`).connect()
	c.ok("BEGIN", "transaction=t")
	c.put("a, b, c", "m", "every=1s", "transaction=t")
	c.put("a, b, c", "m", "every=1s", "transaction=t")
	c.pastLimit(protocol.TooLarge, "max-schedules of 5", "COMMIT transaction=t")
}

func TestAUsersMaxSchedulesLeavesOtherUsersTheirs(t *testing.T) {
	r := newHarness(t, tenants(`max-schedules="3"`))
	ann := r.login("ann")
	ann.put("a, b", "m", "every=1h")
	ann.put("q", "m", "every=1m", "count=1")
	r.crash()
	ann = r.login("ann")
	ann.pastLimit(protocol.TooLarge, `user "ann" has a max-schedules of 3`, "PUT destination=q every=1h")
	r.login("bob").put("q", "m", "every=1h")
	r.pass(time.Minute)
	is(t, "ann's schedules", r.usage("ann").Schedules, 2)
	ann.xa("start")
	ann.put("q", "m", "every=1h", inX)
	ann.xa("prepare")
	ann.pastLimit(protocol.TooLarge, "max-schedules of 3", "PUT destination=q every=1h")
	ann.xa("rollback")
	ann.put("q", "m", "every=1h")
}

func TestAScheduleNeedsAFormatThatEveryNodeReads(t *testing.T) {
	r, cluster := newHarness(t, ""), &mixedCluster{}
	is(t, "the error", r.load(cluster, func(*store.Batch) {}), nil)
	c := r.connect()
	if err := c.ask("PUT", "destination=q", "every=1s").Err; err == nil || !strings.Contains(err.Text, "node b") {
		t.Errorf("got %v", err)
	}
	cluster.upgraded = true
	c.put("q", "m", "every=1s")
	is(t, "the format", r.disk.journal.Format(), store.SkippableFieldsFormat)
}

// The harness fails any step that does more than its quantum.
func TestManySchedulesThatAreDueAtOnceFireInSteps(t *testing.T) {
	const n = 10_000
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", n, func(int) []string { return []string{"cron=1 * * * *", "time-zone=Europe/Amsterdam"} })
	is(t, "schedules", len(c.schedules()), n)

	r.manualTicks = true
	for r.setWall(time.Minute); r.stats("queue://q").Ready == 0; {
		r.step(r.broker.Tick)
	}
	c.ok("PING")
	if fired := r.stats("queue://q").Ready; fired == n {
		t.Error("the PING waited for every firing")
	}
	r.manualTicks = false
	r.settle()
	r.hasReady("queue://q", n)
}
