package adapter_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/openwire/openwiretest"
)

// A local is a local transaction.
type local struct {
	client *openwiretest.Client
	id     *openwire.TransactionID
}

func begin(c *openwiretest.Client, number int64) local {
	tx := local{c, &openwire.TransactionID{Value: number, Connection: &openwire.ConnectionID{Value: c.ID}}}
	c.Write(tx.info(openwire.Begin))
	return tx
}

func (tx local) info(operation openwire.TransactionOperation) *openwire.TransactionInfo {
	return &openwire.TransactionInfo{Transaction: tx.id, Operation: operation}
}

func (tx local) send(to *openwire.Destination, text string) local {
	m := tx.client.Text(to, text)
	m.Transaction = tx.id
	tx.client.Write(m)
	return tx
}

func (tx local) ack(dispatches ...*openwire.MessageDispatch) local {
	a := ack(openwire.AckStandard, dispatches...)
	a.Transaction = tx.id
	tx.client.Write(a)
	return tx
}

func (tx local) commit()   { tx.client.Call(tx.info(openwire.CommitOnePhase)) }
func (tx local) rollBack() { tx.client.Call(tx.info(openwire.Rollback)) }

func (tx local) expectRolledBack(cause string) {
	tx.client.ExpectRefusal(tx.info(openwire.CommitOnePhase), "TransactionRolledBackException", cause)
}

func TestTransactionsInterleaveOnOneConnection(t *testing.T) {
	c := start(t, "").connect()
	first, second, third := begin(c, 1), begin(c, 2), begin(c, 3)
	first.send(q, "1a")
	second.send(q, "2")
	third.send(q, "3")
	first.send(q, "1b")
	c.ExpectQueue("q")
	third.commit()
	second.rollBack()
	first.commit()
	c.ExpectQueue("q", "3", "1a", "1b")
}

func TestARollbackLeavesTheMessagesWithTheClientHoweverOftenItHappens(t *testing.T) {
	b := start(t, `<queues><queue name="q" max-failures="1"/></queues>`)
	c, other := b.connect(), b.connect()
	c.Send(q, "a", "b", "c")
	c.Consume(q, 10)
	d := c.Receive("a", "b", "c")
	other.Consume(q, 10)
	for number := range int64(3) {
		begin(c, number).ack(d[:2]...).send(queue("out"), "undone").rollBack()
	}
	c.ExpectNothing()
	other.ExpectNothing()
	begin(c, 3).ack(d[0]).send(queue("out"), "done").commit()
	c.ExpectQueue("out", "done")

	begin(c, 4).ack(d[1])
	c.Call(closing(c, d[1].Message.ID.BrokerSequence))
	expectRedeliveries(t, other.Receive("b", "c"), 1, 0)
}

func TestAFailedCommandFailsOnlyItsOwnTransaction(t *testing.T) {
	c := start(t, "").connect()
	c.Send(q, "in")
	c.Consume(q, 10)
	d := c.Receive("in")
	sound := begin(c, 1).send(queue("out"), "sound")
	doomed := begin(c, 2).ack(d...).send(queue("out"), "lost").send(queue("a..b"), "x")
	c.ExpectError("empty part")
	doomed.expectRolledBack("empty part")
	sound.ack(d...).commit()

	begin(c, 3).ack(d...).send(queue("out"), "twice").expectRolledBack("does not hold")
	local{c, &openwire.TransactionID{Value: 4}}.expectRolledBack("not open")
	c.ExpectQueue("out", "sound")
	c.ExpectQueue("q")
}

func TestASendPastMaxFrameFailsItsTransaction(t *testing.T) {
	c := start(t, `<limits max-frame="64KiB"/>`).connect()
	tx := begin(c, 1).send(q, "small").send(q, strings.Repeat("x", 100_000))
	c.ExpectError("max-frame")
	tx.expectRolledBack("max-frame")
	c.ExpectQueue("q")
}

func TestAPurgeDoesNotFailTheCommitOfWhatTheClientHolds(t *testing.T) {
	b := start(t, "")
	c := b.connect()
	c.Send(q, "purged")
	c.Consume(q, 10)
	d := c.Receive("purged")
	must(b.native().Purge(t.Context(), "q"))
	c.Send(q, "kept")
	begin(c, 1).ack(append(d, c.Receive("kept")...)...).commit()
	c.ExpectQueue("q")
}

func TestALargeTransactionRollsBackAndCommits(t *testing.T) {
	c := start(t, "").connect()
	texts := openwiretest.Numbered(2500)
	sending := begin(c, 1)
	for _, text := range texts {
		sending.send(q, text)
	}
	sending.commit()
	c.Consume(q, 3000)
	d := c.Receive(texts...)
	begin(c, 2).ack(d...).rollBack()
	begin(c, 3).ack(d[1:]...).commit()
	c.ExpectQueue("q", "0")
}
