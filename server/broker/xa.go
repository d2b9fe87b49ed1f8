package broker

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/record"
)

// A branch is this broker's part of an XA transaction. It goes through up to three stages:
//
//  1. Open (xa_open.go). It is an ordinary transaction in memory, which several connections may share.
//  2. Prepared (xa_prepare.go). It is a largeCommit that has written everything but its commit record. Its messages are
//     Uncommitted entries, which count against every limit, and the messages that it acknowledges stay in flight.
//     All that can be refused has been checked and paid for, so xa_resolve.go can always end it.
//  3. Heuristic. An administrator has forced its outcome, and only its record is left, until that is forgotten.
type branch struct {
	record.Branch

	// While it is open:
	transaction *transaction
	members     []*member
	timeout     container.Timer
	finishing   bool // a prepare or a one-phase commit is under way

	// From its prepare on:
	id         uint64       // of its records
	commit     *largeCommit // nil once its outcome is decided
	queues     container.OrderedSet[*queue]
	resolver   *task // that is carrying out its outcome
	inRecorded container.Node[branch]
	inDoubt    container.Node[branch]
}

// branchTable is the branches of all connections, and those that no connection has any more.
type branchTable struct {
	byXID         container.Map[string, *branch]
	recorded      container.List[branch]         // those that are no longer open, the oldest first
	inDoubt       container.List[branch]         // those of the recorded ones that have no outcome
	duplicateKeys container.Map[string, *branch] // of the messages of prepared branches
	heuristic     int                            // how many of the recorded ones have a forced outcome

	recordedByUser container.Map[string, int]
	uncountedBytes int64 // of all prepared branches: see xa_limits.go
}

func (br *branch) isOpen() bool { return br.transaction != nil }

// state is for a branch that is no longer open.
func (br *branch) state() protocol.State {
	switch br.Heuristic {
	case record.HeuristicCommit:
		return protocol.StateHeuristicCommit
	case record.HeuristicRollback:
		return protocol.StateHeuristicRollback
	}
	return protocol.StatePrepared
}

// runXA runs XA.
func (b *Broker) runXA(req *request, r *protocol.Request) *protocol.Error {
	if r.Action == protocol.ActionRecover {
		b.recoverBranches(req)
		return nil
	}
	br := b.branches.byXID.Get(r.Transaction)
	if br == nil && (r.Action == protocol.ActionStart || r.Flags.Has(extension.FlagStartIfNew)) {
		return b.startBranch(req, r)
	}
	if err := checkBranchAccess(req.conn, r.Action, br); err != nil {
		return err
	}
	switch {
	case br == nil:
		req.awaitAllRecords() // a transaction manager takes this answer to mean that an earlier commit is durable
		return protocol.Errorf(protocol.NotFound, "there is no XA transaction %q: it has ended, or was never started", r.Transaction)
	case br.resolver != nil:
		r := cloneRequest(r)
		req.awaitTask(func(t *task) { t.awaitEnd(br.resolver) }, func() *protocol.Error { return b.runXA(req, r) })
		return nil
	case br.isOpen():
		return b.runOnOpenBranch(req, r, br)
	}
	return b.runOnRecordedBranch(req, r, br)
}

// checkBranchAccess checks an action on a branch, which is nil if there is none.
func checkBranchAccess(c *Conn, action protocol.Action, br *branch) *protocol.Error {
	switch {
	case action == protocol.ActionForceCommit || action == protocol.ActionForceRollback:
		return access.CheckAdmin(c.user, "forcing the outcome of an XA transaction")
	case br == nil:
		return nil
	}
	resolves := action == protocol.ActionRollback || action == protocol.ActionCommit || action == protocol.ActionForget
	return access.CheckBranch(c.user, br.User, br.XID, resolves)
}

func (b *Broker) runOnOpenBranch(req *request, r *protocol.Request, br *branch) *protocol.Error {
	switch r.Action {
	case protocol.ActionStart:
		return br.errStarted()
	case protocol.ActionJoin:
		return br.join(req)
	case protocol.ActionEnd:
		return br.end(req, r.Reason)
	case protocol.ActionPrepare, protocol.ActionCommitOnePhase:
		return b.finishBranch(req, br, r.Action)
	case protocol.ActionRollback:
		b.rollbackTransaction(req, br.transaction, r.Reason)
		return nil
	}
	return protocol.Errorf(protocol.OutOfSequence, "XA transaction %q is not prepared, so it takes no %s", br.XID, r.Action)
}

func (b *Broker) runOnRecordedBranch(req *request, r *protocol.Request, br *branch) *protocol.Error {
	req.awaitAllRecords() // every answer tells of the branch's record
	req.refusalState = br.state()
	switch action := r.Action; {
	case action == protocol.ActionStart:
		return br.errStarted()
	case br.Heuristic != 0 && action == protocol.ActionForget:
		b.forgetBranch(req, br)
	case br.Heuristic != 0:
		return protocol.Errorf(protocol.OutOfSequence, "an administrator has forced XA transaction %q to a %s, so it takes only forget", br.XID, br.state())
	case action == protocol.ActionPrepare:
		req.replyWithState(protocol.StatePrepared)
	case action == protocol.ActionCommit:
		b.resolveBranch(req, br, true, "")
	case action == protocol.ActionRollback:
		b.resolveBranch(req, br, false, cmp.Or(strings.Clone(r.Reason), rolledBackReason))
	case action == protocol.ActionForceCommit:
		return b.forceBranch(req, br, record.HeuristicCommit)
	case action == protocol.ActionForceRollback:
		return b.forceBranch(req, br, record.HeuristicRollback)
	default:
		return protocol.Errorf(protocol.OutOfSequence, "XA transaction %q is prepared, so it takes no %s; commit it or roll it back", br.XID, action)
	}
	return nil
}

func (br *branch) errStarted() *protocol.Error {
	return protocol.Errorf(protocol.InUse, "XA transaction %q has already been started", br.XID)
}

func (req *request) replyWithState(state protocol.State) {
	req.reply(&protocol.Reply{Message: protocol.Message{State: state}}, 0)
}

// recoverBranches lists the recorded branches that the request's user may resolve.
func (b *Broker) recoverBranches(req *request) {
	var rows []protocol.TransactionStats
	user, bytes := req.conn.user, 0
	req.awaitTask(func(t *task) {
		for br := range paced(t, rowUnits, b.branches.recorded.Walk) {
			if access.MayResolve(user, br.User) {
				rows = append(rows, protocol.TransactionStats{
					XID: br.XID, State: br.state(), User: br.User, Prepared: br.PreparedAt, Sent: br.Sent, Received: br.Received,
				})
				bytes += outputBytes + len(br.XID)
			}
		}
	}, func() *protocol.Error {
		req.awaitAllRecords()
		req.reply(&protocol.Reply{Stats: &protocol.Statistics{Transactions: rows}}, bytes)
		return nil
	})
}

// BranchTotals counts the XA transactions that wait for their transaction managers.
type BranchTotals struct {
	InDoubt, Heuristic int
	OldestMilliseconds int64 // for which a transaction has been in doubt
}

// BranchTotals takes constant time.
func (b *Broker) BranchTotals() BranchTotals {
	table := &b.branches
	totals := BranchTotals{InDoubt: table.inDoubt.Len(), Heuristic: table.heuristic}
	if oldest := table.inDoubt.Front(); oldest != nil {
		totals.OldestMilliseconds = max(b.wall.Now()-oldest.PreparedAt, 0)
	}
	return totals
}
