package adapter

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/openwire"
)

// logIn waits for its reply, because no later command may run if the login fails.
func (c *connection) logIn(info *openwire.ConnectionInfo) *protocol.Error {
	if info.ID == nil {
		return missingField(info, "an id")
	}
	r := c.add(protocol.Connect)
	r.Login, r.Passcode, r.ClientID, r.Connection = info.User, info.Password, info.ClientID, info.ID.Value
	r.Heartbeat, r.Flags = c.inactivityTimeout, extension.FlagTakeOver
	if err := c.validate(r); err != nil {
		return err
	}
	accepted := make(chan bool, 1)
	c.mu.Lock()
	c.failsOver = info.FaultTolerant
	c.replay = replay{reconnected: info.FailoverReconnect}
	c.onReplyLocked(r, func(reply *protocol.Reply) {
		c.answerLogin(info, reply.Err)
		accepted <- reply.Err == nil
	})
	c.mu.Unlock()
	c.submitBatch()
	select {
	case c.loggedIn = <-accepted:
	case <-c.conn.Done():
	}
	if c.loggedIn {
		c.framer.MaxFrameBytes = c.limits.MaxFrameBytes
	}
	return nil
}

func (c *connection) answerLogin(info *openwire.ConnectionInfo, err *protocol.Error) {
	if err == nil {
		c.writeAnswer(info.Header, nil)
		return
	}
	class := exceptionClass(err.Code)
	if err.Code == protocol.InUse {
		class = classInvalidClientID
	}
	c.writeException(info.Header, class, err)
	if info.FailoverReconnect {
		// Nothing in the client waits for the answer to a login that it repeats after reconnecting.
		c.writeException(openwire.Header{}, class, err)
		c.conn.Finish()
	}
}

// logOut gives up all that the connection holds, so that its client id is free when the client's close returns.
func (c *connection) logOut(lastDelivered int64) {
	if !c.loggedIn {
		return
	}
	c.loggedIn = false
	c.rollBackAll()
	c.removeConsumers(func(openwire.ConsumerID) bool { return true }, lastDelivered)
	c.add(protocol.Connect).Flags |= extension.FlagSignOff
}
