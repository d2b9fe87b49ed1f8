package client

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
)

// closeTimeout bounds Close's wait for confirmations.
const closeTimeout = 10 * time.Second

// Client is a connection to a broker. It is safe for concurrent use.
type Client struct {
	options Options
	servers []server
	stop    context.CancelCauseFunc // ends the maintain goroutine
	stopped chan struct{}
	lastID  atomic.Uint64

	// mu guards the fields below, and the mutable state of every connection,
	// subscription, delivery and send. No I/O happens while mu is held.
	mu              sync.Mutex
	conn            *connection // nil between connections
	lastFailure     error       // why conn is nil
	err             error       // once set, nothing new is started
	changed         condition   // broadcast when conn or err changes
	outbox          outbox
	subscriptions   map[string]*Subscription
	pendingRequests map[string]*pendingRequest // by correlation id
}

// Dial connects to the first server that accepts the client, or to the leader that a
// server names. servers is a comma-separated list of HOST:PORT, womp://HOST:PORT and,
// for TLS, womps://HOST:PORT; a URL may have LOGIN:PASSCODE@ before its host.
//
// Dial fails at once if no server answers or the login is refused. While a cluster has
// no leader, Dial waits. ctx bounds only Dial itself.
func Dial(ctx context.Context, servers string, options *Options) (*Client, error) {
	c := &Client{
		stopped:         make(chan struct{}),
		subscriptions:   map[string]*Subscription{},
		pendingRequests: map[string]*pendingRequest{},
	}
	var err error
	if c.options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	if c.servers, err = parseServers(servers, &c.options); err != nil {
		return nil, err
	}
	c.outbox = newOutbox(c.options.Window)

	conn, err := c.findServer(ctx, nil)
	if err != nil {
		return nil, err
	}
	lifetime, stop := context.WithCancelCause(context.Background())
	c.stop = stop
	c.attach(conn)
	go c.maintain(lifetime, conn)
	return c, nil
}

// Close ends the client's subscriptions, waits up to 10 seconds for what was sent to be
// confirmed, and disconnects. Deliveries that are not settled return to their queues.
// Close returns the error of a final [Client.Flush].
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()

	c.mu.Lock()
	c.rejectNewCalls(fmt.Errorf("the client is %w", ErrClosed))
	subscriptions := slices.Collect(maps.Values(c.subscriptions))
	for _, s := range subscriptions {
		s.beginClose(c.err)
	}
	c.mu.Unlock()

	err := c.Flush(ctx)

	c.mu.Lock()
	for c.conn != nil && c.conn.closeWaitsFor > 0 {
		if err := c.wait(ctx, &c.changed); err != nil {
			break
		}
	}
	cause := c.err
	c.mu.Unlock()

	c.stop(cause)
	<-c.stopped
	return err
}

// Ping waits for an answer from the server.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.do(ctx, protocol.Request{Command: protocol.Ping})
	return err
}

// rejectNewCalls fails every call that is waiting to start, and every later call.
func (c *Client) rejectNewCalls(cause error) {
	if c.err == nil {
		c.err = cause
	}
	c.changed.broadcast()
	c.outbox.room.broadcast()
}

// wait releases mu until the condition is broadcast or ctx ends.
func (c *Client) wait(ctx context.Context, on *condition) error {
	changed := on.next()
	c.mu.Unlock()
	select {
	case <-changed:
		c.mu.Lock()
		return nil
	case <-ctx.Done():
		c.mu.Lock()
		return c.contextError(ctx)
	}
}

// contextError returns the error for a call whose context ended. During an outage, the
// error also names the cause of the outage.
func (c *Client) contextError(ctx context.Context) error {
	if c.conn == nil && c.lastFailure != nil {
		return fmt.Errorf("%w while reconnecting (%s)", ctx.Err(), c.lastFailure.Error())
	}
	return ctx.Err()
}

// awaitConnection waits until the client has a connection. The caller holds mu.
func (c *Client) awaitConnection(ctx context.Context) (*connection, error) {
	for {
		switch {
		case c.err != nil:
			return nil, c.err
		case ctx.Err() != nil:
			return nil, c.contextError(ctx)
		case c.conn != nil:
			return c.conn, nil
		}
		if err := c.wait(ctx, &c.changed); err != nil {
			return nil, err
		}
	}
}

// do sends a request and waits for the reply. If the connection is lost first, do sends
// the request again on the next connection, unless the request could then take effect
// twice. With a refusal, do also returns the call.
func (c *Client) do(ctx context.Context, request protocol.Request) (*call, error) {
	if err := validate(&request); err != nil {
		return nil, err
	}
	repeatable := !slices.Contains([]protocol.Command{protocol.Del, protocol.Move, protocol.Kick, protocol.Unschedule, protocol.Unsubscribe}, request.Command) &&
		(request.Action <= protocol.ActionStatus || request.Action == protocol.ActionRecover)

	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		conn, err := c.awaitConnection(ctx)
		if err != nil {
			return nil, err
		}
		call := conn.post(request, nil)
		err = c.await(ctx, call)
		switch {
		case err == nil || call.refused():
			return call, err
		case call.sent && !repeatable:
			return nil, unknownOutcome(err)
		case !call.ended:
			return nil, err
		}
	}
}

// await waits for a call to end, and returns the call's error or the context's error.
// The caller holds mu.
func (c *Client) await(ctx context.Context, call *call) error {
	for !call.ended {
		if err := c.wait(ctx, &call.done); err != nil && !call.ended {
			return err
		}
	}
	return call.err
}

// newID returns a name that the client has not used before.
func (c *Client) newID(prefix string) string {
	return prefix + strconv.FormatUint(c.lastID.Add(1), 10)
}

// unlimited leaves limits for the server to enforce, because the client does not know
// the server's configuration.
var unlimited = protocol.Limits{
	MaxFrameBytes:  math.MaxInt32,
	MaxHeaderBytes: math.MaxInt32,
	MaxXHeaders:    math.MaxInt32,
	MaxDepth:       math.MaxInt32,
	MaxNameBytes:   math.MaxInt32,
	MaxComposite:   math.MaxInt32,
}

func validate(request *protocol.Request) error {
	if err := request.Validate(&unlimited); err != nil {
		return err
	}
	return nil
}
