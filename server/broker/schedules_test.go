package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

// schedules lists all schedules, page by page.
func (c *client) schedules() (all []protocol.ScheduleStats) {
	c.harness.t.Helper()
	for after := ""; ; {
		page := c.ok("SCHEDULES", "after="+after)
		all, after = append(all, page.Stats.Schedules...), page.Next
		if after == "" {
			return all
		}
	}
}

// onlySchedule returns the one schedule that the client may see.
func (c *client) onlySchedule() protocol.ScheduleStats {
	c.harness.t.Helper()
	all := c.schedules()
	is(c.harness.t, "schedules", len(all), 1)
	return all[0]
}

func (c *client) waitsFor(problem string) {
	c.harness.t.Helper()
	if got := c.onlySchedule().Problem; !strings.Contains(got, problem) {
		c.harness.t.Fatalf("the schedule's problem is %q, want %q", got, problem)
	}
}

func (r *harness) hasReady(name string, want int64) {
	r.t.Helper()
	is(r.t, "messages in "+name, r.stats(name).Ready, want)
}

// outage crashes, and starts again after a while.
func (r *harness) outage(d time.Duration) {
	r.now.Wall += d.Milliseconds()
	r.crash()
}

func TestWhenASchedulesFiringsCome(t *testing.T) {
	// The harness starts at 08:00:00 UTC. Each want has the seconds since then, for three minutes.
	for words, want := range map[string][]int64{
		"at=2027-01-15T09:00:30+01:00":                     {30},
		"at=2020-01-01T00:00:00Z":                          {0},
		"at=1800000030000|delay=10s":                       {40},
		"every=50s":                                        {50, 100, 150},
		"every=10s|count=2":                                {10, 20},
		"every=10s|count=2|delay=0":                        {0, 10},
		"every=70s|at=2027-01-15T08:00:20Z":                {20, 90, 160},
		"every=2m|at=2027-01-15T07:00:30Z":                 {0, 30, 150},
		"cron=1,3 8 * * *":                                 {60, 180},
		"cron=2 9 * * *|time-zone=Europe/Amsterdam":        {120},
		"cron=1-9 * * * *|count=2|delay=10s":               {70, 130},
		"cron=* * * * *|at=2027-01-15T08:01:01Z":           {120, 180},
		"cron=2 * * * *|at=2020-01-01T00:00:00Z":           {120},
		"cron=1,2 * * * *|every=10s|count=2":               {60, 70, 120, 130},
		"cron=1 * * * *|every=50s":                         {60, 110, 160},
		"every=1m|delivery-mode=NONPERSISTENT|priority=9":  {60, 120, 180},
		"every=1m|count=2|time-to-live=150s|duplicate-id=": {60, 120},
	} {
		t.Run(words, func(t *testing.T) {
			r := newHarness(t, "")
			start := r.now.Wall
			r.connect().put("q", "tick", strings.Split(words, "|")...)
			for range 18 {
				r.pass(10 * time.Second)
			}
			var got []int64
			for _, m := range r.browse("q") {
				got = append(got, (m.Timestamp-start)/1000)
			}
			equal(t, "firings", got, want)
		})
	}
}

func TestAFiringIsANewMessageWithTheSchedulesHeaders(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	id := c.put("q", "tick", "every=1m", "delay=1s", "key=k", "group=g", "priority=8", "time-to-live=90s", "duplicate-id=d", "@n=1").MessageID
	is(t, "the resend's id", c.put("q", "tick", "every=1m", "duplicate-id=d").MessageID, id)
	is(t, "the listed id", c.onlySchedule().ID, id)
	r.pass(time.Second)
	r.restart()
	r.pass(time.Minute)
	fired := r.browse("q")
	is(t, "firings", len(fired), 2)
	for _, m := range fired {
		is(t, "headers", fmt.Sprintf("%s %s %d %v %s %q %v", m.Key, m.Group, m.Priority.Value, m.TimeToLive, m.XHeaders[0].Value, m.DuplicateID, m.Delay.Set), `k g 8 1m30s 1 "" false`)
	}
	is(t, "distinct ids", len(slices.Compact([]string{id, fired[0].MessageID, fired[1].MessageID})), 3)
	r.pass(31 * time.Second)
	is(t, "the message that has not expired", r.browse("q")[0].MessageID, fired[1].MessageID)
}

