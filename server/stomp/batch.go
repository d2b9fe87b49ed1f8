package stomp

import (
	"sync"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// A request's tag says what to make of its reply. The bits above tagBits hold
// the serial of a subscription. A frame's receipt travels as the request-id.
const (
	tagPlain      uint64 = iota // an error ends the connection
	tagLenient                  // as in ActiveMQ, a stale ACK or a lost temporary destination does not
	tagImplied                  // nor is it reported: the client did not name this delivery
	tagConnect                  // the reading goroutine awaits the reply
	tagCreate                   // likewise
	tagBrowse                   // a browser awaits it
	tagEnded                    // nothing more comes for the subscription
	tagDisconnect               // the receipt is the last frame

	tagBits = 3
)

// batch holds the requests of one read. Connections share batches, so that an
// idle one has none.
type batch struct {
	requests [256]protocol.Request
	count    int
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// add returns the next request, to be filled in before the next add. It is
// quiet unless answer says otherwise.
func (c *connection) add(command protocol.Command, tag uint64) *protocol.Request {
	if c.batch.count == len(c.batch.requests) {
		c.submitBatch()
	}
	r := &c.batch.requests[c.batch.count]
	c.batch.count++
	r.Command, r.Tag, r.Flags = command, tag, protocol.FlagQuiet
	return r
}

// answer makes r the request whose reply is f's receipt, if f wants one.
func (c *connection) answer(r *protocol.Request, f *stompwire.Frame) *protocol.Request {
	if r.RequestID = f.Get("receipt"); r.RequestID != "" {
		r.Flags &^= protocol.FlagQuiet
	}
	return r
}

// validate takes r, the last one added, out again if it or an earlier step failed.
func (c *connection) validate(r *protocol.Request, err *protocol.Error) *protocol.Error {
	if err == nil {
		err = r.Validate(&c.limits.Limits)
	}
	if err != nil {
		r.Reset()
		c.batch.count--
	}
	return err
}

func (c *connection) submitBatch() {
	requests := c.batch.requests[:c.batch.count]
	if len(requests) > 0 {
		c.submit(requests)
	}
	for i := range requests {
		requests[i].Reset()
	}
	c.batch.count = 0
}

func (c *connection) submit(requests []protocol.Request) {
	c.submitting.Lock()
	defer c.submitting.Unlock()
	if !c.session.Submit(requests) {
		c.session.Wait()
	}
}

// answer is what a goroutine that awaits a reply learns from it.
type answer struct {
	ok    bool
	value string
}

// call submits the batch, whose last request is r, and waits for r's reply. If
// that is an error, the connection is already stopping.
func (c *connection) call(r *protocol.Request) answer {
	r.Flags &^= protocol.FlagQuiet
	c.submitBatch()
	return c.await(c.awaited)
}

func (c *connection) await(reply <-chan answer) answer {
	select {
	case a := <-reply:
		return a
	case <-c.closed:
		return answer{}
	}
}
