package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// The helpers' XA transaction has the id "x".
const inX = "transaction=x"

func (c *client) xa(action string, words ...string) *protocol.Reply {
	c.harness.t.Helper()
	return c.ok("XA", append(words, "action="+action, inX)...)
}

// xaRefused checks an error's code, and what it says of the transaction's state.
func (c *client) xaRefused(action string, code protocol.Code, state protocol.State) {
	c.harness.t.Helper()
	if r := c.ask("XA", "action="+action, inX); r.Err == nil || r.Err.Code != code || r.State != state {
		c.harness.t.Fatalf("XA %s: error %v, state %q; want %s, %q", action, r.Err, r.State, code, state)
	}
}

func (c *client) recover() (list []string) {
	c.harness.t.Helper()
	for _, tx := range c.ok("XA", "action=recover").Stats.Transactions {
		list = append(list, tx.XID+":"+string(tx.State))
	}
	return list
}

func (r *harness) recover() []string {
	r.t.Helper()
	c := r.connect()
	defer c.hangUp()
	return c.recover()
}

// startTransfer starts a transaction that takes the message "input" from the queue in, and sends "output" to a destination.
func (c *client) startTransfer(to string, words ...string) *client {
	c.harness.t.Helper()
	c.put("in", "input", "group=g")
	c.xa("start")
	c.ok("ACK", "ack-id="+c.ok("GET", "destination=in", "ack=client").AckID, inX)
	c.put(to, "output", append(words, inX)...)
	return c
}

func (c *client) prepareTransfer(to string, words ...string) *client {
	c.harness.t.Helper()
	is(c.harness.t, "the vote", c.startTransfer(to, words...).xa("prepare").State, protocol.StatePrepared)
	return c
}

func (r *harness) hasNothingToGet(queue string) {
	r.t.Helper()
	is(r.t, "a GET from "+queue, r.connect().ask("GET", "destination="+queue).Status, protocol.StatusEmpty)
}

// withAndWithoutCrash runs a test twice. The function that the test is given loses power in one of the runs.
func withAndWithoutCrash(t *testing.T, settings string, test func(r *harness, mayCrash func())) {
	t.Run("running", func(t *testing.T) { test(newHarness(t, settings), func() {}) })
	t.Run("crashed", func(t *testing.T) {
		r := newHarness(t, settings)
		test(r, r.crash)
	})
}

func TestAPreparedBranchKeepsItsMessagesAndTheirGroupFromEverybody(t *testing.T) {
	withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
		r.connect().prepareTransfer("out").hangUp()
		r.connect().put("in", "next", "group=g")
		mayCrash()
		r.pass(24 * time.Hour)
		r.hasNothingToGet("in")
		r.hasNothingToGet("out")
		c := r.connect()
		rows := c.ok("XA", "action=recover").Stats.Transactions
		equal(r.t, "in doubt", rows, []protocol.TransactionStats{{XID: "x", State: protocol.StatePrepared, Prepared: 1_800_000_000_000, Sent: 1, Received: 1}})
		is(r.t, "the totals", r.broker.BranchTotals(), broker.BranchTotals{InDoubt: 1, OldestMilliseconds: (24 * time.Hour).Milliseconds()})
		is(r.t, "a repeated vote", c.xa("prepare").State, protocol.StatePrepared)
		c.xa("commit")
		c.xaRefused("commit", protocol.NotFound, "")
		r.holds("out", "output")
		is(r.t, "the group's next message", c.ok("GET", "destination=in").Body, "next")
		is(r.t, "the totals", r.broker.BranchTotals(), broker.BranchTotals{})
		r.checkNoCommitRecords()
	})
}

func TestARolledBackBranchRedeliversItsInput(t *testing.T) {
	withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
		r.connect().prepareTransfer("out")
		mayCrash()
		c := r.connect()
		c.xa("rollback")
		r.holds("out")
		again := c.ok("GET", "destination=in")
		is(r.t, "the body", again.Body, "input")
		is(r.t, "the delivery count", again.DeliveryCount, 2)
		r.checkNoCommitRecords()
	})
}

