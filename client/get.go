package client

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/wompmq/womp/internal/formfeed"
	"github.com/wompmq/womp/protocol"
)

// maxGetWait bounds the wait of one GET. A GET cannot be cancelled, so this is the
// longest that a GET stays at the server after its caller has given up.
const maxGetWait = 10 * time.Second

// Filter picks the messages that match all of its fields that are set.
type Filter struct {
	Key string
	ID  string
	// Selector is a JMS selector, such as "region = 'NL' AND JMSPriority > 4", or
	// a condition on the body, such as "XPATH '//order[price > 100]'".
	Selector string
}

func (f Filter) apply(r *protocol.Request) {
	r.Key, r.MessageID, r.Selector = f.Key, f.ID, formfeed.ToSpace(f.Selector)
}

// Rule is a stylesheet in the server's rules directory, which transforms a body
// on its way to the receiver. The zero value leaves bodies as they are.
type Rule struct {
	Name   string
	Params map[string]string
}

func (rule Rule) apply(r *protocol.Request) {
	r.Rule = rule.Name
	for _, name := range slices.Sorted(maps.Keys(rule.Params)) {
		r.Params = append(r.Params, protocol.Param{Name: name, Value: rule.Params[name]})
	}
}

// GetOptions configures a Get. The zero value, or nil, has the defaults.
type GetOptions struct {
	// Wait is how long to wait for a message. By default Get does not wait.
	Wait   time.Duration
	Filter Filter
	Rule   Rule
	// AckTimeout returns the message to its queue if it is not settled in time.
	AckTimeout time.Duration
}

// Get takes one message from a queue, or returns ErrEmpty. The caller must settle
// the delivery. A message that arrives for a Get whose context has ended goes
// back to its place, as if it had never been delivered.
func (c *Client) Get(ctx context.Context, queue string, options *GetOptions) (*Delivery, error) {
	o := orZero(options)
	request := protocol.Request{Command: protocol.Get, AckMode: protocol.AckClient, AckTimeout: o.AckTimeout, Wait: o.Wait}
	request.Destination = queue
	o.Filter.apply(&request)
	o.Rule.apply(&request)
	if err := validate(&request); err != nil {
		return nil, err
	}

	began := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		conn, err := c.awaitConnection(ctx)
		if err != nil {
			return nil, err
		}
		left := max(o.Wait-time.Since(began), 0)
		request.Wait = min(left, maxGetWait)
		if deadline, ok := ctx.Deadline(); ok {
			request.Wait = min(request.Wait, max(time.Until(deadline), 0))
		}
		lastRound := request.Wait == left
		request.RequestID = c.newID("g")

		call := conn.post(request, nil)
		err = c.await(ctx, call)
		switch {
		case !call.ended:
			call.onEnd = conn.releaseAbandoned
			return nil, err
		case call.refused():
			return nil, err
		case err != nil: // the connection was lost, and the server has returned whatever it sent
		case call.reply.Status == protocol.StatusOK:
			return newDelivery(conn, &call.reply), nil
		case lastRound:
			return nil, ErrEmpty
		}
	}
}

// releaseAbandoned requeues the message, if any, that an abandoned GET received.
func (conn *connection) releaseAbandoned(get *call) {
	if get.answered && get.reply.Status == protocol.StatusOK {
		conn.postSettlement(protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen, AckIDs: []string{get.reply.AckID}})
	}
}
