package federation

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/selector"
)

// Host is all that links can do to their broker.
type Host interface {
	// Send writes a frame once the log has committed that sequence. It drops a Beat if other output waits to be written.
	Send(c Conn, frame *linkwire.Control, requiredSequence uint64)
	Close(c Conn)

	// InSteps runs work at once. The work calls spend after each item of a long loop, and may go on from there in a later step.
	InSteps(work func(spend func()))
	// Subscribers reports the consumers of clients, and the topic subscriptions that are durable or have such a
	// consumer. The two functions may go on in a later step. What begins or ends meanwhile may be left out.
	Subscribers(consumer func(ConsumerState), subscription func(SubscriptionState))
	// CheckConsumerLimit reports why there is no room for one more consumer or subscription.
	CheckConsumerLimit() *protocol.Error

	// StartProxy starts a consumer on a link's connection, which stands for the other broker or for a consumer there.
	// A proxy's deliveries are ordinary ones, so turns, groups, retries and dead letters work as for any consumer.
	StartProxy(c Conn, o ProxyOptions) Consumer
	SetCredit(proxy Consumer, credit Credit)
	// EndProxy stops a proxy for good. The deliveries that the proxy has been sent stay unacknowledged.
	EndProxy(proxy Consumer)
	// Attach adds a queue to a consumer's sources, unless the consumer has the queue already or the queue has been removed.
	Attach(c Consumer, q Queue)
	Detach(c Consumer, q Queue)

	// Subscribe makes the subscription behind a relay, which is durable if id is not zero.
	// A durable subscription that exists gets the new topics, and keeps its backlog.
	Subscribe(relay *Relay, id RelayID, topics []protocol.Destination, s *selector.Selector) Queue
	// RemoveIfEmpty removes a queue that has no messages, unless the log keeps a deferred dead letter under the queue's number.
	RemoveIfEmpty(q Queue)
	// Stats counts a queue's messages. A queue that has been removed has none.
	Stats(q Queue) protocol.DestinationStats

	// FindDelivery reports false once a delivery has ended. The next four methods need a delivery that has not ended.
	FindDelivery(id DeliveryID) (Delivery, bool)
	Acknowledge(id DeliveryID)
	Requeue(id DeliveryID, o backlog.Outcome)
	// MarkTaken stops a delivery counting against the prefetch.
	MarkTaken(id DeliveryID)
	// HoldInDoubt records a label with a delivery, which then outlives its connection and restarts. It returns the
	// price on disk of that record and of its removal. If the disk cannot afford the price, it does nothing and reports false.
	HoldInDoubt(id DeliveryID, label string) (price int64, held bool)

	// NewRemoteQueue gives a client's consumer a queue of its own for another broker's messages.
	// The queue is never stored, and reports to owner what becomes of each entry.
	NewRemoteQueue(c Consumer, d protocol.Destination, owner *RemoteQueue) Queue
	// AddRemote adds a message to a remote queue, and returns the id of the new entry.
	AddRemote(q Queue, m *protocol.Message, content string) (id uint64)
	// ReturnReady reports as returned each message of a remote queue that no delivery holds.
	ReturnReady(q Queue)
	// DiscardRemote drops a remote queue's messages without a report, and fails the consumer's transactions that acknowledged one.
	DiscardRemote(c Consumer, q Queue)
}

// Conn is a link's connection. Only the Host looks into a Handle, here and in Queue and Consumer.
type Conn struct {
	Handle     any
	ID, Remote string
}

// Queue stands for a queue, or for the queue of a topic subscription. The zero value stands for none.
type Queue struct{ Handle any }

// Consumer stands for a proxy, or for a client's SUBSCRIBE or GET. The zero value stands for none.
type Consumer struct{ Handle any }

// ProxyOptions describe a proxy.
type ProxyOptions struct {
	ID   string
	Verb linkwire.Verb // of the frames that carry its deliveries; 0 for a bridge
	Selection
	Credit
	// Subscription is the queue of a relay that the proxy takes from, and that ends with the proxy.
	Subscription Queue
	// OnlyAllowed leaves out a source that the connection could not create.
	OnlyAllowed bool
	// AutoAck acknowledges each delivery as it is written.
	AutoAck bool
}

// Selection is what a consumer takes. It never changes.
type Selection struct {
	Sources        []protocol.Destination
	Selector       *selector.Selector
	Key, MessageID string
	Classic        bool // the key may be a message id
	Exclusive      bool
	Party          uint64 // tells the consumer's connection from the others on its broker
	GroupPrefetch  int
}

// Credit is how many messages a consumer takes now.
type Credit struct {
	Prefetch int
	Gets     int  // that are waiting, each for one further delivery
	Stopped  bool // the consumer takes nothing
}

// DeliveryID names a delivery, as its ticket does. Serial rises from one delivery to the next.
type DeliveryID struct {
	Serial uint64
	Handle uint32
}

// Delivery describes a delivery that has not ended.
type Delivery struct {
	Link    *Link // nil for a client's delivery, and for a transfer that began before the broker started
	Proxy   Consumer
	Verb    linkwire.Verb
	Queue   Queue
	Relay   *Relay // if the queue is a relay's
	Written bool
}
