package access

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// Subscription is what permissions depend on in a topic subscription.
type Subscription struct {
	Name   string
	Owner  string // the user who made it; empty if the server had no users
	Topics []protocol.Destination
	Shared bool
}

// OwnerMayReceive keeps out of a wildcard subscription the topics that its owner may not see.
func (s Subscription) OwnerMayReceive(users *auth.Users, topic protocol.Destination) bool {
	if s.Owner == "" || !users.Required() || slices.Contains(s.Topics, topic) {
		return true
	}
	owner := users.Find(s.Owner)
	return owner != nil && owner.May(auth.Receive, topic)
}

// CheckAttach guards a named subscription from users other than its owner. They may share
// it, unless a wildcard could have put messages in it that only the owner may see.
func (s Subscription) CheckAttach(user *auth.User, sharing bool) *protocol.Error {
	if user == nil || s.Owner == user.Name() || user.MayAll(auth.Admin) {
		return nil
	}
	for _, d := range s.Topics {
		if d.IsPattern() || !user.May(auth.Admin, d) && (!sharing && s.Owner != "" || !user.May(auth.Receive, d)) {
			return protocol.Errorf(protocol.Forbidden, "%s is not a subscription of user %q", s.Name, user.Name())
		}
	}
	return nil
}

// CheckReadBacklog requires of a user other than the owner the right to receive
// every topic that the subscription covers, since it holds whatever the owner may see.
func (s Subscription) CheckReadBacklog(user *auth.User) *protocol.Error {
	for _, d := range s.Topics {
		if s.Owner != user.Name() && !user.Covers(auth.Receive, d) {
			return forbidden(user, auth.Receive, d)
		}
	}
	return nil
}

// Check checks a right on the messages of a durable subscription. The rights on its topics count for it.
func (s Subscription) Check(user *auth.User, right auth.Right) *protocol.Error {
	if user.MayAll(right) && user.MayAll(auth.Admin) {
		return nil
	}
	if err := s.CheckAttach(user, s.Shared); err != nil {
		return err
	}
	for _, topic := range s.Topics {
		if !user.Covers(right, topic) && (right != auth.Receive || !user.Overlaps(right, topic)) {
			return forbidden(user, right, topic)
		}
	}
	if right == auth.Receive {
		return s.CheckReadBacklog(user)
	}
	return nil
}
