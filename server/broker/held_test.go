package broker_test

import (
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/internal/extension"
)

// submit runs a request that an adapter made, and returns its reply.
func (c *client) submit(r protocol.Request) *protocol.Reply {
	c.harness.t.Helper()
	contents := []string{broker.Prepare(&r, c.harness.config)}
	c.harness.step(func() { c.harness.broker.Submit(c.conn, []protocol.Request{r}, contents) })
	c.harness.settle()
	return c.reply()
}

// hold sends a held ACK or NACK in the transaction "t", and checks its error code, which is "" for an OK.
func (c *client) hold(command protocol.Command, d *protocol.Reply, want protocol.Code) {
	c.harness.t.Helper()
	var got protocol.Code
	if r := c.submit(protocol.Request{Command: command, Flags: extension.FlagHold, Transaction: "t", AckIDs: []string{d.AckID}}); r.Err != nil {
		got = r.Err.Code
	}
	is(c.harness.t, "the error", got, want)
}

// consumerInTransaction returns a client that has begun the transaction "t", and has been delivered the bodies from the queue "q".
func consumerInTransaction(r *harness, bodies ...string) (*client, []*protocol.Reply) {
	c := r.connect()
	for _, body := range bodies {
		c.put("q", body)
	}
	c.subscribe("q", "subscription=s", "prefetch=2", "ack-timeout=1m")
	c.ok("BEGIN", "transaction=t")
	return c, c.gets(bodies...)
}

func TestAHeldAckMakesRoomAtOnceAndTakesEffectAtCommit(t *testing.T) {
	r := newHarness(t, "")
	c, d := consumerInTransaction(r, "a", "b")
	c.put("q", "c")
	c.gets()
	c.hold(protocol.Ack, d[0], "")
	c.gets("c")
	r.holds("q", "a", "b", "c")
	c.ok("COMMIT", "transaction=t")
	r.crash()
	r.holds("q", "b", "c")
}

func TestARollbackLeavesHeldDeliveriesWithTheClient(t *testing.T) {
	r := newHarness(t, "")
	c, d := consumerInTransaction(r, "a", "b")
	c.hold(protocol.Ack, d[0], "")
	c.hold(protocol.Nack, d[1], "")
	c.ok("ROLLBACK", "transaction=t")
	c.gets()
	c.ack(d...)
	r.holds("q")
}

func TestAHeldNackWaitsForCommitAndCountsAFailure(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" max-failures="1"/></queues>`)
	c, d := consumerInTransaction(r, "a")
	c.hold(protocol.Nack, d[0], "")
	r.holds("q", "a")
	c.ok("COMMIT", "transaction=t")
	r.crash()
	r.holds("q")
	r.holds("DLQ.q", "a")
}

func TestAHeldAckOutlastsItsSubscriptionAndAHeldNackNeedNot(t *testing.T) {
	r := newHarness(t, "")
	c, d := consumerInTransaction(r, "a", "b")
	c.hold(protocol.Ack, d[0], "")
	c.hold(protocol.Nack, d[1], "")
	c.ok("UNSUBSCRIBE", "subscription=s")
	other := r.connect()
	other.subscribe("q")
	other.gets("b")
	c.ok("COMMIT", "transaction=t")
	other.gets()
	r.holds("q", "b")
}

func TestAHeldAckThatTimesOutFailsTheCommit(t *testing.T) {
	r := newHarness(t, "")
	c, d := consumerInTransaction(r, "a")
	c.put("out", "result", "transaction=t")
	c.hold(protocol.Ack, d[0], "")
	r.pass(time.Minute + time.Second)
	c.refused(protocol.StaleAck, "COMMIT", "transaction=t")
	r.holds("q", "a")
	r.holds("out")
}

func TestAStaleHeldAckFailsTheCommitAndAStaleHeldNackDoesNot(t *testing.T) {
	c, d := consumerInTransaction(newHarness(t, ""), "a")
	c.ack(d[0])
	c.hold(protocol.Nack, d[0], protocol.StaleAck)
	c.ok("COMMIT", "transaction=t")
	c.ok("BEGIN", "transaction=t")
	c.hold(protocol.Ack, d[0], protocol.StaleAck)
	c.refused(protocol.StaleAck, "COMMIT", "transaction=t")
}

func TestHeldRequestsCountTowardsMaxTransactionOps(t *testing.T) {
	c, d := consumerInTransaction(newHarness(t, `<limits max-transaction-ops="1"/>`), "a", "b")
	c.hold(protocol.Nack, d[0], "")
	c.hold(protocol.Ack, d[1], protocol.TooLarge)
}

func TestAHeldNackLeavesMaxTransactionOpsToThePuts(t *testing.T) {
	r := newHarness(t, `<limits max-transaction-ops="2"/>`)
	c, d := consumerInTransaction(r, "a", "b")
	c.hold(protocol.Nack, d[0], "")
	c.put("out", "first", "transaction=t")
	c.put("out", "second", "transaction=t")
	c.hold(protocol.Nack, d[1], "")
	c.ok("COMMIT", "transaction=t")
	r.holds("out", "first", "second")
}

func TestAMessageThatArrivesExpiredIsDeadLetteredAndNeverDelivered(t *testing.T) {
	r := newHarness(t, `<queues><queue name="&gt;" expired="dead-letter"/></queues>`)
	c := r.connect()
	c.subscribe("watched")
	for _, queue := range []string{"watched", "unwatched"} {
		reply := c.submit(protocol.Request{Command: protocol.Put, Message: protocol.Message{
			Destination: queue, Body: "late", State: extension.StateExpired, Delay: protocol.Some(time.Hour),
		}})
		is(t, "the status", reply.Status, protocol.StatusOK)
		c.gets()
		r.pass(time.Second)
		c.gets()
		r.holds("DLQ."+queue, "late")
	}
	is(t, "expired", r.stats("queue://watched").Expired, 1)
}
