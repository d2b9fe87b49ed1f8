package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	handshakeTimeout = 10 * time.Second
	shortestPause    = 20 * time.Millisecond
	longestPause     = time.Second
	// electionPause bounds the pause while a cluster's nodes answer and none leads.
	electionPause = 100 * time.Millisecond
)

// maintain serves one connection after another, until the client ends.
func (c *Client) maintain(life context.Context, conn *connection) {
	defer close(c.stopped)
	var pause backoff
	for {
		began := time.Now()
		conn.serve(life)
		c.detach(conn)
		if life.Err() != nil {
			c.end(context.Cause(life))
			return
		}
		c.options.Logger.Warn("connection lost", "server", conn.server.address, "cause", conn.err)

		// A server that accepts and then fails at once must not be spun on.
		if time.Since(began) > longestPause {
			pause = backoff{}
		} else {
			pause.sleep(life)
		}
		var err error
		if conn, err = c.search(life, conn); err != nil {
			if life.Err() != nil {
				err = context.Cause(life)
			}
			c.end(err)
			return
		}
		c.attach(conn)
		c.options.Logger.Info("connected again", "server", conn.server.address)
	}
}

// attach makes conn the client's connection. Calls are written before sends, so
// the subscriptions are back before the client's own messages are resent.
func (c *Client) attach(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn, c.lastFailure = conn, nil
	for _, s := range c.subscriptions {
		s.attach(conn)
	}
	conn.wake()
	c.changed.broadcast()
}

// detach ends whatever depended on a lost connection.
func (c *Client) detach(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn, c.lastFailure = nil, conn.err
	conn.endCalls()
	c.outbox.connectionLost()
	for _, s := range c.subscriptions {
		s.detach()
	}
	for _, q := range c.inquiries {
		if q.send.transmitted {
			q.end(nil, unknownOutcome(fmt.Errorf("the reply queue went with its connection: %w", conn.err)))
			c.outbox.abandon(q.send, conn.err)
		}
	}
	c.changed.broadcast()
}

// end fails all that is left, once there will be no further connection.
func (c *Client) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refuseMore(cause)
	c.outbox.abandonAll(cause)
	for _, s := range c.subscriptions {
		s.end(cause)
	}
	for _, q := range c.inquiries {
		q.end(nil, cause)
	}
}

// search goes round the servers until one serves. lost is the connection to
// replace; without one, it gives up after a round in which nobody gave hope.
func (c *Client) search(ctx context.Context, lost *connection) (*connection, error) {
	if limit := c.options.GiveUpAfter; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w for %v", ErrUnreachable, limit))
		defer cancel()
	}

	servers := c.servers
	var failure error
	if lost != nil {
		// The one that failed comes last: if it is frozen, trying it takes long.
		after := slices.Index(servers, lost.server) + 1
		servers = slices.Concat(c.leaderNamedBy(lost.server, lost.err), servers[after:], servers[:after])
		failure = lost.err
	}

	for pause := (backoff{}); ; pause.sleep(ctx) {
		conn, err := c.tryEach(ctx, servers)
		if conn != nil {
			return conn, nil
		}
		if ctx.Err() != nil {
			if failure == nil {
				failure = err
			}
			return nil, fmt.Errorf("%w: %s", context.Cause(ctx), failure.Error())
		}
		if lost != nil && failure.Error() != err.Error() {
			c.options.Logger.Warn("cannot reconnect yet", "cause", err)
		}
		if failure = err; errors.Is(err, protocol.NotLeader) {
			pause.last = min(pause.last, electionPause/2)
		}

		var refusal *protocol.Error
		switch {
		case lost != nil:
			c.mu.Lock()
			c.lastFailure = err
			c.mu.Unlock()
		case meansTryAgain(err):
		case errors.As(err, &refusal):
			return nil, err
		default:
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
	}
}

// tryEach tries every server once, and a leader as soon as it is named.
func (c *Client) tryEach(ctx context.Context, servers []server) (*connection, error) {
	var failures error
	tried := map[server]bool{}
	for len(servers) > 0 {
		s := servers[0]
		if servers = servers[1:]; tried[s] {
			continue
		}
		tried[s] = true
		conn, err := c.connect(ctx, s)
		if err == nil {
			return conn, nil
		}
		servers = append(c.leaderNamedBy(s, err), servers...)
		if err = fmt.Errorf("%s: %w", s.address, err); failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, failures
}

// leaderNamedBy returns the leader that a follower's error names, if any. It is
// reached as the follower was, so a passcode never leaves TLS by a redirection.
func (c *Client) leaderNamedBy(follower server, err error) []server {
	var refusal *protocol.Error
	if !errors.As(err, &refusal) || refusal.Leader == "" {
		return nil
	}
	for _, s := range c.servers {
		if s.address == refusal.Leader {
			return []server{s}
		}
	}
	follower.address = refusal.Leader
	return []server{follower}
}

// connect opens a connection and logs in.
func (c *Client) connect(ctx context.Context, s server) (*connection, error) {
	hello := protocol.Request{
		Command:   protocol.Connect,
		ClientID:  c.options.ClientID,
		Login:     s.login,
		Passcode:  s.passcode,
		Heartbeat: c.options.Heartbeat,
	}
	if err := validate(&hello); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		if dialing := (*net.OpError)(nil); errors.As(err, &dialing) {
			err = dialing.Err // the caller names the address
		}
		return nil, err
	}
	conn := newConnection(c, s, socket)
	if s.secure {
		conn.stream = tls.Client(socket, c.tlsConfig(s))
	}

	keep := context.AfterFunc(ctx, func() { socket.Close() })
	err = conn.greet(&hello)
	if !keep() {
		err = errors.New("it does not answer")
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return conn, nil
}

func (c *Client) tlsConfig(s server) *tls.Config {
	config := new(tls.Config)
	if c.options.TLS != nil {
		config = c.options.TLS.Clone()
	}
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(s.address)
	}
	return config
}

// backoff is a pause that doubles. It is jittered, so that the clients of a
// restarted server do not all come at once.
type backoff struct{ last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, shortestPause), longestPause)
	return b.last/2 + rand.N(b.last/2)
}

func (b *backoff) sleep(ctx context.Context) {
	select {
	case <-time.After(b.next()):
	case <-ctx.Done():
	}
}
