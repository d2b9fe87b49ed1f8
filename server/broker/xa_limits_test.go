package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// prepareSend answers with the vote on a transaction of one message.
func (c *client) prepareSend(xid, to, body string) *protocol.Reply {
	c.harness.t.Helper()
	c.ok("XA", "action=start", "transaction="+xid)
	c.put(to, body, "transaction="+xid)
	return c.ask("XA", "action=prepare", "transaction="+xid)
}

func TestAPreparedPublicationCountsAgainstMaxStoreWithoutADurableSubscription(t *testing.T) {
	for _, settings := range []string{tenants(`max-store="1KiB"`), tenants(`max-store="1GiB"`) + `<max-store>1KiB</max-store>`} {
		r := newHarness(t, settings)
		ann, listener, body := r.login("ann"), r.login("bob"), strings.Repeat("x", 600)
		listener.subscribe("topic://t")
		is(t, "the first error", ann.prepareSend("1", "topic://t", body).Err, nil)
		is(t, "the error in a store that is not past its limit", ann.prepareSend("2", "topic://t", body).Err, nil)
		refused := ann.prepareSend("3", "topic://t", body)
		if refused.Err == nil || refused.Err.Code != protocol.StoreFull || refused.State != protocol.StateRolledBack {
			t.Fatalf("the third prepare: error %v, state %q", refused.Err, refused.State)
		}
		ann.refused(protocol.StoreFull, "PUT", "destination=q", "body=m")
		ann.ok("XA", "action=commit", "transaction=1")
		ann.ok("XA", "action=rollback", "transaction=2")
		listener.gets(body)
		is(t, "the stored bytes", r.broker.Totals().Bytes, 0)
		is(t, "ann's stored bytes", r.usage("ann").StoredBytes, 0)
	}
}

func TestOneUserCannotTakeEveryPlaceForAPreparedBranch(t *testing.T) {
	r := newHarness(t, tenants(""))
	ann := r.login("ann")
	for i := range 2000 {
		is(t, "the error", ann.prepareSend(fmt.Sprint(i), "q", "m").Err, nil)
	}
	r.crash()
	ann = r.login("ann")
	if err := ann.prepareSend("more", "q", "m").Err; err == nil || !strings.Contains(err.Text, `user "ann" has the limit of 2000`) {
		t.Fatalf("got %v", err)
	}
	is(t, "bob's error", r.login("bob").prepareSend("bob's", "q", "m").Err, nil)
	ann.ok("XA", "action=commit", "transaction=0")
	is(t, "the error after a commit", ann.prepareSend("more", "q", "m").Err, nil)
}

func TestAPreparedPublicationKeepsTheBacklogOfAForwardThatIsRemoved(t *testing.T) {
	withAndWithoutCrash(t, `<forward to="b" mode="store" destinations="topic://t"/>`, func(r *harness, mayCrash func()) {
		r.connect().prepareTransfer("topic://t")
		r.reload("")
		mayCrash()
		r.connect().xa("commit")
		r.holds("subscription://@store/b:9667", "output")
	})
}

func TestAPurgeOrAMoveThatACommitOvertakesTakesNoneOfItsMessages(t *testing.T) {
	for command, words := range map[string][]string{"DEL": nil, "MOVE": {"to=elsewhere"}} {
		withAndWithoutCrash(t, "", func(r *harness, mayCrash func()) {
			c := r.connect()
			c.xa("start")
			for priority := range 10 {
				c.put("q", "prepared", inX, fmt.Sprint("priority=", priority))
			}
			c.xa("prepare")
			c.put("q", "other")
			mayCrash()
			admin, manager := r.connect(), r.connect()
			admin.send(command, append(words, "destination=q", "selector=JMSPriority >= 0")...) // which waits for a job
			manager.send("XA", "action=commit", inX)
			r.commit(len(r.disk.held))
			r.step(r.broker.Tick)
			is(r.t, "the messages before the job", messagesOf(r.broker.Statistics().Destinations[0]), 11)
			r.settle()
			is(r.t, "the messages taken", admin.reply().Count.Value, 1)
			r.hasReady("queue://q", 10)
		})
	}
}
