package stomp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// transaction lists the deliveries whose ACKs and NACKs the broker holds until COMMIT.
// They are out of the connection's index meanwhile, and ABORT puts them back.
type transaction struct {
	id   string
	held []*delivery
}

func (t *transaction) holds(ref reference) bool { return slices.ContainsFunc(t.held, ref.names) }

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

// hold has the broker hold an ACK or a NACK for each delivery of a chain.
func (c *connection) hold(f *stompwire.Frame, t *transaction, command protocol.Command, first *delivery) {
	receipt := f.Get("receipt")
	for d := first; d != nil; d = d.newer {
		t.held = append(t.held, d)
		r := c.addSettlement(command, tagImplied, d)
		r.Transaction, r.RequestID = t.id, receipt // the request is quiet, so only an ERROR names the receipt
		r.Flags |= extension.FlagHold
	}
	if receipt != "" {
		c.withReceipt(c.add(protocol.Ping, tagPlain), f)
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
	c.withReceipt(c.add(protocol.Commit, tagPlain), f).Transaction = t.id
	return nil
}

func (c *connection) abort(f *stompwire.Frame) *protocol.Error {
	t, err := c.closeTransaction(f)
	if err != nil {
		return err
	}
	c.withReceipt(c.add(protocol.Rollback, tagPlain), f).Transaction = t.id

	// When the newest is restored first, each delivery belongs at or near the front of its list.
	slices.SortFunc(t.held, func(a, b *delivery) int { return cmp.Compare(b.order, a.order) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range t.held {
		c.outstanding.restore(d)
	}
	return nil
}

// forgetHeld drops the held deliveries of a subscription that is ending, since ABORT has no list to restore them to.
func (c *connection) forgetHeld(s *subscription) {
	for _, t := range c.transactions {
		t.held = slices.DeleteFunc(t.held, func(d *delivery) bool { return d.subscription == s })
	}
}