func TestNoAnswerAboutABranchComesBeforeItsSync(t *testing.T) {
	r := newHarness(t, "")
	c, other, watcher := r.connect().startTransfer("out"), r.connect(), r.connect()
	watcher.subscribe("out")
	for _, round := range [][2]string{{"prepare", "prepare"}, {"commit", "commit"}} {
		c.send("XA", "action="+round[0], inX)
		other.send("XA", "action="+round[1], inX)
		r.flow()
		is(t, "answers before the sync", len(c.replies)+len(other.replies)+len(watcher.pushes), 0)
		r.settle()
		is(t, "the error", c.reply().Err, nil)
		if repeated := other.reply(); round[1] == "commit" {
			is(t, "the repeated commit", repeated.Err.Code, protocol.NotFound)
		}
	}
	watcher.gets("output")
}

func TestAPreparedBranchHoldsItsRoom(t *testing.T) {
	limits := map[string]protocol.Code{
		`<queues><queue name="out" max-messages="1"/></queues>`: protocol.QueueFull,
		`<max-store>1KiB</max-store>`:                           protocol.StoreFull,
	}
	for settings, code := range limits {
		withAndWithoutCrash(t, settings, func(r *harness, mayCrash func()) {
			large := "@padding=" + strings.Repeat("x", 600)
			r.connect().prepareTransfer("out", large)
			mayCrash()
			c := r.connect()
			c.refused(code, "PUT", "destination=out", large)
			c.xa("rollback")
			c.put("out", "other", large)
			c.xa("start")
			c.put("out", "output", large, inX)
			c.xaRefused("prepare", code, protocol.StateRolledBack)
			c.xaRefused("rollback", protocol.NotFound, "")
		})
	}
}

func TestAPreparedBranchEndsOnADiskWithNoRoomAtAll(t *testing.T) {
	for action, queue := range map[string]string{"commit": "out", "rollback": "in"} {
		withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
			r.connect().prepareTransfer("out", "duplicate-id=d")
			mayCrash()
			c := r.connect()
			r.pass(time.Second)
			r.disk.quota = &quota{}
			c.xaRefused("force-commit", protocol.StoreFull, protocol.StatePrepared)
			c.xa(action)
			r.crash()
			is(r.t, "the messages left", r.countMessages(), 1)
			is(r.t, "the messages in "+queue, len(r.browse(queue)), 1)
		})
	}
}

func TestABranchThatOnlyAcknowledgesDrainsAFullDisk(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect().startTransfer("out")
	r.pass(time.Second)
	r.disk.quota = &quota{settlement: 2000}
	c.xaRefused("prepare", protocol.StoreFull, protocol.StateRolledBack)
	c.xa("start")
	c.ok("ACK", "ack-id="+c.ok("GET", "destination=in", "ack=client").AckID, inX)
	c.xa("prepare")
	c.xa("commit")
	r.holds("in")
}

func TestAPreparedBranchCommitsWhateverHappensToItsQueues(t *testing.T) {
	withAndWithoutCrash(t, users{"app": `send=">" receive=">"`}.String(), func(r *harness, mayCrash func()) {
		root := r.login("root")
		root.subscribe("topic://t", "durable", "name=stays", "prefetch=0")
		root.subscribe("topic://t", "durable", "name=goes", "prefetch=0")
		root.hangUp()
		r.login("app").prepareTransfer("out, topic://t")
		mayCrash()
		root = r.login("root")
		is(r.t, "the messages purged", root.ok("DEL", "destination=in, out").Count.Value, 0)
		root.ok("DEL", "destination=subscription://stays")
		root.refused(protocol.InUse, "DEL", "destination=out", "remove")
		root.refused(protocol.InUse, "DEL", "destination=in", "remove")
		root.ok("DEL", "destination=subscription://goes", "remove")
		root.subscribe("topic://t", "durable", "name=late", "prefetch=0")
		root.put("out", "other")
		r.reload(users{"app": `send="elsewhere"`}.String() + `<queues><queue name="out" max-messages="1"/></queues>`)
		r.login("app").xa("commit")
		for name, want := range map[string]int64{"queue://in": 0, "queue://out": 2, "subscription://stays": 1, "subscription://late": 0} {
			is(r.t, name, messagesOf(r.stats(name)), want)
		}
		is(r.t, "the messages in all", r.countMessages(), 3)
		root.ok("DEL", "destination=in, out", "remove")
	})
}

