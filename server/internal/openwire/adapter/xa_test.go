package adapter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

var out = queue("out")

// A branch is one connection's view of an XA transaction.
type branch struct{ local }

func branchOn(c *openwiretest.Client, global string) branch {
	return branch{local{c, &openwire.TransactionID{XA: true, Format: -7, Global: global, Branch: "\x00\xff"}}}
}

// work begins the branch, acknowledges the dispatches, sends the text to the queue out, and ends the branch.
func (tx branch) work(text string, dispatches ...*openwire.MessageDispatch) branch {
	tx.client.Write(tx.info(openwire.Begin))
	if len(dispatches) > 0 {
		tx.ack(dispatches...)
	}
	if text != "" {
		tx.send(out, text)
	}
	return tx.call(openwire.End)
}

func (tx branch) call(operation openwire.TransactionOperation) branch {
	tx.client.Call(tx.info(operation))
	return tx
}

func (tx branch) expectVote(t *testing.T, want int32) branch {
	t.Helper()
	response := tx.client.Request(tx.info(openwire.Prepare))
	if vote, ok := response.(*openwire.IntegerResponse); !ok || vote.Result != want {
		t.Fatalf("the prepare was answered with %+v; want the vote %d", response, want)
	}
	return tx
}

func (tx branch) expectError(t *testing.T, operation openwire.TransactionOperation, code int, cause string) {
	t.Helper()
	response := tx.client.Request(tx.info(operation))
	refusal, ok := response.(*openwire.ExceptionResponse)
	if !ok {
		t.Fatalf("operation %d was answered with %+v; want the error %d", operation, response, code)
	}
	if e := refusal.Exception; e.Class != "javax.transaction.xa.XAException" || !strings.Contains(e.Text, cause) ||
		!strings.HasSuffix(e.Text, fmt.Sprint("xaErrorCode:", code)) {
		t.Fatalf("operation %d was answered with %+v; want the error %d with %q", operation, *e, code, cause)
	}
}

func expectRecovered(t *testing.T, c *openwiretest.Client, want ...branch) {
	t.Helper()
	got := c.Request(&openwire.TransactionInfo{Operation: openwire.Recover}).(*openwire.DataArrayResponse).Data
	if got == nil || len(got) != len(want) {
		t.Fatalf("recovered %#v; want an array of %d", got, len(want))
	}
	for i := range got {
		if id := got[i].(*openwire.TransactionID); *id != *want[i].id {
			t.Errorf("recovered %+v; want %+v", id, want[i].id)
		}
	}
}

func receiveOwn(c *openwiretest.Client, texts ...string) []*openwire.MessageDispatch {
	c.Send(q, texts...)
	c.Consume(q, 1000)
	return c.Receive(texts...)
}

func TestAPreparedBranchOutlivesItsClientAndARestart(t *testing.T) {
	b := start(t, "")
	c := b.connect()
	expectRecovered(t, c)
	d := receiveOwn(c, "a", "b")
	committed, rolledBack := branchOn(c, "1").work("A", d[0]).expectVote(t, 0), branchOn(c, "2").work("B", d[1]).expectVote(t, 0)
	c.Call(closing(c, 0))
	other := b.native().Begin()
	_ = other.Put("elsewhere", client.Message{})
	must(other.Prepare(t.Context(), "1:no:xid"))
	b.Restart()

	c = b.connect()
	c.Consume(q, 10)
	expectRecovered(t, c, committed, rolledBack)
	c.ExpectQueue("out")
	branchOn(c, "1").call(openwire.CommitTwoPhase).expectError(t, openwire.CommitTwoPhase, -4, "-7:31:00ff")
	branchOn(c, "2").call(openwire.Rollback)
	expectRedeliveries(t, c.Receive("b"), 1)
	c.ExpectQueue("out", "A")
	expectRecovered(t, c)
}

func TestABranchThatEndsWithoutEffectLeavesItsMessagesWithTheClient(t *testing.T) {
	c := start(t, "").connect()
	d := receiveOwn(c, "a")
	branchOn(c, "1").work("undone", d...).rollBack()
	branchOn(c, "2").work("undone", d...).expectVote(t, 0).rollBack()
	for _, operation := range []openwire.TransactionOperation{openwire.Prepare, openwire.CommitOnePhase} {
		doomed := branchOn(c, "3").call(openwire.Begin)
		doomed.ack(d...).send(queue("a..b"), "x")
		doomed.call(openwire.End).expectError(t, operation, 100, "empty part")
	}
	branchOn(c, "4").work("").expectVote(t, 3)
	c.ExpectNothing()
	last := branchOn(c, "5").work("resumed", d...).work("done")
	last.expectError(t, openwire.CommitTwoPhase, -6, "not prepared")
	last.commit()
	c.ExpectQueue("out", "resumed", "done")
	c.ExpectQueue("q")
}

