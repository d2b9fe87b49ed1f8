package broker

import (
	"sync/atomic"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
)

// scarceBytes replaces a connection's bounds on waiting requests and on unwritten outputs while memory is scarce.
const scarceBytes = 16 << 10

// transit is what a connection holds of the server's budget.
type transit struct {
	account *budget.Account // nil if the driver has no budget

	requestsWait atomic.Bool
	runningBytes int // of the current request
	replyBytes   int // that the current request has gathered for its reply
	outputBytes  int // in the outbox or being written, without large bodies
}

// heldBodies are an output's large bodies, which the budget counts once for all connections.
type heldBodies struct {
	texts []string
	bytes int
}

// SetAccount has the connection charge its memory to an account. Call it in the step that opens the connection.
func (c *Conn) SetAccount(account *budget.Account) { c.transit.account = account }

// RequestsWait reports whether a new request would have to wait behind others. It is safe without the lock.
func (c *Conn) RequestsWait() bool { return c.transit.requestsWait.Load() }

// chargeRequests follows each change to the connection's waiting requests.
func (c *Conn) chargeRequests() {
	t, bytes := &c.transit, c.pendingBytes
	if waiting := c.suspended || c.pending.Len() > 0; waiting != t.requestsWait.Load() {
		t.requestsWait.Store(waiting)
	}
	if c.suspended {
		bytes += t.runningBytes
	}
	t.account.SetRequests(bytes, c.suspended && c.gets > 0)
}

// pendingLimit returns how many bytes of requests may wait before the connection is no longer read.
func (c *Conn) pendingLimit() int {
	if c.transit.account.RequestsScarce() {
		return c.byteLimit(scarceBytes)
	}
	return c.byteLimit(maxPendingBytes)
}

// outboxLimit returns how many bytes of outputs make the connection congested.
func (c *Conn) outboxLimit() int {
	if c.transit.account.DeliveriesScarce() {
		return c.byteLimit(scarceBytes)
	}
	return c.byteLimit(maxOutboxBytes)
}

// chargeOutputs counts outputs twice, because the driver encodes them into a buffer.
func (c *Conn) chargeOutputs() {
	t := &c.transit
	t.account.SetOutputs(2 * t.outputBytes)
	t.account.SetUnfinishedOutputs(t.replyBytes + c.outbox.staging.small.bytes)
}

// chargeReply counts the bytes that the current request holds for its reply, in place of its earlier bytes.
func (c *Conn) chargeReply(bytes int) {
	c.transit.replyBytes = bytes
	c.chargeOutputs()
}

// holdOutput charges an output that enters the outbox.
func (c *Conn) holdOutput(o *Output) {
	c.transit.outputBytes += o.bytes
	if o.bytes >= budget.LargeBytes {
		o.held = o.largeBodies()
		c.transit.outputBytes -= o.held.bytes
		for _, text := range o.held.texts {
			c.transit.account.Hold(text)
		}
	}
	c.chargeOutputs()
}

// dropOutput undoes holdOutput. The caller then calls chargeOutputs.
func (c *Conn) dropOutput(o *Output) {
	c.transit.outputBytes -= o.bytes
	if o.held != nil {
		c.transit.outputBytes += o.held.bytes
		for _, text := range o.held.texts {
			c.transit.account.Drop(text)
		}
	}
}

func (o *Output) largeBodies() *heldBodies {
	held := &heldBodies{}
	add := func(text string) {
		if len(text) >= budget.LargeBytes {
			held.texts, held.bytes = append(held.texts, text), held.bytes+len(text)
		}
	}
	add(o.content)
	if o.reply != nil {
		for i := range o.reply.Messages {
			add(o.reply.Messages[i].Body)
		}
	}
	return held
}

// LargeBytes returns the size of the outputs that take long to encode, or 0 if there are none.
func LargeBytes(outputs []Output) (bytes int) {
	for i := range outputs {
		if outputs[i].held != nil {
			bytes += outputs[i].bytes
		}
	}
	return bytes
}

// A Reserver is the part of an Env that waits for the server's budget. Its methods report false if the job's
// connection closes first.
type Reserver interface {
	// ReserveTree waits until the job may parse a body of that size.
	ReserveTree(bodyBytes int) (granted bool)
	// ReserveResult waits until the job's result may take that many bytes.
	ReserveResult(bytes int64) (granted bool)
}

// reserveTree must come before an XPATH selector is evaluated on a body.
func reserveTree(env Env, bodyBytes int) (granted bool) {
	reserver, ok := env.(Reserver)
	return !ok || reserver.ReserveTree(bodyBytes)
}

// withTree returns a job's function that first reserves the tree of a body.
func withTree(bodyBytes int, run func(Env) error) func(Env) error {
	return func(env Env) error {
		if granted := reserveTree(env, bodyBytes); !granted {
			return nil
		}
		return run(env)
	}
}

// withReplyMemory goes on with a request once the budget has room for a reply of about that many bytes. They
// stay charged until the request calls chargeReply. A reply that fits in the outbox does not wait, so that the
// metrics and the console still answer while large deliveries hold the budget.
func (req *request) withReplyMemory(bytes int, then func() *protocol.Error) *protocol.Error {
	c := req.conn
	if bytes < max(budget.LargeBytes, c.outboxLimit()) || c.transit.account == nil {
		c.chargeReply(bytes)
		return then()
	}
	req.await(lightJob, func(env Env) error {
		if reserver, ok := env.(Reserver); ok {
			reserver.ReserveResult(int64(bytes))
		}
		return nil
	}, func() *protocol.Error {
		c.chargeReply(bytes)
		return then()
	})
	return nil
}

// forgetMessages lets go of the last message that each buffer was used for, which may be large.
func (b *buffers) forgetMessages() {
	copies, planned, xHeaders := b.message.copies, b.plan.copies, b.view.XHeaders
	clear(copies[:cap(copies)])
	clear(planned)
	clear(xHeaders[:cap(xHeaders)])
	b.message, b.view = message{copies: copies[:0]}, protocol.Message{XHeaders: xHeaders[:0]}
}
