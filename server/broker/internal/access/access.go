// Package access checks permissions, for every transport. Its functions are pure.
//
// Where the server has no users, a connection's user is nil, and may do anything.
package access

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/route"
)

func forbidden(user *auth.User, right auth.Right, d protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.Forbidden, "user %q has no %s permission on %s", user.Name(), right, d)
}

// Check checks one right on one destination.
func Check(user *auth.User, right auth.Right, d protocol.Destination) *protocol.Error {
	if user == nil || user.May(right, d) {
		return nil
	}
	return forbidden(user, right, d)
}

// HasAnyRight reports whether a user may do anything at all with d.
func HasAnyRight(user *auth.User, d protocol.Destination) bool {
	return user == nil || user.May(auth.Send, d) || user.May(auth.Receive, d) || user.May(auth.Admin, d)
}

// CheckCreate checks a CREATE, which any right allows.
func CheckCreate(user *auth.User, d protocol.Destination) *protocol.Error {
	if HasAnyRight(user, d) {
		return nil
	}
	return forbidden(user, auth.Send, d)
}

// CheckReceive admits a wildcard if the user may receive from anything that it matches.
// The caller checks each queue or topic again as the wildcard matches it.
func CheckReceive(user *auth.User, d protocol.Destination, virtual route.VirtualTopics) *protocol.Error {
	switch {
	case user == nil:
		return nil
	case !user.Overlaps(auth.Receive, d):
		return forbidden(user, auth.Receive, d)
	case d.Kind == protocol.Queue && !d.IsPattern():
		return CheckFedQueue(user, d, virtual)
	}
	return nil
}

// CheckSend checks the destinations of a PUT, and its reply-to if that is not empty. The sender needs some right
// on the reply-to, or a responder with more rights would write there on the sender's behalf.
func CheckSend(user *auth.User, to []protocol.Destination, replyTo string, limits *protocol.Limits) *protocol.Error {
	if user == nil {
		return nil
	}
	for _, d := range to {
		if err := Check(user, auth.Send, d); err != nil {
			return err
		}
	}
	if replyTo == "" {
		return nil
	}
	replies, err := dest.ParseTargets(nil, replyTo, limits)
	for _, d := range replies {
		if !HasAnyRight(user, d) {
			return protocol.Errorf(protocol.Forbidden, "reply-to is %s, on which user %q has no permission", d, user.Name())
		}
	}
	return err
}

// CheckProducer keeps a user from taking the next sequence numbers of another user's producer. The owner's own
// messages would then be confirmed as duplicates, and not stored. The owner is nil if there is no such user.
func CheckProducer(user, owner *auth.User, id string) *protocol.Error {
	if user == nil || owner == nil || owner.Name() == user.Name() {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "producer-id %q is another user's", id)
}

// CheckAdmin checks an action that needs the admin right on everything.
func CheckAdmin(user *auth.User, action string) *protocol.Error {
	if user.MayAll(auth.Admin) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, `%s needs admin=">", which user %q lacks`, action, user.Name())
}

// CheckBackup asks for the rights to all that a backup holds: every message, and every user's subscriptions.
func CheckBackup(user *auth.User) *protocol.Error {
	if user.MayAll(auth.Admin) && user.MayAll(auth.Receive) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, `BACKUP needs admin=">" and receive=">", which user %q lacks`, user.Name())
}