func TestTheClockActsOnAPreparedBranchsMessagesAtItsCommit(t *testing.T) {
	withAndWithoutCrash(t, `<queues><queue name=">" expired="dead-letter"/></queues>`, func(r *harness, mayCrash func()) {
		c := r.connect().startTransfer("short", "time-to-live=1m")
		c.put("later", "delayed", "delay=2h", inX)
		c.xa("prepare")
		mayCrash()
		r.pass(time.Hour)
		r.holds("DLQ.short")
		r.connect().xa("commit")
		r.holds("DLQ.short", "output")
		r.hasNothingToGet("later")
		r.pass(time.Hour)
		is(r.t, "the body", r.connect().ok("GET", "destination=later").Body, "delayed")
	})
}

func TestADuplicateIDIsRefusedWhileItsBranchIsInDoubt(t *testing.T) {
	for action, kept := range map[string]string{"commit": "output", "rollback": "again"} {
		withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
			r.connect().prepareTransfer("out", "duplicate-id=d")
			mayCrash()
			c := r.connect()
			c.refused(protocol.InUse, "PUT", "destination=out", "duplicate-id=d")
			c.ok("BEGIN", "transaction=t")
			c.put("out", "again", "duplicate-id=d", "transaction=t")
			c.refused(protocol.InUse, "COMMIT", "transaction=t")
			c.put("other", "unrelated", "duplicate-id=d")
			c.xa(action)
			is(r.t, "duplicate", c.put("out", "again", "duplicate-id=d").Duplicate, action == "commit")
			r.holds("out", kept)
		})
	}
}

func TestABranchThatAcknowledgesADeadLetterFreesItsHeldGroupAtTheCommit(t *testing.T) {
	withAndWithoutCrash(t, `<queues><queue name="q" group-on-dead="hold"/></queues>`, func(r *harness, mayCrash func()) {
		c := r.connect()
		c.put("q", "bad", "group=g")
		c.put("q", "next", "group=g")
		c.nack(c.ok("GET", "destination=q", "ack=client"), "dead")
		c.xa("start")
		c.ok("ACK", "ack-id="+c.ok("GET", "destination=DLQ.q", "ack=client").AckID, inX)
		c.xa("prepare")
		mayCrash()
		r.hasNothingToGet("q")
		r.hasNothingToGet("DLQ.q")
		c = r.connect()
		c.xa("commit")
		is(r.t, "the body", c.ok("GET", "destination=q").Body, "next")
	})
}

func TestABranchsMessageThatASelectorFailedOnIsDeadLetteredAtTheCommit(t *testing.T) {
	withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
		c := r.connect()
		c.subscribe("topic://t", "durable", "name=s", xpathSelector, "prefetch=0")
		c.xa("start")
		c.put("topic://t", entityBomb(), inX)
		c.put("topic://t", "<a/>", inX)
		c.xa("prepare")
		mayCrash()
		r.holds("DLQ.t")
		r.connect().xa("commit")
		r.holds("subscription://s", "<a/>")
		r.holds("DLQ.t", entityBomb())
	})
}

func TestConnectionsShareABranch(t *testing.T) {
	r := newHarness(t, "")
	first, second := r.connect().startTransfer("out"), r.connect()
	second.subscribe("topic://t", "no-local")
	first.subscribe("topic://t", "no-local")
	second.xaRefused("start", protocol.InUse, "")
	second.xaRefused("end", protocol.OutOfSequence, "")
	second.xa("join")
	second.xa("join")
	second.put("topic://t", "from the second", inX)
	second.xa("end")
	first.xaRefused("prepare", protocol.OutOfSequence, "")
	second.xa("end")
	first.xaRefused("commit", protocol.OutOfSequence, "")
	first.xa("commit-one-phase")
	first.gets("from the second")
	second.gets()
	r.holds("in")
	r.holds("out", "output")
}

