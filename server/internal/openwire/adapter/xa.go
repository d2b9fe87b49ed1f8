package adapter

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

const classXA = "javax.transaction.xa.XAException"

// X/Open's votes and error codes.
const (
	xaOK                = 0
	xaReadOnly          = 3
	xaHeuristicRollback = 6
	xaHeuristicCommit   = 7
	xaRolledBack        = 100
	xaErrorGeneral      = -3
	xaErrorUnknownID    = -4
	xaErrorInvalid      = -5
	xaErrorProtocol     = -6
	xaErrorUnavailable  = -7
)

var xaActions = map[openwire.TransactionOperation]protocol.Action{
	openwire.Prepare:        protocol.ActionPrepare,
	openwire.CommitOnePhase: protocol.ActionCommitOnePhase,
	openwire.CommitTwoPhase: protocol.ActionCommit,
	openwire.Rollback:       protocol.ActionRollback,
	openwire.Forget:         protocol.ActionForget,
}

// branchName writes an X/Open id as spec/xa.md says.
func branchName(id *openwire.TransactionID) string {
	return fmt.Sprintf("%d:%x:%x", id.Format, id.Global, id.Branch)
}

// parseBranchName returns nil for a name that branchName does not write.
func parseBranchName(name string) *openwire.TransactionID {
	parts := strings.Split(name, ":")
	if len(parts) != 3 {
		return nil
	}
	// Whatever cannot be read is left out, and so fails the comparison.
	format, _ := strconv.ParseInt(parts[0], 10, 32)
	global, _ := hex.DecodeString(parts[1])
	branch, _ := hex.DecodeString(parts[2])
	id := &openwire.TransactionID{XA: true, Format: int32(format), Global: string(global), Branch: string(branch)}
	if branchName(id) != name {
		return nil
	}
	return id
}

func (c *connection) transactXA(info *openwire.TransactionInfo) *protocol.Error {
	name, action := branchName(info.Transaction), xaActions[info.Operation]
	switch {
	case info.Operation == openwire.Begin:
		c.beginBranch(name, info.Header)
	case info.Operation == openwire.End:
		c.endBranch(name, info.Header)
	case action != 0:
		c.onReply(c.addXA(action, name), func(reply *protocol.Reply) { c.answerXA(info.Header, action, name, reply) })
	default:
		return protocol.Errorf(protocol.BadHeader, "the operation of the TransactionInfo is %d; the operations are 0 to %d", info.Operation, openwire.End)
	}
	return nil
}

// addXA adds a request that is not quiet. The broker answers an invalid one with its error.
func (c *connection) addXA(action protocol.Action, name string) *protocol.Request {
	r := c.add(protocol.XA)
	r.Action, r.Transaction, r.Flags = action, name, 0
	r.Err = r.Validate(&c.limits.Limits)
	return r
}

// beginBranch starts, joins or resumes a branch. The client does not wait for that, so the branch's end reports a refusal.
func (c *connection) beginBranch(name string, command openwire.Header) {
	c.mu.Lock()
	tx := c.transactions[name]
	if tx == nil {
		tx = &transaction{xa: true, name: name}
		c.transactions[name] = tx
	}
	tx.associations++
	tx.repetition = c.replay.newRepetition(command)
	c.mu.Unlock()
	r := c.addXA(protocol.ActionJoin, name)
	r.Flags |= extension.FlagStartIfNew
	c.onReply(r, func(reply *protocol.Reply) {
		if reply.State != protocol.StateRolledBack { // which the prepare reports
			tx.refusal = reply.Err
		}
		c.writeAnswer(command, nil)
	})
}

