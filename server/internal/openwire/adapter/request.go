package adapter

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// A request's tag says what to do with its reply. Each tag above these belongs to a replyHandler.
const (
	tagReportFailure uint64 = iota // the request is quiet, and its failure becomes a ConnectionError
	tagIgnoreFailure               // the request is quiet, and the client need not hear of its failure
	tagAdvisories
)

// A replyHandler is called once, by Encode and with mu held. It may write frames.
type replyHandler func(*protocol.Reply)

// add returns the next request, which must be filled in before the next add. The request is quiet unless onReply changes that.
func (c *connection) add(command protocol.Command) *protocol.Request {
	if c.batch.Full() {
		c.submitBatch()
	}
	r := c.batch.Add()
	r.Command, r.Tag, r.Flags = command, tagReportFailure, protocol.FlagQuiet
	return r
}

// validate removes r, which is the last request added, if r is invalid.
func (c *connection) validate(r *protocol.Request) *protocol.Error {
	err := r.Validate(&c.limits.Limits)
	if err != nil {
		c.batch.RemoveLast()
	}
	return err
}

func (c *connection) submitBatch() {
	if requests := c.batch.Requests(); len(requests) > 0 {
		more := c.conn.Session().Submit(requests)
		c.batch.Clear()
		c.progress.Submitted, c.progress.SessionFull = true, !more
	}
}

// submitAside is for Encode, which must not call the session itself.
func (c *connection) submitAside(r protocol.Request) {
	go c.conn.Session().Submit([]protocol.Request{r})
}

// onReply has the reply to r passed to a handler.
func (c *connection) onReply(r *protocol.Request, handle replyHandler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onReplyLocked(r, handle)
}

func (c *connection) onReplyLocked(r *protocol.Request, handle replyHandler) {
	c.lastTag++
	c.handlers[c.lastTag] = handle
	r.Tag, r.Flags = c.lastTag, r.Flags&^protocol.FlagQuiet
}

// answerWithReply makes the reply to r the answer to a command.
func (c *connection) answerWithReply(r *protocol.Request, command openwire.Header) {
	if command.ResponseRequired {
		c.onReply(r, func(reply *protocol.Reply) { c.writeAnswer(command, reply.Err) })
	}
}

// answer answers a command once the requests so far have run, and their records are synced.
func (c *connection) answer(command openwire.Header) {
	if command.ResponseRequired {
		c.answerWithReply(c.add(protocol.Ping), command)
	}
}

// refuse answers a command with an error, after the answers to the earlier commands.
func (c *connection) refuse(command openwire.Header, err *protocol.Error) {
	c.onReply(c.add(protocol.Ping), func(*protocol.Reply) { c.writeAnswer(command, err) })
}

// closeWith ends the connection with an error, after the answers to the earlier commands.
func (c *connection) closeWith(err *protocol.Error) {
	c.refuse(openwire.Header{}, err)
	c.conn.Finish()
}