func TestABranchThatCannotBePreparedIsRolledBack(t *testing.T) {
	failures := map[string]struct {
		cause func(r *harness, c *client)
		code  protocol.Code
	}{
		"a timeout":         {func(r *harness, _ *client) { r.pass(5*time.Minute + time.Second) }, protocol.NotFound},
		"an end that fails": {func(_ *harness, c *client) { c.xa("end", "reason=no stock") }, protocol.OutOfSequence},
		"a PUT that fails":  {func(_ *harness, c *client) { c.refused(protocol.BadDestination, "PUT", "destination=a..b", inX) }, protocol.BadDestination},
		"a local COMMIT":    {func(_ *harness, c *client) { c.refused(protocol.OutOfSequence, "COMMIT", inX) }, protocol.OutOfSequence},
		"a PUT after the end": {func(_ *harness, c *client) {
			c.xa("end")
			c.refused(protocol.OutOfSequence, "PUT", "destination=out", inX)
		}, protocol.OutOfSequence},
		"a member that closes": {func(r *harness, _ *client) {
			other := r.connect()
			other.xa("join")
			other.xa("end")
			other.hangUp()
		}, protocol.NotFound},
	}
	for name, failure := range failures {
		for _, action := range []string{"prepare", "commit-one-phase"} {
			t.Run(name+" and "+action, func(t *testing.T) {
				r := newHarness(t, "")
				c := r.connect().startTransfer("out")
				failure.cause(r, c)
				c.xaRefused("start", protocol.InUse, "")
				c.xaRefused("join", failure.code, protocol.StateRolledBack)
				c.xaRefused(action, failure.code, protocol.StateRolledBack)
				r.holds("out")
				is(t, "the body", c.ok("GET", "destination=in").Body, "input")
				c.xa("start")
				is(t, "the vote", c.xa("prepare").State, protocol.StateReadOnly)
				c.xaRefused("commit", protocol.NotFound, "")
			})
		}
	}
}

func TestAnUnpreparedBranchGivesUpItsInputAtItsTimeoutOrWithItsConnection(t *testing.T) {
	r := newHarness(t, `<limits xa-timeout="10s"/>`)
	c := r.connect().startTransfer("out")
	r.pass(9 * time.Second)
	r.hasNothingToGet("in")
	r.pass(2 * time.Second)
	c.refused(protocol.NotFound, "PUT", "destination=out", inX)
	c.xa("rollback")
	c.xa("start", "time-to-live=1h")
	c.ok("ACK", "ack-id="+c.ok("GET", "destination=in", "ack=client").AckID, inX)
	r.pass(time.Minute)
	r.hasNothingToGet("in")
	c.hangUp()
	r.pass(time.Minute)
	c = r.connect()
	c.xaRefused("prepare", protocol.NotFound, "")
	is(t, "the body", c.ok("GET", "destination=in").Body, "input")
}

func TestAForcedOutcomeIsReportedUntilItIsForgotten(t *testing.T) {
	outcomes := map[string]protocol.State{"force-commit": protocol.StateHeuristicCommit, "force-rollback": protocol.StateHeuristicRollback}
	for action, state := range outcomes {
		withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
			c := r.connect().prepareTransfer("out")
			c.xaRefused("forget", protocol.OutOfSequence, protocol.StatePrepared)
			c.xa(action)
			mayCrash()
			c = r.connect()
			is(r.t, "committed", len(r.browse("out")) == 1, action == "force-commit")
			is(r.t, "rolled back", c.ask("GET", "destination=in").HasMessage, action == "force-rollback")
			for _, refused := range []string{"commit", "rollback", "prepare", "force-commit", "force-rollback"} {
				c.xaRefused(refused, protocol.OutOfSequence, state)
			}
			equal(r.t, "recovered", c.recover(), []string{"x:" + string(state)})
			is(r.t, "the totals", r.broker.BranchTotals(), broker.BranchTotals{Heuristic: 1})
			c.xa("forget")
			mayCrash()
			equal(r.t, "recovered", r.recover(), nil)
			is(r.t, "the totals", r.broker.BranchTotals(), broker.BranchTotals{})
			r.checkNoCommitRecords()
		})
	}
}

