package access

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// CheckSchedule checks that a user may see and remove a schedule, which is for its owner and for an
// administrator of all its destinations. The destinations are as dest.Join writes them.
func CheckSchedule(user *auth.User, owner, destinations string) *protocol.Error {
	if user.MayAll(auth.Admin) || user.Name() == owner {
		return nil
	}
	for name := range strings.SplitSeq(destinations, ", ") {
		// Every user has all rights on a temporary destination, so those rights cannot decide this.
		if d := dest.ParseStored(name); dest.IsTemporary(d) || !user.May(auth.Admin, d) {
			return protocol.Errorf(protocol.Forbidden, "the schedule is another user's, and user %q lacks the admin permission on one of its destinations", user.Name())
		}
	}
	return nil
}
