package openwire

// ProducerInfo opens a producer.
type ProducerInfo struct {
	Header
	ID            *ProducerID
	Destination   *Destination // nil if each message names its own
	DispatchAsync bool
	WindowBytes   int32 // above 0, the producer needs a ProducerAck for each send that it does not wait for
}

func (*ProducerInfo) typeCode() byte { return 6 }

func (i *ProducerInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.ID)
	field(c, &i.Destination)
	c.skipArray() // broker path
	c.bool(&i.DispatchAsync)
	c.int32(&i.WindowBytes)
}

// ProducerAck gives a producer back part of its window.
type ProducerAck struct {
	Header
	Producer *ProducerID
	Bytes    int32
}

func (*ProducerAck) typeCode() byte { return 19 }

func (a *ProducerAck) fields(c *coder) {
	a.Header.fields(c)
	field(c, &a.Producer)
	c.int32(&a.Bytes)
}

// A Message is a send, and also the content of a MessageDispatch.
type Message struct {
	Header
	Kind                MessageKind
	Producer            *ProducerID
	Destination         *Destination
	Transaction         *TransactionID
	OriginalDestination *Destination
	ID                  *MessageID
	Group               string
	GroupSequence       int32
	CorrelationID       string
	Persistent          bool
	Expiration          int64 // in milliseconds since 1970, by the sender's clock; 0 for never
	Priority            int8
	ReplyTo             *Destination
	Timestamp           int64
	Type                string
	Content             string // see Body
	Properties          string // a map, for DecodeMap
	Advisory            Object // what an advisory message tells of
	TargetConsumer      *ConsumerID
	Compressed          bool
	Redeliveries        int32
	User                string
	BrokerIn, BrokerOut int64 // when it reached the broker, and when it left
	FirstOfGroup        bool

	// Of a BlobMessage, whose body is on a file server.
	BlobURL, BlobType string

	sharedText string // see ShareText
}

// ShareText drops the Content of a TextMessage that is about to be written, if the content is just the given
// text behind its length. The frame is then written from that text, so a slow reader holds no copy of it.
func (m *Message) ShareText(text string) {
	if m.Kind == TextMessage && text != "" && len(m.Content) == 4+len(text) && m.Content[4:] == text {
		m.Content, m.sharedText = "", text
	}
}

func (m *Message) content(c *coder) {
	if m.sharedText == "" {
		c.bytes(&m.Content)
		return
	}
	c.present(true)
	c.int32(new(int32(4 + len(m.sharedText))))
	c.counted(&m.sharedText, 4)
}

// A MessageKind is the type code of a Message.
type MessageKind byte

// The kinds of message.
const (
	PlainMessage MessageKind = 23 + iota
	BytesMessage
	MapMessage
	ObjectMessage
	StreamMessage
	TextMessage
	BlobMessage
)

func (m *Message) typeCode() byte { return byte(m.Kind) }

func (m *Message) fields(c *coder) {
	m.Header.fields(c)
	field(c, &m.Producer)
	field(c, &m.Destination)
	field(c, &m.Transaction)
	field(c, &m.OriginalDestination)
	field(c, &m.ID)
	c.skipObject() // original transaction
	c.text(&m.Group)
	c.int32(&m.GroupSequence)
	c.text(&m.CorrelationID)
	c.bool(&m.Persistent)
	c.int64(&m.Expiration)
	number(c, &m.Priority, 1)
	field(c, &m.ReplyTo)
	c.int64(&m.Timestamp)
	c.text(&m.Type)
	m.content(c)
	c.bytes(&m.Properties)
	c.object(&m.Advisory)
	field(c, &m.TargetConsumer)
	c.bool(&m.Compressed)
	c.int32(&m.Redeliveries)
	c.skipArray() // broker path
	c.skipInt64() // arrival
	c.text(&m.User)
	c.skipBool()  // came over a bridge
	c.skipBool()  // droppable
	c.skipArray() // cluster
	c.int64(&m.BrokerIn)
	c.int64(&m.BrokerOut)
	c.bool(&m.FirstOfGroup)
	if m.Kind == BlobMessage {
		c.text(&m.BlobURL)
		c.text(&m.BlobType)
		c.skipBool() // the broker deletes the file
	}
}