func TestABranchIsItsUsersAndAnAdministratorsToResolve(t *testing.T) {
	r := newHarness(t, users{"app": `send=">" receive=">"`, "other": `send=">" receive=">" admin="out"`}.String())
	app := r.login("app").startTransfer("out")
	app.xa("end")
	for _, action := range []string{"join", "prepare", "commit-one-phase"} {
		r.login("root").xaRefused(action, forbidden, "")
	}
	app.xa("prepare")
	r.crash()
	app, other, root := r.login("app"), r.login("other"), r.login("root")
	for _, action := range []string{"start", "commit", "rollback", "forget", "force-commit", "force-rollback"} {
		other.xaRefused(action, forbidden, "")
	}
	app.xaRefused("force-commit", forbidden, "")
	equal(t, "what another user recovers", other.recover(), nil)
	equal(t, "what its user recovers", app.recover(), []string{"x:prepared"})
	equal(t, "what an administrator recovers", root.recover(), []string{"x:prepared"})
	root.xa("commit")
}

func TestAVeryLargeBranchKeepsToTheQuantum(t *testing.T) {
	const messages = 12_000
	for action, queue := range map[string]string{"commit": "out", "rollback": "in"} {
		r := newHarness(t, "")
		c := r.connect()
		c.putMany("in", messages, func(int) []string { return []string{"delivery-mode=NONPERSISTENT"} })
		c.subscribe("in", fmt.Sprint("prefetch=", messages))
		c.xa("start")
		for _, d := range c.pushes {
			c.send("ACK", "ack-id="+d.AckID, inX, "quiet")
		}
		c.putMany("out", messages, func(i int) []string {
			return []string{inX, "delivery-mode=NONPERSISTENT", fmt.Sprint("duplicate-id=", i)}
		})
		c.xa("prepare")
		c.hangUp()
		r.connect().xa(action)
		is(t, "the messages in "+queue, messagesOf(r.stats("queue://"+queue)), messages)
		is(t, "the messages in all", r.countMessages(), messages)
	}
}

func messagesOf(s protocol.DestinationStats) int64 { return s.Ready + s.Delayed + s.InFlight }

// countMessages counts those of all queues and durable subscriptions.
func (r *harness) countMessages() (n int64) {
	for _, d := range r.broker.Statistics().Destinations {
		if !strings.HasPrefix(d.Name, "topic:") {
			n += messagesOf(d)
		}
	}
	return n
}

func TestAPreparedBranchCountsAgainstItsUsersMaxStore(t *testing.T) {
	withAndWithoutCrash(t, tenants(`max-store="1000"`), func(r *harness, mayCrash func()) {
		large := "@padding=" + strings.Repeat("x", 600)
		r.login("ann").prepareTransfer("out", large)
		mayCrash()
		ann := r.login("ann")
		ann.refused(protocol.StoreFull, "PUT", "destination=out", large)
		ann.xa("rollback")
		ann.put("out", "other", large)
	})
}

func TestABranchCannotAcknowledgeALinkedBrokersMessage(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.put(a, "in", "1")
	c := n.subscriber(b, "in")
	c.xa("start")
	n.ok(c, "ACK", inX, "ack-id="+c.gets("1")[0].AckID)
	c.xaRefused("prepare", protocol.BadDestination, protocol.StateRolledBack)
	n.settle()
	c.gets("1")
	a.holds("in", "1")
}

func TestAPreparedBranchDoesNotKeepItsQueuesBodiesInTheCache(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.xa("start")
	c.put("q0, q1, q2, q3", "first", inX, "delivery-mode=NONPERSISTENT")
	c.xa("prepare")
	bodies := fillStalled(c, "q")
	r.sweepCache()
	if cached := r.broker.CachedBytes(); cached > smallCacheBytes/2 {
		t.Errorf("the cache still holds %d bytes", cached)
	}
	c.xa("commit")
	c.drains("0", append([]string{"first"}, bodies...))
}
