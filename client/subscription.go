package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/internal/formfeed"
	"github.com/wompmq/womp/protocol"
)

const prefetchPerHandler = 16

// SubscribeOptions configures a Subscription. The zero value, or nil, has the
// defaults.
type SubscribeOptions struct {
	// Concurrency is how many handlers Consume runs at once. The default is 1.
	Concurrency int
	// Prefetch bounds the deliveries that are not settled, including the deliveries
	// that wait in the client. The default is 16 times Concurrency. For slow jobs, set
	// it to Concurrency, so that no message waits here while another worker is idle.
	Prefetch int
	// GroupPrefetch bounds the unsettled deliveries within one group. The default, 1,
	// keeps a group in order through every failure and at any Concurrency.
	GroupPrefetch int
	// AckTimeout returns a delivery that is not settled in time. The time counts from
	// when the server sends the delivery.
	AckTimeout time.Duration

	// Selector picks the messages: see [Filter].
	Selector string
	Rule     Rule
	// Exclusive asks for all of a queue's messages, until this subscriber leaves.
	Exclusive bool
	// NoLocal leaves out what this client's present connection publishes.
	NoLocal bool

	// Name identifies a subscription to a topic, together with any ClientID.
	Name string
	// Durable keeps the subscription's messages while no subscriber is attached.
	Durable bool
	// Shared lets several subscribers split the subscription's messages.
	Shared bool
	// Replace discards a durable subscription that has this name and another topic or
	// selector. Without Replace, subscribing fails with protocol.InUse in that case.
	Replace bool
}

func (o *SubscribeOptions) flags() (flags protocol.Flags) {
	for flag, on := range map[protocol.Flags]bool{
		protocol.FlagExclusive: o.Exclusive,
		protocol.FlagNoLocal:   o.NoLocal,
		protocol.FlagDurable:   o.Durable,
		protocol.FlagShared:    o.Shared,
		protocol.FlagReplace:   o.Replace,
	} {
		if on {
			flags |= flag
		}
	}
	return flags
}

// Subscription is a stream of deliveries, to be read with Consume or Next. It outlasts
// lost connections, though a subscription to a topic misses what is published meanwhile
// unless it is durable. It is safe for concurrent use.
type Subscription struct {
	client      *Client
	concurrency int

	// Guarded by the client's mu.
	request     protocol.Request
	prefetched  container.FIFO[*Delivery]
	established bool // the server has accepted the subscription on some connection
	attached    bool // a SUBSCRIBE is in flight or accepted on the current connection
	stopped     bool
	wakePending bool  // the reader has yet to wake the consumers
	err         error // once set, nothing more is handed out
	retry       backoff
	changed     condition
}

// Subscribe subscribes to a queue or a topic, or to several by a wildcard or a
// comma-separated list. It returns once the server has accepted the subscription.
func (c *Client) Subscribe(ctx context.Context, destination string, options *SubscribeOptions) (*Subscription, error) {
	o := orZero(options)
	if o.Concurrency < 0 {
		return nil, fmt.Errorf("the option Concurrency is %d; it cannot be negative", o.Concurrency)
	}
	s := &Subscription{client: c, concurrency: max(o.Concurrency, 1)}
	s.request = protocol.Request{
		Command:       protocol.Subscribe,
		Subscription:  c.newID("go"),
		Flags:         o.flags(),
		AckMode:       protocol.AckClient,
		AckTimeout:    o.AckTimeout,
		Prefetch:      protocol.Some(cmp.Or(o.Prefetch, prefetchPerHandler*s.concurrency)),
		GroupPrefetch: o.GroupPrefetch,
		Selector:      formfeed.ToSpace(o.Selector),
		Name:          o.Name,
	}
	s.request.Destination = destination
	o.Rule.apply(&s.request)
	if err := validate(&s.request); err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	conn, err := c.awaitConnection(ctx)
	if err != nil {
		return nil, err
	}
	c.subscriptions[s.id()] = s
	s.attach(conn)
	for !s.established {
		if s.err != nil {
			return nil, s.err
		}
		if err := c.wait(ctx, &s.changed); err != nil {
			s.beginClose(err)
			return nil, err
		}
	}
	return s, nil
}

// Next waits for a delivery, which the caller must settle. Its error is ctx's,
// ErrClosed, or the reason why the subscription could not be made again on a new
// connection.
func (s *Subscription) Next(ctx context.Context) (*Delivery, error) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	return s.next(ctx)
}

func (s *Subscription) next(ctx context.Context) (*Delivery, error) {
	for {
		switch {
		case s.err != nil:
			return nil, s.err
		case ctx.Err() != nil:
			return nil, s.client.contextError(ctx)
		case s.prefetched.Len() > 0 && !s.stopped:
			d, _ := s.prefetched.Pop()
			return d, nil
		}
		if err := s.client.wait(ctx, &s.changed); err != nil {
			return nil, err
		}
	}
}

