package broker

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/config"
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

// mayOpenChannel keeps a user who has learned a channel's name from moving its mark or closing its link.
// So that a broker's login can be changed, an idle channel passes to a user who may send all that its owner may.
func (b *Broker) mayOpenChannel(c *Conn, ch *channel) *protocol.Error {
	owner := slices.IndexFunc(b.config.Users, func(u config.User) bool { return u.Name == ch.login })
	if c.user == nil || owner < 0 || c.user.Name() == ch.login {
		return nil
	}
	lacks := func(d protocol.Destination) bool { return !c.user.Covers(auth.Send, d) }
	if ch.peer == nil && !slices.ContainsFunc(b.config.Users[owner].Send, lacks) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "this broker's transfers belong to the login that its link used before; "+
		"user %q can take them over once that login's link is closed, given send on all that it has, or once that user is removed", c.user.Name())
}

// claimChannel gives a channel to a link's login, and the link's broker name to the channel if nobody has that name.
func (b *Broker) claimChannel(p *peer, ch *channel) {
	ch.login = p.conn.user.Name()
	if ch.broker == "" && b.links.nameOwners[p.name] == nil {
		ch.broker = p.name
		b.links.nameOwners[p.name] = ch
	}
	if !b.ownsName(p) {
		b.logger.Warn("a link gives a broker name that belongs to another login; it gets only the replies to its own requests",
			"broker", p.name, "login", ch.login, "remote", p.conn.remote)
	}
}

// ownsName reports whether a link is believed to be the broker that it named.
func (b *Broker) ownsName(p *peer) bool {
	if p.conn.isHome() || !b.users.Required() {
		return true
	}
	owner := b.links.nameOwners[p.name]
	if owner == nil || owner.login != p.conn.user.Name() {
		return false
	}
	// A target that has never dialled this broker has claimed nothing, yet its name is known to be taken.
	// While its link is up, replies take that link.
	dialled := func(s *linkStatus) bool { return s.target == p.name }
	up := func(s *linkStatus) bool { return dialled(s) && s.state == linkUp }
	return !slices.ContainsFunc(b.links.statuses, dialled) || slices.ContainsFunc(b.links.statuses, up)
}

// brokerOf returns the name of the broker that made a temporary destination.
func brokerOf(d protocol.Destination) string {
	name, _, _ := strings.Cut(d.Name, "-")
	return name
}

// bindReplyTo returns the content of a message from a link, with a reply-to that leads back to that link's login.
func (b *Broker) bindReplyTo(p *peer, replyTo, content string) string {
	if replyTo == "" || b.ownsName(p) {
		return content
	}
	replies, _ := parseTargets(nil, replyTo, b.config) // Prepare has checked it
	changed := false
	for i, d := range replies {
		if isTemporary(d) && brokerOf(d) == p.name {
			replies[i].Name += loginSuffixSeparator + loginSuffix(p.conn.user.Name())
			changed = true
		}
	}
	if !changed {
		return content
	}
	return editContent(content, func(m *protocol.Message) { m.ReplyTo = joinDestinations(replies) })
}

// replyRoute returns the link that takes messages for another broker's temporary
// destination, or nil, and the name that the destination has on that broker.
func (b *Broker) replyRoute(d protocol.Destination) (*peer, protocol.Destination) {
	name, suffix, bound := strings.Cut(d.Name, loginSuffixSeparator)
	d.Name = name
	var route *peer
	for _, p := range b.links.peers {
		switch {
		case p.name != brokerOf(d):
		case p.conn.isHome(), bound && suffix == loginSuffix(p.conn.user.Name()):
			return p, d
		case !bound && route == nil && b.ownsName(p):
			route = p
		}
	}
	return route, d
}
