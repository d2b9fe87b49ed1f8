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
	minPause         = 20 * time.Millisecond
	maxPause         = time.Second
	// electionPause bounds the pause while a cluster's nodes answer but there is no
	// leader.
	electionPause = 100 * time.Millisecond
)

// maintain serves one connection after another, until the client ends.
func (c *Client) maintain(lifetime context.Context, conn *connection) {
	defer close(c.stopped)
	var pause backoff
	for {
		began := time.Now()
		conn.serve(lifetime)
		c.detach(conn)
		if lifetime.Err() != nil {
			c.end(context.Cause(lifetime))
			return
		}
		c.options.Logger.Warn("connection lost", "server", conn.server.address, "cause", conn.err)

		// Back off, so that a server that accepts and then fails at once causes no busy
		// loop.
		if time.Since(began) > maxPause {
			pause = backoff{}
		} else {
			pause.sleep(lifetime)
		}
		var err error
		if conn, err = c.findServer(lifetime, conn); err != nil {
			if lifetime.Err() != nil {
				err = context.Cause(lifetime)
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
	for _, request := range c.pendingRequests {
		if request.send.transmitted {
			request.end(nil, unknownOutcome(fmt.Errorf("the reply queue went with its connection: %w", conn.err)))
			c.outbox.abandon(request.send, conn.err)
		}
	}
	c.changed.broadcast()
}

// end fails every remaining send, subscription and request, once there will be no
// further connection.
func (c *Client) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rejectNewCalls(cause)
	c.outbox.abandonAll(cause)
	for _, s := range c.subscriptions {
		s.end(cause)
	}
	for _, request := range c.pendingRequests {
		request.end(nil, cause)
	}
}

// findServer tries the servers in turn until one accepts the client. lost is the
// connection to replace. If lost is nil, findServer gives up after a round in which no
// server asked the client to try again.
func (c *Client) findServer(ctx context.Context, lost *connection) (*connection, error) {
	if limit := c.options.GiveUpAfter; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w for %v", ErrUnreachable, limit))
		defer cancel()
	}

	servers := c.servers
	var failure error
	if lost != nil {
		// The server that failed is tried last, because trying a frozen server takes
		// long.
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
		failure = err
		if errors.Is(err, protocol.NotLeader) {
			pause.last = min(pause.last, electionPause/2)
		}

		var refusal *protocol.Error
		switch {
		case lost != nil:
			c.mu.Lock()
			c.lastFailure = err
			c.mu.Unlock()
		case isServerUnavailable(err):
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
		servers = servers[1:]
		if tried[s] {
			continue
		}
		tried[s] = true
		conn, err := c.connect(ctx, s)
		if err == nil {
			return conn, nil
		}
		servers = append(c.leaderNamedBy(s, err), servers...)
		err = fmt.Errorf("%s: %w", s.address, err)
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, failures
}

// leaderNamedBy returns the leader that a follower's error names, if any. The leader is
// reached with the follower's settings, so a redirection never sends a passcode outside
// TLS.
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
	connectRequest := protocol.Request{
		Command:   protocol.Connect,
		ClientID:  c.options.ClientID,
		Login:     s.login,
		Passcode:  s.passcode,
		Heartbeat: c.options.Heartbeat,
	}
	if err := validate(&connectRequest); err != nil {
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

	stopTimeout := context.AfterFunc(ctx, func() { socket.Close() })
	err = conn.handshake(&connectRequest)
	timedOut := !stopTimeout()
	if timedOut {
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

// backoff is a pause that doubles. It has jitter, so that the clients of a restarted
// server do not all reconnect at once.
type backoff struct{ last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, minPause), maxPause)
	return b.last/2 + rand.N(b.last/2)
}

func (b *backoff) sleep(ctx context.Context) {
	select {
	case <-time.After(b.next()):
	case <-ctx.Done():
	}
}
