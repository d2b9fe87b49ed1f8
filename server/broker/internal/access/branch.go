package access

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// MayResolve reports whether a user may list, commit, roll back and forget the XA branches that the user named owner started.
// It does not depend on any destination, so that a change of permissions cannot keep a prepared branch from committing.
func MayResolve(user *auth.User, owner string) bool {
	return user.Name() == owner || user.MayAll(auth.Admin)
}

// CheckBranch keeps a user from the XA branch of another user, unless the action is one that MayResolve allows.
func CheckBranch(user *auth.User, owner, xid string, resolves bool) *protocol.Error {
	if user.Name() == owner || resolves && MayResolve(user, owner) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "XA transaction %q is another user's", xid)
}
