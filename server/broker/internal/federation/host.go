package federation

import (
	"iter"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/selector"
)

// Host is the broker, as its links see it. Two values of one of the interfaces
// in this file are equal if they stand for the same thing.
type Host interface {
	Queues() iter.Seq[Queue]
	// Subscriptions yields the topic subscriptions that are durable or have a consumer.
	Subscriptions() iter.Seq[Queue]
	// Consumers yields the consumers of clients, and not the proxies of links.
	Consumers() iter.Seq[Consumer]
	// CheckConsumerLimit reports why there is no room for one more consumer or subscription.
	CheckConsumerLimit() *protocol.Error
	// Subscribe makes the subscription behind a relay. It is durable if id is not zero.
	Subscribe(relay *Relay, id RelayID, topics []protocol.Destination, s *selector.Selector) Queue
}

// Conn is a link's connection.
type Conn interface {
	ID() string
	Remote() string
	User() *auth.User
	// Send writes a frame once the log has committed that sequence.
	Send(frame *linkwire.Control, requiredSequence uint64)
	// Idle reports whether nothing waits to be written.
	Idle() bool
	// InFlight counts the deliveries that the connection holds.
	InFlight() int64
	// Put stores a message from the other broker, and then calls Stored or Refuse on the arrival.
	Put(a *Arrival, r *protocol.Request, to []protocol.Destination, content string)
	Consume(o ProxyOptions) Proxy
	// Delivery returns the connection's delivery with this ticket, or nil.
	Delivery(ticket string) Delivery
	Close()
}

// Queue is a queue, or the queue of a topic subscription.
type Queue interface {
	Destination() protocol.Destination
	Stats() protocol.DestinationStats
	// Empty reports whether the queue has no messages, and the log keeps no deferred dead letter under its number.
	Empty() bool
	Removed() bool
	Remove()

	// Of a subscription only:
	Subscription() Subscription
	SetTopics(topics []protocol.Destination)
}

// Subscription describes a topic subscription.
type Subscription struct {
	Topics   []protocol.Destination
	Selector string
	Durable  bool
	Relay    *Relay // nil for a client's subscription
}

// Proxy is a consumer on a link's connection, which stands for the other broker or for a consumer there.
// Its deliveries are ordinary ones, so turns, groups, retries and dead letters work as for any consumer.
type Proxy interface {
	// SetCredit sets the prefetch, and how many further deliveries waiting GETs ask for.
	SetCredit(prefetch, gets int)
	SetStopped(stopped bool)
	// Attach adds a queue to the proxy's sources, unless the proxy has it already or it has been removed.
	Attach(q Queue)
	Detach(q Queue)
	// PassesOver reports whether the proxy could take more from q, and has left the ready messages that q has.
	PassesOver(q Queue) bool
	// End stops the proxy. The deliveries that it has been sent stay unacknowledged.
	End()
}

// ProxyOptions describe a proxy.
type ProxyOptions struct {
	ID   string
	Verb linkwire.Verb // of the frames that carry its deliveries; 0 for a bridge
	Selection
	// Subscription is the queue of a relay that the proxy takes from, and that ends with the proxy.
	Subscription Queue
	// OnlyAllowed leaves out a source that the connection could not create.
	OnlyAllowed bool
	// AutoAck acknowledges each delivery as it is written.
	AutoAck bool
}

// Selection is what a consumer takes, and how many messages at a time.
type Selection struct {
	Sources        []protocol.Destination
	Selector       *selector.Selector
	Key, MessageID string
	Classic        bool // the key may be a message id
	Exclusive      bool
	Party          uint64 // tells the consumer's connection from the others on its broker

	Prefetch, GroupPrefetch int
	Gets                    int // that are waiting
}

// Delivery is a delivery to a proxy.
type Delivery interface {
	// Serial rises from one delivery to the next, and begins the delivery's ticket.
	Serial() uint64
	// Ended reports whether the delivery is over. Only Serial and Ended may then be called.
	Ended() bool
	Written() bool
	Verb() linkwire.Verb
	Proxy() Proxy
	Queue() Queue

	Acknowledge()
	Requeue(o backlog.Outcome)
	// MarkTaken stops the delivery counting against the prefetch.
	MarkTaken()
	// InDoubtPrice is the price on disk of HoldInDoubt, and of ending that again.
	InDoubtPrice(label string) int64
	// HoldInDoubt records a label with the delivery, which then outlives its connection and restarts.
	HoldInDoubt(label string)
}

// Consumer is a client's SUBSCRIBE or GET on this broker.
type Consumer interface {
	Selection() Selection
	Stopped() bool
	Ended() bool
	// Waits reports whether the consumer would take a message that arrived later.
	Waits() bool
	MayReceive(queue protocol.Destination) bool
	// NewRemoteBacklog gives the consumer a queue of its own for messages of another broker. That queue reports to owner.
	NewRemoteBacklog(queue protocol.Destination, owner *RemoteQueue) RemoteBacklog
}

// RemoteBacklog holds the messages of a RemoteQueue. It is never stored.
type RemoteBacklog interface {
	// Add returns the id of the new entry.
	Add(m *protocol.Message, content string) (id uint64)
	Ready() int
	// ReturnReady reports each message that no delivery holds as returned.
	ReturnReady()
	// Discard drops every message without a report, and fails the transactions that acknowledged one.
	Discard()
	// Detach takes the empty queue away from its consumer.
	Detach()
}