func TestOnlyACountedScheduleCatchesUpAfterAnOutageOrAStepOfTheClock(t *testing.T) {
	for name, skip := range map[string]func(*harness, time.Duration){
		"outage": (*harness).outage,
		"step":   func(r *harness, d time.Duration) { r.setWall(d); r.settle() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newHarness(t, "")
			c, start := r.connect(), r.now.Wall
			c.put("counted", "m", "every=1m", "count=7")
			c.put("counted.cron", "m", "cron=1-59 * * * *", "count=20")
			c.put("endless", "m", "every=1m")
			c.put("endless.cron", "m", "cron=1-59 * * * *")
			skip(r, 10*time.Minute+time.Second)
			for queue, want := range map[string]int64{"counted": 7, "counted.cron": 10, "endless": 1, "endless.cron": 1} {
				r.hasReady("queue://"+queue, want)
			}
			left := r.connect().schedules()
			is(t, "schedules left", len(left), 3)
			for _, s := range left {
				is(t, s.Destination+"'s next firing", s.Next, start+11*time.Minute.Milliseconds())
			}
		})
	}
}

func TestAClockThatGoesBackRepeatsNoFiring(t *testing.T) {
	r := newHarness(t, "")
	r.connect().put("q", "m", "cron=1-59 * * * *")
	r.connect().put("q", "m", "every=1m")
	r.pass(time.Minute)
	r.setWall(-5 * time.Minute)
	r.crash()
	for range 5 {
		r.pass(time.Minute)
	}
	r.hasReady("queue://q", 2)
	r.pass(time.Minute)
	r.hasReady("queue://q", 4)
}

func TestAFiringIsNotDeliveredBeforeItsProgressIsSynced(t *testing.T) {
	for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
		r := newHarness(t, "")
		c := r.connect()
		c.subscribe("q")
		c.put("q", "tick", "every=1s", "count=1", "delivery-mode="+mode)
		r.setWall(time.Second)
		r.flow()
		c.gets()
		r.crash()
		r.holds("q", "tick")
		is(t, "schedules", len(r.connect().schedules()), 0)
	}
}

func TestUnscheduleEndsAScheduleForGood(t *testing.T) {
	r := newHarness(t, "")
	r.config.MemoryBytes = 0
	r.connect().put("q", "tick", "every=1s")
	r.restart()
	c := r.connect()
	id := "message-id=" + c.onlySchedule().ID
	r.pass(time.Second)
	r.setWall(time.Second)
	is(t, "jobs that read the message", len(r.jobs), 1)
	c.ok("UNSCHEDULE", id)
	c.refused(protocol.NotFound, "UNSCHEDULE", id)
	r.outage(time.Hour)
	r.holds("q", "tick")
	r.connect().ok("DEL", "destination=q")
	is(t, "the bytes left", r.broker.Totals().Bytes, 0)
}

func TestAScheduleInATransactionStartsAtItsCommit(t *testing.T) {
	for _, size := range []int{0, 32} { // the small quantum makes a large commit
		r := newHarness(t, "")
		r.setQuantum(size)
		c := r.connect()
		for _, end := range []string{"ROLLBACK", "COMMIT"} {
			c.ok("BEGIN", "transaction=t")
			for range 10 {
				c.put("q", end, "every=1s", "count=2", "transaction=t")
			}
			r.pass(time.Second)
			is(t, "schedules before the end", len(c.schedules()), 0)
			c.ok(end, "transaction=t")
		}
		r.hasReady("queue://q", 10)
		r.outage(time.Minute)
		r.holds("q", slices.Repeat([]string{"COMMIT"}, 20)...)
	}
}

