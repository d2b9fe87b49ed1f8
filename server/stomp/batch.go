package stomp

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// The low tagBits of a request's tag say what to do with its reply, and the bits above
// hold the serial of a subscription. A frame's receipt travels as the request-id.
const (
	tagPlain      uint64 = iota // an error ends the connection
	tagLenient                  // as in ActiveMQ, a stale ACK or a lost temporary destination leaves the connection open
	tagImplied                  // a stale ACK is not even reported, because the client did not name this delivery
	tagConnect                  // Decode waits for the reply to CONNECT
	tagCreate                   // Decode waits for the name of a temporary destination
	tagBrowse                   // a browser waits for the page
	tagEnded                    // nothing more comes for the subscription
	tagDisconnect               // the receipt is the final frame

	tagBits = 3
)

// add returns the next request, which must be filled in before the next add. The request is
// quiet unless withReceipt changes that.
func (c *connection) add(command protocol.Command, tag uint64) *protocol.Request {
	if c.batch.Full() {
		c.submitBatch()
	}
	r := c.batch.Add()
	r.Command, r.Tag, r.Flags = command, tag, protocol.FlagQuiet
	return r
}

// withReceipt makes r the request whose reply is f's receipt, if f wants one.
func (c *connection) withReceipt(r *protocol.Request, f *stompwire.Frame) *protocol.Request {
	r.RequestID = f.Get("receipt")
	if r.RequestID != "" {
		r.Flags &^= protocol.FlagQuiet
	}
	return r
}

// validate removes r, which is the last request added, if r is invalid or err is not nil.
func (c *connection) validate(r *protocol.Request, err *protocol.Error) *protocol.Error {
	if err == nil {
		err = r.Validate(&c.limits.Limits)
	}
	if err != nil {
		c.batch.RemoveLast()
	}
	return err
}

func (c *connection) submitBatch() {
	requests := c.batch.Requests()
	if len(requests) == 0 {
		return
	}
	c.submitting.Lock()
	defer c.submitting.Unlock()
	session := c.conn.Session()
	more := session.Submit(requests)
	c.batch.Clear()
	if !more {
		// The broker has its own copy of the requests that wait, and counts it.
		c.decoder.Trim()
		c.conn.ReleaseBudget()
		session.Wait()
	}
}

// submit is for a task that runs beside Decode.
func (c *connection) submit(requests []protocol.Request) {
	c.submitting.Lock()
	defer c.submitting.Unlock()
	session := c.conn.Session()
	if more := session.Submit(requests); !more {
		session.Wait()
	}
}

// result is what a goroutine that waits for a reply learns from the reply.
type result struct {
	ok    bool
	value string
}

// call submits the batch, whose last request is r, and waits for the reply to r. If
// the reply is an error, the connection is already finishing.
func (c *connection) call(r *protocol.Request) result {
	r.Flags &^= protocol.FlagQuiet
	c.submitBatch()
	return c.await(c.results)
}

func (c *connection) await(results <-chan result) result {
	select {
	case r := <-results:
		return r
	case <-c.conn.Done():
		return result{}
	}
}