// Stop pauses the deliveries until Start. Deliveries that were prefetched wait in the
// client meanwhile.
func (s *Subscription) Stop(ctx context.Context) error { return s.setStopped(ctx, protocol.Stop) }

// Start resumes the deliveries after Stop.
func (s *Subscription) Start(ctx context.Context) error { return s.setStopped(ctx, protocol.Start) }

func (s *Subscription) setStopped(ctx context.Context, command protocol.Command) error {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(s.err, ctx.Err()); err != nil {
		return err
	}
	s.stopped = command == protocol.Stop
	s.changed.broadcast()
	if !s.attached {
		return nil // attach will tell the server
	}
	call := c.conn.post(protocol.Request{Command: command, Subscription: s.id()}, nil)
	if err := c.await(ctx, call); !call.ended {
		return err
	}
	return nil // the call fails only when attach is about to run again
}

// Close ends the subscription. Deliveries that were only prefetched go back as if never
// delivered, and deliveries that were handed out but not settled go back as
// redelivered. Neither counts as a failure. A durable subscription keeps collecting
// messages: see [Client.RemoveSubscription].
func (s *Subscription) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	s.beginClose(fmt.Errorf("the subscription is %w", ErrClosed))
	for c.subscriptions[s.id()] != nil {
		if err := c.wait(ctx, &s.changed); err != nil {
			return fmt.Errorf("the server has not confirmed the subscription's end: %w", err)
		}
	}
	return nil
}

// RemoveSubscription deletes a durable subscription, and the messages that it has kept.
// The name is scoped by the client's ClientID, if the client has one.
func (c *Client) RemoveSubscription(ctx context.Context, name string) error {
	_, err := c.do(ctx, protocol.Request{Command: protocol.Unsubscribe, Name: name, Flags: protocol.FlagRemove})
	return err
}

// The methods below need the client's mu.

func (s *Subscription) id() string { return s.request.Subscription }

// attach sends the SUBSCRIBE on a connection.
func (s *Subscription) attach(conn *connection) {
	s.attached = true
	conn.post(s.request, func(call *call) {
		switch {
		case !call.answered:
		case call.err == nil:
			s.established, s.retry = true, backoff{}
			s.request.Flags &^= protocol.FlagReplace // only the caller may discard a backlog
			s.changed.broadcast()
		case s.established && s.err == nil && errors.Is(call.err, protocol.InUse):
			// The server has not yet noticed that the last connection is dead.
			s.attached = false
			time.AfterFunc(s.retry.next(), func() { s.attachAgain(conn) })
		default:
			s.end(call.err)
		}
	})
	if s.stopped {
		conn.post(protocol.Request{Command: protocol.Stop, Subscription: s.id()}, nil)
	}
}

func (s *Subscription) attachAgain(conn *connection) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if s.err == nil && s.client.conn == conn {
		s.attach(conn)
	}
}

func (s *Subscription) receive(d *Delivery) {
	d.nonDurable = !strings.HasPrefix(d.Destination, "queue://") && !s.request.Flags.Has(protocol.FlagDurable|protocol.FlagShared)
	s.prefetched.Push(d)
}

// detach drops the prefetched deliveries that the server will send again.
func (s *Subscription) detach() {
	s.attached = false
	if s.err != nil {
		s.end(s.err)
	}
	for _, d := range s.prefetched.Drain() {
		if d.nonDurable {
			s.prefetched.Push(d)
		}
	}
}

// beginClose starts to end the subscription. STOP comes first, so that every prefetched
// delivery is known and back in its place before another consumer takes over the queue
// or its groups.
func (s *Subscription) beginClose(cause error) {
	if s.err != nil {
		return
	}
	if !s.attached {
		s.end(cause)
		return
	}
	s.err = cause
	s.changed.broadcast()

	conn := s.client.conn
	conn.post(protocol.Request{Command: protocol.Stop, Subscription: s.id()}, func(stop *call) {
		if stop.err != nil {
			s.end(cause)
			return
		}
		var unseen []string
		for _, d := range s.prefetched.Drain() {
			if d.conn == conn {
				unseen = append(unseen, d.ackID)
			}
		}
		for ids := range slices.Chunk(unseen, idsPerFrame) {
			conn.post(protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen, AckIDs: ids}, nil)
		}
		conn.post(protocol.Request{Command: protocol.Unsubscribe, Subscription: s.id()}, nil)
		// The reply to the PING confirms that the quiet ACKs are synced.
		conn.post(protocol.Request{Command: protocol.Ping}, func(*call) { s.end(cause) })
	})
}

// end forgets a subscription that the server no longer has.
func (s *Subscription) end(cause error) {
	s.err = cmp.Or(s.err, cause)
	s.attached = false
	s.prefetched.Drain()
	delete(s.client.subscriptions, s.id())
	s.changed.broadcast()
}
