package broker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/extension"
)

// Where there are users, a connection that has not logged in may stay for loginTimeout.
// It may have unauthenticatedBytes of replies waiting, and as many bytes of requests.
const (
	loginTimeout         = 10 * time.Second
	unauthenticatedBytes = 16 << 10
)

// maxLateLogins is how many connections may be without a login while one of them outlasts loginTimeout.
const maxLateLogins = 1000

// byteLimit returns the bound that applies to this connection in place of a bound for each connection.
func (c *Conn) byteLimit(bytes int) int {
	if c.Trusted() {
		return bytes
	}
	return unauthenticatedBytes
}

// connect runs CONNECT.
func (b *Broker) connect(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	if r.Flags.Has(extension.FlagSignOff) {
		b.signOff(req)
		return nil
	}
	c.logsInLate = false // so a login that fails is the end of the wait
	if !b.users.Required() || c.user != nil && r.Login == "" {
		return b.finishLogin(req, r, c.user)
	}
	if r.Login == "" {
		return protocol.Errorf(protocol.Unauthenticated, "this server has users: CONNECT needs a login and a passcode")
	}
	if user := b.users.Cached(r.Login, r.Passcode); user != nil {
		return b.finishLogin(req, r, user)
	}
	r = cloneRequest(r)
	users := b.users
	var user *auth.User
	var err error
	req.await(lightJob, func(env Env) error {
		user, err = env.Login(users, r.Login, r.Passcode)
		return nil
	}, func() *protocol.Error {
		switch {
		case users != b.users:
			return b.connect(req, r) // the users were reloaded meanwhile
		case err != nil:
			b.logger.Warn("a login failed", "login", fmt.Sprintf("%.100s", r.Login), "remote", c.remote)
			if refusal, ok := errors.AsType[*protocol.Error](err); ok {
				return refusal
			}
			return protocol.Errorf(protocol.Unauthenticated, "%v", err)
		}
		return b.finishLogin(req, r, user)
	})
	return nil
}

func (b *Broker) finishLogin(req *request, r *protocol.Request, user *auth.User) *protocol.Error {
	c := req.conn
	if c.user != nil && c.user.Name() != user.Name() {
		return protocol.Errorf(protocol.Forbidden, "this connection is logged in as %q; open another for another user", c.user.Name())
	}
	if r.Flags.Has(extension.FlagVerifyLogin) {
		req.ok()
		return nil
	}
	if old := b.conns.byClientID[r.ClientID]; old != c && old.isTakenOverBy(r, user) {
		b.takeOver(req, cloneRequest(r), old)
		return nil
	}
	account := b.quotas.Account(user.Name())
	if c.account != account {
		if err := account.CheckConnection(); err != nil {
			return err
		}
	}
	if r.ClientID != "" && r.ClientID != c.clientID {
		if c.clientID != "" {
			return protocol.Errorf(protocol.InUse, "this connection already has the client-id %q", c.clientID)
		}
		if other := b.conns.byClientID[r.ClientID]; other != nil {
			return protocol.Errorf(protocol.InUse, "client-id %q is held by connection %s", r.ClientID, other.id)
		}
		c.clientID, c.takeOverName = strings.Clone(r.ClientID), strings.Clone(r.Connection)
		b.conns.byClientID[c.clientID] = c
	}
	c.account.AddConnections(-1)
	account.AddConnections(1)
	c.user, c.account = user, account
	b.trust(c)
	if r.Heartbeat > 0 {
		c.heartbeat = min(r.Heartbeat, maxRetryDelay)
	}
	if c.heartbeat > 0 && !c.finishing {
		b.Heard(c)
		b.steady.After(2*c.heartbeat, &c.watchdog)
	}
	req.reply(&protocol.Reply{Version: 1, Connection: c.id}, 0)
	return nil
}

func (b *Broker) trust(c *Conn) {
	c.trusted.Store(true)
	c.inUnauthenticated.Remove()
	b.steady.Stop(&c.watchdog)
	b.work.runnable.Push(c) // its byte limits are higher now
}

// Heard notes that the client has sent something.
func (b *Broker) Heard(c *Conn) { c.heardAt = b.steady.Now() }

// checkSilence ends a connection that has not logged in, or has missed two heartbeats.
func (b *Broker) checkSilence(c *Conn) {
	if !c.Trusted() && c.logsInLate && b.conns.unauthenticated.Len() <= maxLateLogins {
		b.steady.After(loginTimeout, &c.watchdog)
		return
	}
	if !c.Trusted() {
		b.evict(c, protocol.Errorf(protocol.Unauthenticated, "no login within %s", loginTimeout), "")
		return
	}
	if c.paused {
		b.Heard(c) // the client cannot be heard while its socket is not read
	}
	if silence := time.Duration(b.steady.Now()-c.heardAt) * time.Millisecond; silence < 2*c.heartbeat {
		b.steady.After(2*c.heartbeat-silence, &c.watchdog)
		return
	}
	b.logger.Warn("closing a connection that missed its heartbeats", "connection", c.id, "remote", c.remote)
	b.Close(c)
}

// reauthorize applies new users to a connection that is open.
func (b *Broker) reauthorize(t *task, c *Conn) {
	switch {
	case c.link.IsHome():
		return
	case !b.users.Required():
		b.reloadUser(t, c, nil)
		if !c.Trusted() {
			b.trust(c)
		}
		return
	case !c.Trusted():
		return
	case c.user == nil || b.users.Find(c.user.Name()) == nil:
		b.evict(c, protocol.Errorf(protocol.Unauthenticated, "the server's users have changed; log in again"), "")
		return
	}
	b.reloadUser(t, c, b.users.Find(c.user.Name()))
	for consumer := range paced(t, 1, c.consumers.Walk) {
		check := func(d protocol.Destination) {
			b.meter.Charge(1)
			if err := c.checkReceive(d); err != nil && !consumer.ended {
				b.evict(c, err, consumer.id)
			}
		}
		for _, d := range consumer.sources {
			check(d)
		}
		for bound := range paced(t, 1, consumer.bindings.Walk) {
			if bound.queue.subscription == nil {
				check(bound.queue.destination)
			}
		}
	}
}