// endBranch fails only if the connection's work is not in the branch, which another connection could otherwise prepare
// without that work. Other failures are left to the prepare, because a client whose end fails never redelivers its messages.
func (c *connection) endBranch(name string, command openwire.Header) {
	r := c.addXA(protocol.ActionEnd, name)
	c.mu.Lock()
	tx := c.transactions[name]
	if tx == nil {
		tx = &transaction{} // the branch has been rolled back meanwhile
	}
	if c.mayHaveLostAcks(tx, command) {
		r.Reason = lostAcksReason
	}
	tx.associations = max(tx.associations-1, 0)
	switch {
	case tx.associations > 0:
	case len(tx.acknowledged) == 0:
		delete(c.transactions, name)
	default:
		c.endedBranches.Push(name)
	}
	c.onReplyLocked(r, func(*protocol.Reply) {
		if tx.refusal == nil {
			c.writeAnswer(command, nil)
		} else {
			c.writeXAException(command, tx.refusal, xaErrorGeneral)
		}
	})
	c.mu.Unlock()
	c.checkOldestEndedBranch()
}

// answerXA answers a prepare, a commit, a rollback or a forget.
func (c *connection) answerXA(command openwire.Header, action protocol.Action, name string, reply *protocol.Reply) {
	err, state := reply.Err, reply.State
	if err != nil && err.Code == protocol.NotFound && action == protocol.ActionCommit && c.replay.reconnected {
		err = nil // the client repeats a commit whose answer it has lost
	}
	switch {
	case state == protocol.StateRolledBack || err == nil && action == protocol.ActionRollback:
		c.endTransaction(name, false)
	case err == nil && state != protocol.StatePrepared || isHeuristic(state):
		c.endTransaction(name, true) // a forced rollback has requeued the messages, so their deliveries are over too
	}
	switch {
	case err != nil:
		c.writeXAException(command, err, xaErrorCode(err.Code, state))
		if err.Code == protocol.StaleAck {
			c.conn.Finish() // as after a local commit
		}
	case action != protocol.ActionPrepare:
		c.writeAnswer(command, nil)
	case state == protocol.StateReadOnly:
		c.write(&openwire.IntegerResponse{Response: openwire.Response{CorrelationID: command.CommandID}, Result: xaReadOnly})
	default:
		c.write(&openwire.IntegerResponse{Response: openwire.Response{CorrelationID: command.CommandID}, Result: xaOK})
	}
}

func isHeuristic(state protocol.State) bool {
	return state == protocol.StateHeuristicCommit || state == protocol.StateHeuristicRollback
}

func xaErrorCode(code protocol.Code, state protocol.State) int {
	switch {
	case state == protocol.StateRolledBack:
		return xaRolledBack
	case state == protocol.StateHeuristicCommit:
		return xaHeuristicCommit
	case state == protocol.StateHeuristicRollback:
		return xaHeuristicRollback
	case code == protocol.NotFound:
		return xaErrorUnknownID
	case code == protocol.OutOfSequence || code == protocol.InUse:
		return xaErrorProtocol
	case code == protocol.BadHeader:
		return xaErrorInvalid
	case isUnavailable(&protocol.Error{Code: code}):
		return xaErrorUnavailable
	}
	return xaErrorGeneral
}

// writeXAException ends the text with the code, which is where the client looks for it.
func (c *connection) writeXAException(command openwire.Header, err *protocol.Error, code int) {
	c.writeException(command, classXA, protocol.Errorf(err.Code, "%.3000s, xaErrorCode:%d", err.Text, code))
}

// recoverBranches leaves out the branches that have no X/Open id.
func (c *connection) recoverBranches(command openwire.Header) {
	c.onReply(c.addXA(protocol.ActionRecover, ""), func(reply *protocol.Reply) {
		if reply.Err != nil {
			c.writeXAException(command, reply.Err, xaErrorCode(reply.Err.Code, ""))
			return
		}
		ids := []openwire.Object{}
		for _, branch := range reply.Stats.Transactions {
			if id := parseBranchName(branch.XID); id != nil {
				ids = append(ids, id)
			}
		}
		c.write(&openwire.DataArrayResponse{Response: openwire.Response{CorrelationID: command.CommandID}, Data: ids})
	})
}
