package federation

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/record"
)

// A broker's name is public, and any user can give it in a Hello. So a target
// with users believes a link's login, and not its name:
//
//   - A channel belongs to the login that opened it.
//   - A broker's name belongs to the first channel that came with it, and so to that channel's login.
//   - Replies to a broker's temporary destinations go only to the login that has the broker's name.
//   - A link that gives the name under another login still works, because the first may have
//     been the impostor. Each temporary reply-to that it brings gets a suffix that stands for its
//     login, and it is sent only the replies that have that suffix.
//
// The target of a configured link is believed, since the configuration names its address.

const loginSuffixSeparator = "~"

// loginSuffix stands for a login without showing it.
func loginSuffix(login string) string {
	sum := sha256.Sum256([]byte(login))
	return hex.EncodeToString(sum[:8])
}

// checkChannelOwner keeps a user who has learned a channel's name from moving its mark or closing its link.
// So that a broker's login can be changed, an idle channel passes to a user who may send all that its owner may.
func (l *Link) checkChannelOwner(ch *channel) *protocol.Error {
	user, users := l.user, l.links.config.Users
	owner := slices.IndexFunc(users, func(u config.User) bool { return u.Name == ch.Login })
	if user == nil || owner < 0 || user.Name() == ch.Login {
		return nil
	}
	lacks := func(d protocol.Destination) bool { return !user.Covers(auth.Send, d) }
	if ch.link == nil && !slices.ContainsFunc(users[owner].Send, lacks) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "this broker's transfers belong to the login that its link used before; "+
		"user %q can take them over once that login's link is closed, given send on all that it has, or once that user is removed", user.Name())
}

// claimChannel gives a channel to the link's login, and the link's broker name to the channel if nobody has that name.
func (l *Link) claimChannel(ch *channel) {
	ls := l.links
	ch.Login = l.user.Name()
	if ch.Broker == "" && ls.nameOwners[l.name] == nil {
		ch.Broker = l.name
		ls.nameOwners[l.name] = ch
	}
	if !l.ownsName() {
		ls.logger.Warn("a link gives a broker name that belongs to another login; it gets only the replies to its own requests",
			"broker", l.name, "login", ch.Login, "remote", l.conn.Remote)
	}
}

// ownsName reports whether the link is believed to be the broker that it named.
func (l *Link) ownsName() bool {
	ls := l.links
	if l.IsHome() || !ls.hasUsers {
		return true
	}
	owner := ls.nameOwners[l.name]
	if owner == nil || owner.Login != l.user.Name() {
		return false
	}
	// A target that has never dialled this broker has claimed nothing, yet its name is known to be taken.
	// While the link to that target is up, replies take that link.
	dialled := func(s *status) bool { return s.target == l.name }
	up := func(s *status) bool { return dialled(s) && s.state == stateUp }
	return !slices.ContainsFunc(ls.statuses, dialled) || slices.ContainsFunc(ls.statuses, up)
}

// brokerOf returns the name of the broker that made a temporary destination.
func brokerOf(d protocol.Destination) string {
	name, _, _ := strings.Cut(d.Name, "-")
	return name
}

// bindReplyTo returns the content of a message from the link, with a reply-to that leads back to the link's login.
func (l *Link) bindReplyTo(replyTo, content string) string {
	if replyTo == "" || l.ownsName() {
		return content
	}
	replies, _ := dest.ParseTargets(nil, replyTo, &l.links.config.Limits.Limits) // broker.Prepare has checked it
	changed := false
	for i, d := range replies {
		if dest.IsTemporary(d) && brokerOf(d) == l.name {
			replies[i].Name += loginSuffixSeparator + loginSuffix(l.user.Name())
			changed = true
		}
	}
	if !changed {
		return content
	}
	return record.EditContent(content, func(m *protocol.Message) { m.ReplyTo = dest.Join(replies) })
}

// ReplyRoute returns the queue that takes messages for another broker's temporary
// destination, or none, and the name that the destination has on that broker.
func (ls *Links) ReplyRoute(d protocol.Destination) (Queue, protocol.Destination) {
	name, suffix, bound := strings.Cut(d.Name, loginSuffixSeparator)
	d.Name = name
	var route Queue
	for _, l := range ls.replyLinks {
		switch {
		case l.name != brokerOf(d):
		case l.IsHome(), bound && suffix == loginSuffix(l.user.Name()):
			return l.outflow, d
		case !bound && route == (Queue{}) && l.ownsName():
			route = l.outflow
		}
	}
	return route, d
}