func TestAForcedOutcomeIsAHeuristicError(t *testing.T) {
	b := start(t, "")
	c := b.connect()
	d := receiveOwn(c, "a", "b")
	committed, rolledBack := branchOn(c, "1").work("A", d[0]).expectVote(t, 0), branchOn(c, "2").work("B", d[1]).expectVote(t, 0)
	must(0, b.native().ForceCommit(t.Context(), "-7:31:00ff"))
	must(0, b.native().ForceRollback(t.Context(), "-7:32:00ff"))
	again := c.Receive("b")
	committed.expectError(t, openwire.Rollback, 7, "forced")
	rolledBack.expectError(t, openwire.CommitTwoPhase, 6, "forced")
	committed.call(openwire.Forget)
	expectRecovered(t, c, rolledBack)
	c.Call(ack(openwire.AckStandard, again...))
	c.ExpectQueue("q")
	c.ExpectQueue("out", "A")
}

func TestAnotherConnectionFinishesABranch(t *testing.T) {
	b := start(t, "")
	first, second := b.connect(), b.connect()
	texts := openwiretest.Numbered(100)
	d := receiveOwn(second, texts...)
	branchOn(first, "early").work("undone")
	branchOn(second, "early").work("", d[0])
	branchOn(first, "early").expectVote(t, 0).rollBack()
	branchOn(second, "late").work("", d[1])
	branchOn(first, "late").rollBack()
	branchOn(second, "in doubt").work("", d[2]).expectVote(t, 0)

	// The first delivery is acknowledged again at once, and the second only after the connection has asked about its branch.
	for _, dispatch := range append(append(d[:1:1], d[3:]...), d[1]) {
		global := fmt.Sprint(dispatch.Message.ID.BrokerSequence)
		branchOn(second, global).work("", dispatch)
		branchOn(first, global).expectVote(t, 0).call(openwire.CommitTwoPhase)
	}
	second.ExpectQueue("out")
	second.ExpectQueue("q", "2")
	branchOn(first, "in doubt").rollBack()
	second.Call(ack(openwire.AckIndividual, d[2]))
	second.ExpectQueue("q")
}

func TestWorkThatCannotJoinAnotherUsersBranchFailsItsEnd(t *testing.T) {
	b := start(t, user("one", `send=">"`)+user("two", `send=">"`))
	branchOn(b.connectWith(login("one")), "1").work("first")
	tx := branchOn(b.connectWith(login("two")), "1").call(openwire.Begin)
	tx.send(out, "second")
	tx.expectError(t, openwire.End, -3, "another user's")
}

// A trackedBranch is the commands that a failover: client keeps of a branch, with their numbers.
type trackedBranch []openwire.Command

// track numbers a branch's commands as a client does. With acknowledges, it leaves out the number of an acknowledgement.
func (tx branch) track(text string, acknowledges bool) trackedBranch {
	send, end := tx.client.Text(out, text), tx.info(openwire.End)
	begin := tx.info(openwire.Begin)
	send.Transaction = tx.id
	begin.CommandID, send.CommandID, end.CommandID = 100, 101, 102
	if acknowledges {
		end.CommandID++
	}
	return trackedBranch{begin, send, end}
}

func (commands trackedBranch) writeTo(c *openwiretest.Client) {
	for _, command := range commands {
		c.Write(command)
	}
}

func (b *broker) reconnectWithConsumer(id string) *openwiretest.Client {
	c := b.dial().Negotiate().Open(id, openwire.ConnectionInfo{FaultTolerant: true, FailoverReconnect: true})
	c.Consume(queue("idle"), 1)
	return c
}

func TestABranchThatAClientRepeatsTakesEffectOnce(t *testing.T) {
	for _, stage := range []string{"ended", "prepared", "committed"} {
		t.Run(stage, func(t *testing.T) {
			b := start(t, "")
			c := b.connectWith(openwire.ConnectionInfo{FaultTolerant: true})
			tx := branchOn(c, "1")
			tracked := tx.track("once", false)
			tracked.writeTo(c)
			if stage != "ended" {
				tx.expectVote(t, 0)
			}
			if stage == "committed" {
				tx.call(openwire.CommitTwoPhase)
			}
			b.Restart()

			c = b.reconnectWithConsumer(c.ID)
			tracked.writeTo(c)
			if stage == "prepared" {
				c.ExpectError("is prepared") // the end, whose answer a real client has had and passes over
			}
			c.Request(tx.info(openwire.Prepare))
			branchOn(c, "1").call(openwire.CommitTwoPhase)
			c.ExpectQueue("out", "once")
		})
	}
}

func TestARepeatedBranchWhoseAcknowledgementsAreMissingIsRolledBack(t *testing.T) {
	b := start(t, "")
	c := b.reconnectWithConsumer("ID:again")
	tx := branchOn(c, "1")
	tx.track("twice", true).writeTo(c)
	tx.expectError(t, openwire.Prepare, 100, "does not repeat acknowledgements")
	c.ExpectQueue("out")

	// After a new acknowledgement, a gap in the numbers is only another session's command that is on its way.
	c.Call(ack(openwire.AckStandard, receiveOwn(c, "a")...))
	tx.track("new", true).writeTo(c)
	tx.expectVote(t, 0)
}
