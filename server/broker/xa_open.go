package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/internal/record"
)

// maxBranchMembers bounds the work of a step that ends a branch.
const maxBranchMembers = 100

// A member is a connection that has an open branch among its transactions. If it closes, the branch is rolled back.
type member struct {
	conn         *Conn
	associations int // its starts and joins that no end has matched
}

var errMemberClosed = protocol.Errorf(protocol.NotFound, "a connection that worked in the XA transaction has closed")

var errRemoteAckInBranch = protocol.Errorf(protocol.BadDestination,
	"it acknowledged a message that a linked broker keeps, and an XA transaction covers only this broker's messages")

func (b *Broker) startBranch(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	if err := c.checkNewTransaction(r.Transaction); err != nil {
		return err
	}
	br := b.openBranch(record.Branch{XID: strings.Clone(r.Transaction), User: c.user.Name()}, []*member{{conn: c, associations: 1}})
	limit := cmp.Or(r.TimeToLive, b.config.Limits.XATimeout)
	br.timeout.Fire = func() {
		b.logger.Warn("rolling back an XA transaction that was not prepared in time", "xid", br.XID, "user", br.User, "timeout", limit)
		tx, cause := br.transaction, protocol.Errorf(protocol.NotFound, "the XA transaction was not prepared within %v", limit)
		b.abandonBranch(br, cause)
		b.startTask(func(t *task) { t.requeueAcked(tx, true, cause.Text) })
	}
	b.steady.After(limit, &br.timeout)
	req.ok()
	return nil
}

func (b *Broker) openBranch(named record.Branch, members []*member) *branch {
	br := &branch{Branch: named, members: members}
	br.transaction = &transaction{conn: members[0].conn, id: br.XID, branch: br}
	for _, m := range members {
		m.conn.transactions = append(m.conn.transactions, br.transaction)
	}
	b.branches.byXID.Set(br.XID, br)
	return br
}

// closeBranch follows the end of an open branch's transaction.
func (b *Broker) closeBranch(br *branch) {
	b.meter.Charge(len(br.members))
	for _, m := range br.members {
		m.conn.transactions = container.Without(m.conn.transactions, br.transaction)
	}
	br.transaction, br.members = nil, nil
	b.steady.Stop(&br.timeout)
	b.branches.byXID.Delete(br.XID)
}

// abandonBranch ends an open branch without its transaction manager's knowledge. The caller requeues what it acknowledged.
// An empty branch that has failed takes its place, so that a client cannot start the branch again and commit only the rest.
func (b *Broker) abandonBranch(br *branch, cause *protocol.Error) {
	tx := br.transaction
	remaining := slices.DeleteFunc(slices.Clone(br.members), func(m *member) bool { return m.conn.released })
	tx.fail(cause)
	b.endTransaction(tx.conn, tx)
	if len(remaining) > 0 && !br.finishing {
		failed := b.openBranch(br.Branch, remaining).transaction
		failed.failure, failed.displaced = tx.failure, true
	}
}

// member returns nil for a connection that is not a member.
func (br *branch) member(c *Conn) *member {
	for _, m := range br.members {
		if m.conn == c {
			return m
		}
	}
	return nil
}

func (br *branch) ensureMember(c *Conn) (*member, *protocol.Error) {
	if br.finishing {
		return nil, protocol.Errorf(protocol.InUse, "XA transaction %q is being prepared or committed by another request", br.XID)
	}
	if m := br.member(c); m != nil {
		return m, nil
	}
	if len(br.members) >= maxBranchMembers {
		return nil, protocol.Errorf(protocol.TooLarge, "an XA transaction may have %d connections", maxBranchMembers)
	}
	if err := c.checkNewTransaction(br.XID); err != nil {
		return nil, err
	}
	m := &member{conn: c}
	br.members, c.transactions = append(br.members, m), append(c.transactions, br.transaction)
	return m, nil
}

// checkAssociated refuses a PUT, an ACK or an end that no start or join on its connection has opened the way for.
func (br *branch) checkAssociated(c *Conn) *protocol.Error {
	if m := br.member(c); m == nil || m.associations == 0 {
		return protocol.Errorf(protocol.OutOfSequence, "this connection is not working in XA transaction %q; join it first", br.XID)
	}
	return nil
}

func (br *branch) join(req *request) *protocol.Error {
	if cause := br.transaction.failure; cause != nil {
		req.refusalState = protocol.StateRolledBack
		return protocol.Errorf(cause.Code, "XA transaction %q can only be rolled back: %s", br.XID, cause.Text)
	}
	m, err := br.ensureMember(req.conn)
	if err != nil {
		return err
	}
	m.associations++
	req.ok()
	return nil
}

// end matches one start or join. A reason fails the branch.
func (br *branch) end(req *request, reason string) *protocol.Error {
	if err := br.checkAssociated(req.conn); err != nil {
		return err
	}
	br.member(req.conn).associations--
	if reason != "" {
		br.transaction.fail(protocol.Errorf(protocol.OutOfSequence, "its client ended it with a failure: %s", reason))
	}
	req.ok()
	return nil
}

// finishBranch runs a prepare or a one-phase commit. Either one ends the work of the request's own connection.
func (b *Broker) finishBranch(req *request, br *branch, action protocol.Action) *protocol.Error {
	c, tx := req.conn, br.transaction
	for _, m := range br.members {
		if m.conn != c && m.associations > 0 && tx.failure == nil {
			return protocol.Errorf(protocol.OutOfSequence, "connection %s is still working in XA transaction %q, and must end that first", m.conn.id, br.XID)
		}
	}
	m, err := br.ensureMember(c)
	if err != nil {
		return err
	}
	m.associations, br.finishing = 0, true
	b.steady.Stop(&br.timeout)
	req.refusalState = protocol.StateRolledBack
	c.noteLog()
	if action == protocol.ActionPrepare {
		return b.tryPrepare(req, tx)
	}
	return b.tryCommit(req, tx, dedup.Sequence{}, b.maxStepWork())
}
