package protocol

import "strings"

// Action is what a CLUSTER or an XA request does. For CLUSTER, its zero value means ActionStatus.
type Action uint8

// The actions of CLUSTER.
const (
	ActionStatus Action = iota + 1
	ActionAdd
	ActionRemove
	ActionTransfer
)

// The actions of XA.
const (
	ActionStart Action = iota + ActionTransfer + 1
	ActionJoin
	ActionEnd
	ActionPrepare
	ActionCommit
	ActionCommitOnePhase
	ActionRollback
	ActionRecover
	ActionForget
	ActionForceCommit
	ActionForceRollback
)

var actionNames = [...]string{
	ActionStatus: "status", ActionAdd: "add", ActionRemove: "remove", ActionTransfer: "transfer",

	ActionStart: "start", ActionJoin: "join", ActionEnd: "end", ActionPrepare: "prepare", ActionCommit: "commit",
	ActionCommitOnePhase: "commit-one-phase", ActionRollback: "rollback", ActionRecover: "recover", ActionForget: "forget",
	ActionForceCommit: "force-commit", ActionForceRollback: "force-rollback",
}

// String returns the action as the wire writes it, and "" for the zero value.
func (a Action) String() string { return nameOf(actionNames[:], uint8(a)) }

// An actionRange is the actions of one command.
type actionRange struct{ first, last Action }

func actionsOf(c Command) actionRange {
	if c == XA {
		return actionRange{ActionStart, ActionForceRollback}
	}
	return actionRange{ActionStatus, ActionTransfer}
}

func (r actionRange) has(a Action) bool { return r.first <= a && a <= r.last }

// parse returns 0 for a name that is not in the range.
func (r actionRange) parse(name string) Action {
	for a := r.first; a <= r.last; a++ {
		if strings.EqualFold(name, actionNames[a]) {
			return a
		}
	}
	return 0
}

// String lists the names for an error.
func (r actionRange) String() string {
	return strings.Join(actionNames[r.first:r.last], ", ") + " or " + actionNames[r.last]
}
