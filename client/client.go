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
	stop    context.CancelCauseFunc // ends maintain
	stopped chan struct{}
	lastID  atomic.Uint64

	// mu guards what follows, and the changing state of every connection,
	// subscription, delivery and send. No I/O happens under it.
	mu            sync.Mutex
	conn          *connection // nil between connections
	lastFailure   error       // why conn is nil
	err           error       // once set, nothing new is started
	changed       condition   // of conn and err
	outbox        outbox
	subscriptions map[string]*Subscription
	inquiries     map[string]*inquiry // by correlation id
}

// Dial connects to the first of the servers that will serve, or to the leader
// that one of them names. servers is a comma-separated list of HOST:PORT,
// womp://HOST:PORT and, for TLS, womps://HOST:PORT; a URL may have
// LOGIN:PASSCODE@ before its host.
//
// Dial fails at once if no server answers or the login is refused. While a
// cluster has no leader, it waits. ctx bounds only Dial itself.
func Dial(ctx context.Context, servers string, options *Options) (*Client, error) {
	c := &Client{
		stopped:       make(chan struct{}),
		subscriptions: map[string]*Subscription{},
		inquiries:     map[string]*inquiry{},
	}
	var err error
	if c.options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	if c.servers, err = parseServers(servers, &c.options); err != nil {
		return nil, err
	}
	c.outbox = newOutbox(c.options.Window)

	conn, err := c.search(ctx, nil)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancelCause(context.Background())
	c.stop = stop
	c.attach(conn)
	go c.maintain(life, conn)
	return c, nil
}

// Close ends the client's subscriptions, waits up to 10 seconds for what was
// sent to be confirmed, and disconnects. Deliveries that are not settled return
// to their queues. The error is that of a last [Client.Flush].
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()

	c.mu.Lock()
	c.refuseMore(fmt.Errorf("the client is %w", ErrClosed))
	subscriptions := slices.Collect(maps.Values(c.subscriptions))
	for _, s := range subscriptions {
		s.leave(c.err)
	}
	c.mu.Unlock()

	err := c.Flush(ctx)

	c.mu.Lock()
	for c.conn != nil && c.conn.owed > 0 && c.wait(ctx, &c.changed) == nil {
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

// refuseMore makes every call that waits to start, and every later one, fail.
func (c *Client) refuseMore(cause error) {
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
		return c.interrupted(ctx)
	}
}

// interrupted returns the error of a call whose context ended. During an outage
// that names the outage's cause too.
func (c *Client) interrupted(ctx context.Context) error {
	if c.conn == nil && c.lastFailure != nil {
		return fmt.Errorf("%w while reconnecting (%s)", ctx.Err(), c.lastFailure.Error())
	}
	return ctx.Err()
}

// connected waits, with mu held, until there is a connection.
func (c *Client) connected(ctx context.Context) (*connection, error) {
	for {
		switch {
		case c.err != nil:
			return nil, c.err
		case ctx.Err() != nil:
			return nil, c.interrupted(ctx)
		case c.conn != nil:
			return c.conn, nil
		}
		if err := c.wait(ctx, &c.changed); err != nil {
			return nil, err
		}
	}
}

// do sends a request and waits for its answer. If the connection is lost first
// it asks again on the next, unless that could do the thing twice.
func (c *Client) do(ctx context.Context, request protocol.Request) (*call, error) {
	if err := validate(&request); err != nil {
		return nil, err
	}
	repeatable := !slices.Contains([]protocol.Command{protocol.Del, protocol.Move, protocol.Kick, protocol.Unsubscribe}, request.Command) &&
		request.Action <= protocol.ActionStatus

	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		conn, err := c.connected(ctx)
		if err != nil {
			return nil, err
		}
		call := conn.post(request, nil)
		err = c.await(ctx, call)
		switch {
		case err == nil:
			return call, nil
		case call.refused():
			return nil, err
		case call.sent && !repeatable:
			return nil, unknownOutcome(err)
		case !call.ended:
			return nil, err
		}
	}
}

// await waits, with mu held, for a call's end, and returns its error or ctx's.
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

// unlimited leaves the limits to the server, whose configuration is not known.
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
