package stomp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// transaction holds back ACKs and NACKs until COMMIT. The broker would return
// acknowledged deliveries to their queue on a rollback, where STOMP leaves them
// with the client. SENDs go to the broker at once.
type transaction struct {
	id   string
	held []settlement
}

type settlement struct {
	command  protocol.Command
	delivery *delivery
}

func (t *transaction) holds(ref reference) bool {
	return slices.ContainsFunc(t.held, func(s settlement) bool { return ref.names(s.delivery) })
}

func notOpen(id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "the transaction %.80q is not open", id)
}

func (c *connection) begin(f *stompwire.Frame) *protocol.Error {
	id := strings.Clone(f.Get("transaction"))
	if c.transactions[id] != nil {
		return protocol.Errorf(protocol.InUse, "the transaction %.80q is already open", id)
	}
	r := c.add(protocol.Begin, tagPlain)
	r.Transaction = id
	if err := c.validate(r, nil); err != nil {
		return err
	}
	c.withReceipt(r, f)
	c.transactions[id] = &transaction{id: id}
	return nil
}

// hold keeps a chain of deliveries for COMMIT. Meanwhile they make room under prefetch.
func (c *connection) hold(f *stompwire.Frame, t *transaction, command protocol.Command, first *delivery) *protocol.Error {
	for d := first; d != nil; d = d.newer {
		if len(t.held) == c.limits.MaxTransactionOps {
			return protocol.Errorf(protocol.TooLarge,
				"the transaction has too many acknowledgements; max-transaction-ops is %d", c.limits.MaxTransactionOps)
		}
		t.held = append(t.held, settlement{command, d})
		r := c.addSettlement(protocol.Touch, tagImplied, d)
		r.Flags |= protocol.FlagTaken
	}
	if f.Get("receipt") != "" {
		c.withReceipt(c.add(protocol.Ping, tagPlain), f)
	}
	return nil
}

// handOverSettlements gives the broker the held ACKs of a subscription that is
// ending, so that they outlast it. Its held NACKs have nothing left to do.
func (c *connection) handOverSettlements(s *subscription) {
	for _, t := range c.transactions {
		t.held = slices.DeleteFunc(t.held, func(h settlement) bool {
			if h.delivery.subscription == s && h.command == protocol.Ack {
				c.addSettlement(protocol.Ack, tagImplied, h.delivery).Transaction = t.id
			}
			return h.delivery.subscription == s
		})
	}
}

func (c *connection) closeTransaction(f *stompwire.Frame) (*transaction, *protocol.Error) {
	id := f.Get("transaction")
	t := c.transactions[id]
	switch {
	case id == "":
		return nil, protocol.Errorf(protocol.BadHeader, "%s needs a transaction", f.Command)
	case t == nil:
		return nil, notOpen(id)
	}
	delete(c.transactions, id)
	return t, nil
}

func (c *connection) commit(f *stompwire.Frame) *protocol.Error {
	t, err := c.closeTransaction(f)
	if err != nil {
		return err
	}
	// A stale one among them makes the broker refuse the COMMIT.
	var returned []*delivery
	for _, h := range t.held {
		if h.command == protocol.Ack {
			c.addSettlement(protocol.Ack, tagImplied, h.delivery).Transaction = t.id
		} else {
			returned = append(returned, h.delivery)
		}
	}
	c.withReceipt(c.add(protocol.Commit, tagPlain), f).Transaction = t.id
	for _, d := range returned {
		c.addSettlement(protocol.Nack, tagImplied, d)
	}
	return nil
}

func (c *connection) abort(f *stompwire.Frame) *protocol.Error {
	t, err := c.closeTransaction(f)
	if err != nil {
		return err
	}
	c.withReceipt(c.add(protocol.Rollback, tagPlain), f).Transaction = t.id

	// Newest first, each then belongs at the front of its list, or near it.
	slices.SortFunc(t.held, func(a, b settlement) int { return cmp.Compare(b.delivery.order, a.delivery.order) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range t.held {
		c.outstanding.restore(h.delivery)
	}
	return nil
}
