package record

import (
	"fmt"

	"github.com/wompmq/womp/store"
)

// A prepared XA branch is a transaction in parts (see CommitKey) that has one more value, branch/ID:
//
//	prepare           sets branch/ID. A start then leaves commit/ID and the parts as they are
//	commit            unsets branch/ID and commit/ID in one batch
//	rollback          unsets branch/ID, and later the parts and commit/ID
//	a forced outcome  is the same, but gives branch/ID a Heuristic instead of unsetting it
//
// Unsetting a value takes no room, so a full disk cannot keep a prepared branch from ending.

// BranchKey returns the key of the branch whose transaction has that id.
func BranchKey(id uint64) string { return fmt.Sprint(KeyBranch, id) }

// A Heuristic is the outcome that an administrator has forced on a branch. It is 0 for none.
type Heuristic uint64

// The heuristic outcomes.
const (
	HeuristicCommit Heuristic = iota + 1
	HeuristicRollback
)

// Branch is an XA branch that has been prepared.
type Branch struct {
	XID            string
	User           string // who started it
	PreparedAt     int64
	Sent, Received int64 // the numbers of its PUTs and of its acknowledged messages
	Heuristic      Heuristic
}

const (
	branchXID        = 1
	branchUser       = 2
	branchPreparedAt = 3
	branchSent       = 4
	branchReceived   = 5
	branchHeuristic  = 6
)

// Encode returns the stored value.
func (b *Branch) Encode() string {
	dst := AppendTextField(nil, branchXID, b.XID)
	dst = AppendTextField(dst, branchUser, b.User)
	dst = AppendNumberField(dst, branchPreparedAt, b.PreparedAt)
	dst = AppendNumberField(dst, branchSent, b.Sent)
	dst = AppendNumberField(dst, branchReceived, b.Received)
	return string(AppendNumberField(dst, branchHeuristic, uint64(b.Heuristic)))
}

// Price is the price of recording b, whatever its numbers.
func (b *Branch) Price() int64 {
	return store.SetPrice(commitKeyBytes, 2*textFieldBytes+len(b.XID)+len(b.User)+4*numberFieldBytes)
}

// DecodeBranch is the inverse of Branch.Encode.
func DecodeBranch(value string) (b Branch, err error) {
	f := NewReader(value)
	for f.More() {
		switch tag := f.Tag(); tag {
		case branchXID:
			b.XID = f.Text()
		case branchUser:
			b.User = f.Text()
		case branchPreparedAt:
			b.PreparedAt = int64(f.Number())
		case branchSent:
			b.Sent = int64(f.Number())
		case branchReceived:
			b.Received = int64(f.Number())
		case branchHeuristic:
			b.Heuristic = Heuristic(f.NumberUpTo(uint64(HeuristicRollback)))
		default:
			f.Skip(tag)
		}
	}
	return b, f.Err()
}
