package openwire

// ConsumerInfo opens a consumer or a browser.
type ConsumerInfo struct {
	Header
	ID                              *ConsumerID
	Browser                         bool
	Destination                     *Destination
	Prefetch                        int32 // with 0, the client sends a MessagePull for each message
	MaxPending                      int32
	DispatchAsync                   bool
	Selector, ClientID              string
	Subscription                    string // the name of a durable subscription
	NoLocal, Exclusive, Retroactive bool
	Priority                        int8
	Network                         bool // the consumer is another broker's
	OptimizedAcks, NoRangeAcks      bool
}

func (*ConsumerInfo) typeCode() byte { return 5 }

func (i *ConsumerInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.ID)
	c.bool(&i.Browser)
	field(c, &i.Destination)
	c.int32(&i.Prefetch)
	c.int32(&i.MaxPending)
	c.bool(&i.DispatchAsync)
	c.text(&i.Selector)
	c.text(&i.ClientID)
	c.text(&i.Subscription)
	c.bool(&i.NoLocal)
	c.bool(&i.Exclusive)
	c.bool(&i.Retroactive)
	number(c, &i.Priority, 1)
	c.skipArray()  // broker path
	c.skipObject() // a network's predicate
	c.bool(&i.Network)
	c.bool(&i.OptimizedAcks)
	c.bool(&i.NoRangeAcks)
	c.skipArray() // network path
}

// RemoveSubscriptionInfo removes a durable subscription.
type RemoveSubscriptionInfo struct {
	Header
	Connection             *ConnectionID
	Subscription, ClientID string
}

func (*RemoveSubscriptionInfo) typeCode() byte { return 9 }

func (i *RemoveSubscriptionInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.Connection)
	c.text(&i.Subscription)
	c.text(&i.ClientID)
}

// ConsumerControl changes a consumer. After a failover, a client sets the prefetch with it.
type ConsumerControl struct {
	Header
	Destination        *Destination
	Close              bool
	Consumer           *ConsumerID
	Prefetch           int32
	Flush, Start, Stop bool
}

func (*ConsumerControl) typeCode() byte { return 17 }

func (i *ConsumerControl) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.Destination)
	c.bool(&i.Close)
	field(c, &i.Consumer)
	c.int32(&i.Prefetch)
	c.bool(&i.Flush)
	c.bool(&i.Start)
	c.bool(&i.Stop)
}

// MessagePull asks for one MessageDispatch, which has no message if the time runs out.
type MessagePull struct {
	Header
	Consumer      *ConsumerID
	Destination   *Destination
	Timeout       int64 // in milliseconds; 0 waits for ever, and -1 does not wait
	CorrelationID string
	MessageID     *MessageID
}

func (*MessagePull) typeCode() byte { return 20 }

func (p *MessagePull) fields(c *coder) {
	p.Header.fields(c)
	field(c, &p.Consumer)
	field(c, &p.Destination)
	c.int64(&p.Timeout)
	c.text(&p.CorrelationID)
	field(c, &p.MessageID)
}

// MessageDispatch delivers a message. With none, it ends a browse or a pull.
type MessageDispatch struct {
	Header
	Consumer     *ConsumerID
	Destination  *Destination
	Message      *Message
	Redeliveries int32 // which the client believes over the message's own
}

func (*MessageDispatch) typeCode() byte { return 21 }

func (d *MessageDispatch) fields(c *coder) {
	d.Header.fields(c)
	field(c, &d.Consumer)
	field(c, &d.Destination)
	field(c, &d.Message)
	c.int32(&d.Redeliveries)
}

// MessageAck concerns a range of one consumer's deliveries, in the order in which they were dispatched.
type MessageAck struct {
	Header
	Destination *Destination
	Transaction *TransactionID
	Consumer    *ConsumerID
	Kind        AckKind
	First, Last *MessageID // a nil First is the oldest delivery
	Count       int32
	PoisonCause *Exception
}

// An AckKind is what a MessageAck says of its range.
type AckKind byte

// The kinds of MessageAck.
const (
	AckDelivered   AckKind = iota // the program has the messages, so they no longer count against the prefetch
	AckPoison                     // dead-letter them
	AckStandard                   // acknowledge them
	AckRedelivered                // the client is delivering them again itself
	AckIndividual                 // acknowledge only the last
	AckUnmatched
	AckExpired
)

func (*MessageAck) typeCode() byte { return 22 }

func (a *MessageAck) fields(c *coder) {
	a.Header.fields(c)
	field(c, &a.Destination)
	field(c, &a.Transaction)
	field(c, &a.Consumer)
	number(c, &a.Kind, 1)
	field(c, &a.First)
	field(c, &a.Last)
	c.int32(&a.Count)
	c.exception(&a.PoisonCause)
}
