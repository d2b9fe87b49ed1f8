package adapter

import (
	"fmt"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// The classes of the exceptions that a client throws. A client for Jakarta or .NET maps them to its own.
const (
	classGeneral            = "javax.jms.JMSException"
	classInvalidClientID    = "javax.jms.InvalidClientIDException"
	classInvalidDestination = "javax.jms.InvalidDestinationException"
	classInvalidSelector    = "javax.jms.InvalidSelectorException"
	classResourceAllocation = "javax.jms.ResourceAllocationException"
	classRolledBack         = "javax.jms.TransactionRolledBackException"
	classSecurity           = "java.lang.SecurityException"
)

// Encode implements transport.Codec.
func (c *connection) Encode(out []byte, r *protocol.Reply) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = out
	c.handleReply(r)
	out, c.out = c.out, nil
	return out
}

func (c *connection) handleReply(r *protocol.Reply) {
	if r.Err != nil && c.failsOver && isUnavailable(r.Err) {
		// An exception would reach the program. After a lost socket, the client tries again on another node.
		c.muted = true
		c.conn.Finish()
	}
	switch handle := c.handlers[r.Tag]; {
	case r.Err == nil && r.Command == protocol.Deliver:
		c.deliver(c.bySubscription[r.Subscription], &r.Message)
	case handle != nil:
		delete(c.handlers, r.Tag)
		handle(r)
	case r.Err != nil && r.Tag != tagIgnoreFailure:
		c.writeAnswer(openwire.Header{}, r.Err)
	case r.Err == nil && r.Tag == tagAdvisories:
		c.writeAdvisory(r.Command, r.Destination)
	}
}

// isUnavailable reports whether an error says that this server serves no longer, or not yet.
func isUnavailable(err *protocol.Error) bool {
	return err.Code == protocol.NotLeader || err.Code == protocol.ShuttingDown || err.Code == protocol.StoreFailed
}

// tryWrite writes a frame, unless one of its texts is too long for OpenWire.
func (c *connection) tryWrite(object openwire.Object) (err error) {
	if !c.muted {
		c.out, err = openwire.AppendSpliced(c.out, object, c.conn.Splices())
	}
	return err
}

// write is tryWrite for a frame whose texts are the adapter's own, or came in the client's frames.
func (c *connection) write(object openwire.Object) {
	if err := c.tryWrite(object); err != nil {
		c.server.Logger().Warn("closing an OpenWire connection", "cause", err)
		c.muted = true
		c.conn.Finish()
	}
}

// writeAnswer tells the client how a command ended. err is nil for success.
func (c *connection) writeAnswer(command openwire.Header, err *protocol.Error) {
	switch {
	case err != nil:
		c.writeException(command, exceptionClass(err.Code), err)
	case command.ResponseRequired:
		c.write(&openwire.Response{CorrelationID: command.CommandID})
	}
}

// writeException reports a failed command. If the client does not wait for the command, the exception goes to its ExceptionListener.
func (c *connection) writeException(command openwire.Header, class string, err *protocol.Error) {
	exception := &openwire.Exception{Class: class, Text: fmt.Sprintf("%.4000s", err.Error())}
	if command.ResponseRequired {
		c.write(&openwire.ExceptionResponse{Response: openwire.Response{CorrelationID: command.CommandID}, Exception: exception})
		return
	}
	if !c.muted && !c.loggedRefusal && err.Code != protocol.Unauthenticated && err.Code != protocol.BadFrame {
		c.loggedRefusal = true
		c.server.Logger().Warn("an OpenWire command failed, and only the client's ExceptionListener is told; later failures on this connection are not logged",
			"remote", c.conn.Remote(), "cause", err)
	}
	c.write(&openwire.ConnectionError{Exception: exception})
}

func exceptionClass(code protocol.Code) string {
	switch code {
	case protocol.Unauthenticated, protocol.Forbidden:
		return classSecurity
	case protocol.BadDestination, protocol.NotFound:
		return classInvalidDestination
	case protocol.BadSelector:
		return classInvalidSelector
	case protocol.QueueFull, protocol.StoreFull:
		return classResourceAllocation
	}
	return classGeneral
}
