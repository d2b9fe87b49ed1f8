package client_test

import (
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// forwardInTx returns a transaction that acknowledges d, and puts its body on a queue.
func (c testClient) forwardInTx(d *client.Delivery, queue string) *client.Tx {
	c.t.Helper()
	tx := c.Begin()
	check(c.t, tx.Ack(d))
	check(c.t, tx.Put(queue, client.Message{Body: d.Body}))
	return tx
}

func TestCommitAndRollback(t *testing.T) {
	_, c := start(t, "")
	c.put("in", "a")
	check(t, c.forwardInTx(c.get("in"), "out").Rollback())
	wantBodies(t, c.bodies("out"))

	tx := c.forwardInTx(c.get("in"), "out")
	check(t, tx.Commit(c.ctx))
	wantError(t, tx.Rollback(), client.ErrTxDone)
	wantError(t, tx.Put("out", client.Message{}), client.ErrTxDone)
	wantBodies(t, c.bodies("in"))
	wantBodies(t, c.bodies("out"), "a")
}

func TestATransactionWithOneBadPartDoesNothing(t *testing.T) {
	_, c := start(t, smallQueues)
	c.put("small.q", "first")
	for destination, code := range map[string]protocol.Code{"a..b": protocol.BadDestination, "small.q": protocol.QueueFull, "": protocol.BadHeader} {
		c.put("in", "a")
		tx := c.forwardInTx(c.get("in"), "out")
		_ = tx.Put(destination, client.Message{})
		wantError(t, tx.Commit(c.ctx), code)
		wantBodies(t, c.bodies("out"))
		check(t, c.get("in").Ack(c.ctx))
	}
	c.put("out", "later")
	wantBodies(t, c.bodies("out"), "later")
}

func TestATransactionTakesMoreThanThePrefetch(t *testing.T) {
	_, c := start(t, "")
	c.put("in", numbers(10)...)
	s, tx := c.subscribe("in", &client.SubscribeOptions{Prefetch: 2}), c.Begin()
	for range 10 {
		check(t, tx.Ack(c.next(s)))
	}
	check(t, tx.Commit(c.ctx))
	wantBodies(t, c.bodies("in"))
}

func TestATransactionBehindARefusedPutCommits(t *testing.T) {
	_, c := start(t, "")
	c.put("in", numbers(20)...)
	for range 20 {
		tx := c.forwardInTx(c.get("in"), "out")
		c.putAsync("a..b", client.Message{})
		check(t, tx.Commit(c.ctx))
	}
	wantBodies(t, c.bodies("in"))
	wantBodies(t, c.bodies("out"), numbers(20)...)
}

func TestACommitWhoseReplyWasLostSucceedsOnce(t *testing.T) {
	srv, direct := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)
	c.put("in", "a")
	tx := c.forwardInTx(c.get("in"), "out")

	p.dropReplies.Store(true)
	result := make(chan error)
	go func() { result <- tx.Commit(c.ctx) }()
	testwait.Until(t, "the commit", func() bool { return direct.stats("out").Ready == 1 })
	p.cut()
	check(t, <-result)
	wantBodies(t, c.bodies("in"))
	wantBodies(t, c.bodies("out"), "a")
}

func TestATransactionOutlivesItsConnectionUnlessItAcknowledges(t *testing.T) {
	srv, c := start(t, "")
	c.put("in", "a")
	sending, acknowledging := c.Begin(), c.forwardInTx(c.get("in"), "out")
	check(t, sending.Put("out", client.Message{Body: "b"}))
	srv.Restart()

	wantError(t, acknowledging.Commit(c.ctx), protocol.StaleAck)
	check(t, sending.Commit(c.ctx))
	wantBodies(t, c.bodies("in"), "a")
	wantBodies(t, c.bodies("out"), "b")
}
