package adapter

import (
	"errors"
	"sync"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/transport"
)

// connection is the transport.Codec of one OpenWire client. Decode runs on the connection's
// reading goroutine, and waits only for the reply to a login. Encode runs on any goroutine.
type connection struct {
	*listener
	conn   *transport.Conn
	limits config.Limits

	// Only Decode uses these.
	framer            openwire.Framer
	batch             *transport.Batch
	progress          transport.Progress // of the Decode that is running
	negotiated        bool
	inactivityTimeout time.Duration // 0 if neither end watches for silence
	loggedIn          bool
	hasProducerWindow bool
	lastSubscription  uint64
	replay            replay // Encode reads only whether the client has reconnected, which is set under mu

	// Only Encode uses these.
	out           []byte
	muted         bool // the client is to reconnect and repeat its unanswered commands, so nothing more is written
	loggedRefusal bool

	// mu guards what both directions use. It is never held while the session is called.
	mu               sync.Mutex
	failsOver        bool // the client has a failover: URL, or has not said yet
	isJava           bool
	handlers         map[uint64]replyHandler
	lastTag          uint64
	consumers        map[openwire.ConsumerID]*consumer
	bySubscription   map[string]*consumer
	browserCount     int
	advisoryConsumer *openwire.ConsumerID
	advisoryCount    int64
	transactions     map[string]*transaction
	endedBranches    container.FIFO[string] // the XA branches that have deliveries; some may be over

	// The connection numbers its dispatches, starting after firstSequence. That number comes from the
	// clock, so the numbers that a client remembers from before it reconnected are lower.
	firstSequence, lastSequence int64
}

func newConnection(shared *listener, conn *transport.Conn, limits config.Limits) *connection {
	sequence := time.Now().UnixNano()
	c := &connection{
		listener:       shared,
		conn:           conn,
		limits:         limits,
		failsOver:      true,
		handlers:       map[uint64]replyHandler{},
		lastTag:        tagAdvisories,
		consumers:      map[openwire.ConsumerID]*consumer{},
		bySubscription: map[string]*consumer{},
		transactions:   map[string]*transaction{},
		firstSequence:  sequence,
		lastSequence:   sequence,
	}
	c.framer.MaxFrameBytes = min(transport.SmallFrameBytes, limits.MaxFrameBytes) // until the login
	return c
}

// Decode implements transport.Codec. It submits all the whole frames as one batch.
func (c *connection) Decode(data []byte, atEOF bool) transport.Progress {
	c.framer.Feed(data)
	c.batch, c.progress = c.conn.NewBatch(), transport.Progress{}
	for !c.conn.Finishing() && (atEOF || !c.progress.SessionFull) {
		object, err := c.framer.Next()
		if err != nil {
			c.refuseFrame(err)
		} else if object != nil {
			c.translate(object)
		} else {
			break
		}
	}
	c.submitBatch()
	c.batch.Release()
	c.batch = nil
	c.framer.Trim()
	c.progress.Buffered = c.framer.Buffered()
	return c.progress
}

// Discard implements transport.Codec.
func (c *connection) Discard() { c.framer = openwire.Framer{} }

// refuseFrame refuses a send that is too large or malformed, so that a client which fails over does not repeat the send
// for ever. Any other frame that cannot be read ends the connection.
func (c *connection) refuseFrame(cause error) {
	send, ok := errors.AsType[*openwire.UnreadableSendError](cause)
	if !ok || !c.loggedIn {
		c.closeWith(protocol.Errorf(protocol.BadFrame, "%v", cause))
		return
	}
	// The request names no transaction, so its error fails all that the connection has open.
	r := c.add(protocol.Put)
	r.Err = protocol.Errorf(protocol.BadFrame, "%v", cause)
	if send.Bytes > c.limits.MaxFrameBytes {
		r.Err = protocol.Errorf(protocol.TooLarge, "the message has %d bytes; max-frame is %d", send.Bytes, c.limits.MaxFrameBytes)
	}
	c.answerSend(r, &send.Start, send.Bytes)
}

func (c *connection) translate(object openwire.Object) {
	if !c.negotiated {
		c.negotiate(object)
		return
	}
	command, ok := object.(openwire.Command)
	if !ok {
		c.closeWith(protocol.Errorf(protocol.BadFrame, "the frame is a %s, which is no command", openwire.TypeName(object)))
		return
	}
	c.replay.noteCommand(command)
	if err := c.run(command); err != nil {
		c.refuse(*command.Head(), err)
	}
}

// run translates a command. Unless it returns an error, it has arranged for the command's answer.
func (c *connection) run(command openwire.Command) *protocol.Error {
	switch command := command.(type) {
	case *openwire.ConnectionInfo:
		return c.logIn(command)
	case *openwire.KeepAliveInfo:
		c.keepAlive(command)
	case *openwire.ShutdownInfo:
		c.answer(command.Header)
		c.conn.FinishAfterClient()
	case *openwire.BrokerInfo:
		c.closeWith(protocol.Errorf(protocol.BadFrame, "WOMP does not join a network of ActiveMQ brokers; give WOMP an <import> or a <forward> instead"))
	case *openwire.SessionInfo, *openwire.FlushCommand, *openwire.ConnectionControl:
		c.answer(*command.Head()) // a session is only a part of its consumers' ids
	case *openwire.Response:
		// A Java client that has reconnected sends one in place of each unanswered command that its replay has repeated.
		c.answer(command.Header)
	case *openwire.RemoveInfo:
		c.remove(command)
	case *openwire.MessageAck:
		return c.acknowledge(command)
	default:
		if !c.loggedIn {
			return protocol.Errorf(protocol.Unauthenticated, "a %s needs a connection, which a ConnectionInfo opens", openwire.TypeName(command))
		}
		return c.runLoggedIn(command)
	}
	return nil
}

func (c *connection) runLoggedIn(command openwire.Command) *protocol.Error {
	switch command := command.(type) {
	case *openwire.Message:
		c.send(command)
		return nil
	case *openwire.ProducerInfo:
		return c.addProducer(command)
	case *openwire.ConsumerInfo:
		return c.addConsumer(command)
	case *openwire.ConsumerControl:
		return c.setPrefetch(command)
	case *openwire.MessagePull:
		c.pull(command)
		return nil
	case *openwire.RemoveSubscriptionInfo:
		return c.removeSubscription(command)
	case *openwire.DestinationInfo:
		return c.changeDestination(command)
	case *openwire.TransactionInfo:
		return c.transact(command)
	}
	return protocol.Errorf(protocol.UnknownCommand, "a %s is no command of an OpenWire client", openwire.TypeName(command))
}

// remove closes a consumer, a session or the connection. A producer has nothing to close.
func (c *connection) remove(info *openwire.RemoveInfo) {
	switch id := info.ID.(type) {
	case *openwire.ConsumerID:
		c.removeConsumer(*id, info.LastDelivered)
	case *openwire.SessionID:
		c.removeConsumers(func(consumer openwire.ConsumerID) bool { return consumer.Session == id.Value }, info.LastDelivered)
	case *openwire.ConnectionID:
		c.logOut(info.LastDelivered)
	}
	c.answer(info.Header)
}

func missingField(command openwire.Command, field string) *protocol.Error {
	return protocol.Errorf(protocol.BadHeader, "a %s needs %s", openwire.TypeName(command), field)
}
