package openwire

// A Command is an object that can be answered: any frame but a WireFormatInfo.
type Command interface {
	Object
	Head() *Header
}

// A Header begins every command.
type Header struct {
	CommandID        int32
	ResponseRequired bool
}

// Head implements Command.
func (h *Header) Head() *Header { return h }

func (h *Header) fields(c *coder) {
	c.int32(&h.CommandID)
	c.bool(&h.ResponseRequired)
}

// WireFormatInfo is the first frame of each end.
type WireFormatInfo struct {
	Version int32
	Options string // a map, for DecodeMap
}

const magic = "ActiveMQ"

func (*WireFormatInfo) typeCode() byte { return 1 }

func (i *WireFormatInfo) fields(c *coder) {
	if !c.reading {
		c.out = append(c.out, magic...)
	} else if c.take(len(magic)) != magic {
		c.fail("its WireFormatInfo does not begin with %q", magic)
	}
	c.int32(&i.Version)
	c.bytes(&i.Options)
}

// BrokerInfo follows a broker's WireFormatInfo.
type BrokerInfo struct {
	Header
	ID            *BrokerID
	URL, Name     string
	FaultTolerant bool
	Network       bool // the sender is a broker that wants to join a network of brokers
}

func (*BrokerInfo) typeCode() byte { return 2 }

func (i *BrokerInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.ID)
	c.text(&i.URL)
	c.skipArray() // peers
	c.text(&i.Name)
	c.skipBool() // slave
	c.skipBool() // master
	c.bool(&i.FaultTolerant)
	c.skipBool() // duplex
	c.bool(&i.Network)
	c.skipInt64() // connection id
	c.skipText()  // upload URL
	c.skipText()  // network properties
}

// ConnectionInfo opens a connection, and logs it in.
type ConnectionInfo struct {
	Header
	ID                       *ConnectionID
	ClientID, Password, User string
	Manageable               bool // the client obeys ConnectionControl
	FaultTolerant            bool // the client has a failover: URL
	FailoverReconnect        bool // the client has had this connection before
}

func (*ConnectionInfo) typeCode() byte { return 3 }

func (i *ConnectionInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.ID)
	c.text(&i.ClientID)
	c.text(&i.Password)
	c.text(&i.User)
	c.skipArray() // broker path
	c.skipBool()  // master connector
	c.bool(&i.Manageable)
	c.skipBool() // client master
	c.bool(&i.FaultTolerant)
	c.bool(&i.FailoverReconnect)
	c.skipText() // client address
}

// SessionInfo opens a session.
type SessionInfo struct {
	Header
	ID *SessionID
}

func (*SessionInfo) typeCode() byte { return 4 }

func (i *SessionInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.ID)
}

// DestinationInfo creates or removes a destination. It is also the content of an advisory about that.
type DestinationInfo struct {
	Header
	Connection  *ConnectionID
	Destination *Destination
	Remove      bool
	Timeout     int64
}

func (*DestinationInfo) typeCode() byte { return 8 }

func (i *DestinationInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.Connection)
	field(c, &i.Destination)
	c.bool(&i.Remove)
	c.int64(&i.Timeout)
	c.skipArray() // broker path
}

// KeepAliveInfo is a heartbeat. One that requires a response is answered with another.
type KeepAliveInfo struct{ Header }

func (*KeepAliveInfo) typeCode() byte { return 10 }

// ShutdownInfo is a connection's last frame.
type ShutdownInfo struct{ Header }

func (*ShutdownInfo) typeCode() byte { return 11 }

// RemoveInfo closes a connection, a session, a consumer or a producer.
type RemoveInfo struct {
	Header
	ID Object
	// LastDelivered is the BrokerSequence of the last message that the program saw. It is -1 for none, and -2 if that is unknown.
	LastDelivered int64
}

func (*RemoveInfo) typeCode() byte { return 12 }

func (i *RemoveInfo) fields(c *coder) {
	i.Header.fields(c)
	c.object(&i.ID)
	c.int64(&i.LastDelivered)
}

// FlushCommand asks for nothing but its response.
type FlushCommand struct{ Header }

func (*FlushCommand) typeCode() byte { return 15 }

// ConnectionControl tells a client with a failover: URL of other brokers.
type ConnectionControl struct {
	Header
	Close, Exit, FaultTolerant, Resume, Suspend bool
	ConnectedBrokers, ReconnectTo               string // URLs, with commas between them
	Rebalance                                   bool
	Token                                       string
}

func (*ConnectionControl) typeCode() byte { return 18 }

func (i *ConnectionControl) fields(c *coder) {
	i.Header.fields(c)
	c.bool(&i.Close)
	c.bool(&i.Exit)
	c.bool(&i.FaultTolerant)
	c.bool(&i.Resume)
	c.bool(&i.Suspend)
	c.text(&i.ConnectedBrokers)
	c.text(&i.ReconnectTo)
	c.bool(&i.Rebalance)
	c.bytes(&i.Token)
}