func TestAFiringIsRoutedAsThingsThenStand(t *testing.T) {
	r := newHarness(t, `<composite name="alias" to="a, topic://t"/>`)
	r.rules = rules.Open("../../testdata/rules")
	c := r.connect()
	c.put("alias, b", "<orders/>", "every=1s")
	c.subscribe("topic://t")
	r.pass(time.Second)
	c.gets("<orders/>")
	r.holds("a", "<orders/>")
	r.reload(`<route from="b" rule="orders-to-json" to="json"/>`)
	c.put("b", "<orders/>", "every=1s")
	r.pass(time.Second)
	r.holds("alias", "<orders/>")
	r.holds("b", "<orders/>")
	c.put("b", "<orders/>")
	transformed := r.browse("json")
	r.holds("json", slices.Repeat([]string{transformed[2].Body}, 3)...)
	c.refused(protocol.RuleFailed, "PUT", "destination=b", "body=no XML", "every=1s")
}

func TestAScheduleEndsWithItsTemporaryDestination(t *testing.T) {
	r := newHarness(t, "")
	c, owner := r.connect(), r.connect()
	temporary := owner.ok("CREATE", "destination=temp-queue://").Destination
	owner.subscribe(temporary)
	c.put(temporary, "alone", "every=1s")
	c.put(temporary+", q", "shared", "every=2s")
	r.pass(time.Second)
	owner.gets("alone")
	owner.hangUp()
	r.pass(time.Second)
	is(t, "the schedule that is left", c.onlySchedule().Every, 2000)
	r.holds("q", "shared")
	c.refused(protocol.NotFound, "PUT", "destination="+temporary, "every=1s")
}

func TestAScheduleOutlivesCompaction(t *testing.T) {
	r := newHarness(t, "")
	r.connect().put("jobs", "tick", "cron=1-59 * * * *", "time-zone=Asia/Tokyo", "count=3")
	r.pass(time.Minute)
	before := r.connect().onlySchedule()
	r.compact()
	r.crash()
	is(t, "the schedule", r.connect().onlySchedule(), before)
	r.pass(time.Hour)
	r.holds("jobs", "tick", "tick", "tick")
}

func TestABadScheduleIsRefusedWithItsCause(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.pastLimit(protocol.BadHeader, "at is", "PUT destination=q at=tomorrow", "PUT destination=q at=2030-01-31T08:00:00", "PUT destination=q at=1969-01-01T00:00:00Z")
	c.pastLimit(protocol.BadHeader, "every is", "PUT destination=q every=0", "PUT destination=q every=-1s")
	c.pastLimit(protocol.BadHeader, "count is", "PUT destination=q every=1s count=0", "PUT destination=q every=1s count=2147483648")
	c.pastLimit(protocol.BadHeader, "count needs", "PUT destination=q count=2", "PUT destination=q at=0 count=2")
	c.pastLimit(protocol.BadHeader, "time-zone", "PUT destination=q every=1s time-zone=UTC", "PUT destination=q cron=@daily time-zone=CEST")
	c.pastLimit(protocol.BadHeader, "cron is", "PUT destination=q cron=daily")
	c.pastLimit(protocol.BadHeader, "twice", "PUT destination=q every=1s every=2s")
	c.pastLimit(protocol.BadHeader, "reply-to cannot be auto", "PUT destination=q every=1s reply-to=auto")
	c.pastLimit(protocol.BadHeader, "every", "GET destination=q every=1s")
	c.pastLimit(protocol.BadHeader, "after is", "SCHEDULES after=?")
	c.pastLimit(protocol.BadHeader, "needs a message-id", "UNSCHEDULE")
	is(t, "schedules", len(c.schedules()), 0)
}
