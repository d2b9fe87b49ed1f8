package openwire

// A Destination's name may be a composite, with commas between its parts.
type Destination struct {
	Kind DestinationKind
	Name string
}

// A DestinationKind is the type code of a Destination.
type DestinationKind byte

// The kinds of destination.
const (
	Queue DestinationKind = 100 + iota
	Topic
	TemporaryQueue
	TemporaryTopic
)

func (d *Destination) typeCode() byte  { return byte(d.Kind) }
func (d *Destination) fields(c *coder) { c.text(&d.Name) }

// A MessageID is made by the sender. Clients compare two ids by Producer and ProducerSequence alone.
type MessageID struct {
	Text             string // if it is set, a client shows it as the JMSMessageID
	Producer         *ProducerID
	ProducerSequence int64
	BrokerSequence   int64
}

func (*MessageID) typeCode() byte { return 110 }

func (id *MessageID) fields(c *coder) {
	c.text(&id.Text)
	field(c, &id.Producer)
	c.int64(&id.ProducerSequence)
	c.int64(&id.BrokerSequence)
}

// A TransactionID names a connection's local transaction, or a branch of an XA transaction.
type TransactionID struct {
	XA bool

	// Of a local transaction.
	Value      int64
	Connection *ConnectionID

	// Of an XA transaction. The strings hold bytes.
	Format         int32
	Global, Branch string
}

const typeLocalTransactionID, typeXATransactionID = 111, 112

func (id *TransactionID) typeCode() byte {
	if id.XA {
		return typeXATransactionID
	}
	return typeLocalTransactionID
}

func (id *TransactionID) fields(c *coder) {
	if id.XA {
		c.int32(&id.Format)
		c.requiredBytes(&id.Global)
		c.requiredBytes(&id.Branch)
		return
	}
	c.int64(&id.Value)
	field(c, &id.Connection)
}

// A ConnectionID is made by the client, which keeps it when it reconnects.
type ConnectionID struct{ Value string }

func (*ConnectionID) typeCode() byte     { return 120 }
func (id *ConnectionID) fields(c *coder) { c.text(&id.Value) }

// A SessionID names a session within a connection.
type SessionID struct {
	Connection string
	Value      int64
}

func (*SessionID) typeCode() byte { return 121 }

func (id *SessionID) fields(c *coder) {
	c.text(&id.Connection)
	c.int64(&id.Value)
}

// A ConsumerID names a consumer within a session.
type ConsumerID struct {
	Connection     string
	Session, Value int64
}

func (*ConsumerID) typeCode() byte { return 122 }

func (id *ConsumerID) fields(c *coder) {
	c.text(&id.Connection)
	c.int64(&id.Session)
	c.int64(&id.Value)
}

// A ProducerID names a producer within a session.
type ProducerID struct {
	Connection     string
	Session, Value int64
}

func (*ProducerID) typeCode() byte { return 123 }

func (id *ProducerID) fields(c *coder) {
	c.text(&id.Connection)
	c.int64(&id.Value) // before the session, unlike a consumer's
	c.int64(&id.Session)
}

// A BrokerID identifies a broker to a transaction manager.
type BrokerID struct{ Value string }

func (*BrokerID) typeCode() byte     { return 124 }
func (id *BrokerID) fields(c *coder) { c.text(&id.Value) }
