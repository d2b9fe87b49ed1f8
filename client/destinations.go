package client

import (
	"context"
	"iter"
	"strings"

	"github.com/wompmq/womp/protocol"
)

func requestTo(command protocol.Command, destination string) protocol.Request {
	return protocol.Request{Command: command, Message: protocol.Message{Destination: destination}}
}

// Create makes a queue before its first use, which a virtual topic's consumer queue
// needs in order to collect messages. A queue that exists is left as it is.
func (c *Client) Create(ctx context.Context, queue string) error {
	_, err := c.create(ctx, queue)
	return err
}

// TempQueue makes a queue that anyone may send to and only this client receives from,
// and returns its name. The queue is deleted when the current connection is lost. After
// that, using the queue fails with protocol.NotFound, and the subscriptions to it end
// with the same error.
func (c *Client) TempQueue(ctx context.Context) (string, error) {
	return c.create(ctx, "temp-queue://")
}

// TempTopic is TempQueue for a topic.
func (c *Client) TempTopic(ctx context.Context) (string, error) {
	return c.create(ctx, "temp-topic://")
}

func (c *Client) create(ctx context.Context, destination string) (string, error) {
	call, err := c.do(ctx, requestTo(protocol.Create, destination))
	if err != nil {
		return "", err
	}
	return strings.Clone(call.reply.Destination), nil
}

// BrowseOptions configures a Browse. The zero value, or nil, has the defaults.
type BrowseOptions struct {
	Filter Filter
	Rule   Rule
	// Limit is the most messages to list. By default all are.
	Limit int
}

// Browse lists a queue's messages in delivery order without taking them, fetching a
// page at a time. A durable subscription's messages are under subscription://NAME. The
// iterator stops after it yields an error.
func (c *Client) Browse(ctx context.Context, queue string, options *BrowseOptions) iter.Seq2[*Message, error] {
	const pageSize = 100
	o := orZero(options)
	return func(yield func(*Message, error) bool) {
		request := requestTo(protocol.Browse, queue)
		o.Filter.apply(&request)
		o.Rule.apply(&request)
		for listed := 0; o.Limit <= 0 || listed < o.Limit; {
			request.Limit = pageSize
			if o.Limit > 0 {
				request.Limit = min(pageSize, o.Limit-listed)
			}
			call, err := c.do(ctx, request)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range call.reply.Messages {
				m := new(Message)
				m.fromWire(&call.reply.Messages[i])
				listed++
				if !yield(m, nil) {
					return
				}
			}
			request.After = call.reply.Next
			if request.After == "" {
				return
			}
		}
	}
}

// Move moves the messages that match filter, which cannot have a Key, and returns their
// number. If to is empty, dead letters go back to their original destinations. If it moves
// only some of them, as when the target fills up, it returns their number and an error
// that says why the others stayed.
func (c *Client) Move(ctx context.Context, from, to string, filter Filter) (int, error) {
	request := requestTo(protocol.Move, from)
	request.To = to
	if filter.Key != "" {
		return 0, protocol.Errorf(protocol.BadHeader, "messages cannot be moved by key; use an id or a selector")
	}
	filter.apply(&request)
	return c.count(ctx, request)
}

// Delete deletes the messages that match filter, and returns their number. An
// empty filter is an error, so that an unset variable cannot purge a queue.
func (c *Client) Delete(ctx context.Context, queue string, filter Filter) (int, error) {
	if strings.TrimSpace(filter.Key+filter.ID+filter.Selector) == "" {
		return 0, protocol.Errorf(protocol.BadHeader, "the filter is empty; Purge deletes every message")
	}
	request := requestTo(protocol.Del, queue)
	filter.apply(&request)
	return c.count(ctx, request)
}

// Purge deletes all of a queue's messages, including delayed and in-flight messages,
// and returns their number.
func (c *Client) Purge(ctx context.Context, queue string) (int, error) {
	return c.count(ctx, requestTo(protocol.Del, queue))
}

// Remove deletes a queue or a temporary destination, and returns the number of messages
// that were deleted with it.
func (c *Client) Remove(ctx context.Context, destination string) (int, error) {
	request := requestTo(protocol.Del, destination)
	request.Flags = protocol.FlagRemove
	return c.count(ctx, request)
}

func (c *Client) count(ctx context.Context, request protocol.Request) (int, error) {
	call, err := c.do(ctx, request)
	if err != nil {
		return 0, err
	}
	count := call.reply.Count.Value
	if cause := call.reply.Incomplete; cause != nil {
		return count, protocol.Errorf(cause.Code, "moved %d, and left others behind: %s", count, cause.Text)
	}
	return count, nil
}
