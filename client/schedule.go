package client

import (
	"context"
	"iter"

	"github.com/wompmq/womp/protocol"
)

// Schedule says when the server sends copies of a message. See [Message.Schedule].
type Schedule = protocol.Schedule

// Schedules lists the schedules that the user may manage, oldest first, fetching a page
// at a time. The iterator stops after it yields an error.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[protocol.ScheduleStats, error] {
	return func(yield func(protocol.ScheduleStats, error) bool) {
		request := protocol.Request{Command: protocol.Schedules, Limit: 1000}
		for {
			call, err := c.do(ctx, request)
			if err != nil {
				yield(protocol.ScheduleStats{}, err)
				return
			}
			for _, schedule := range orZero(call.reply.Stats).Schedules {
				if !yield(schedule, nil) {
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

// Unschedule ends a schedule. Its id is the ID in its send's Receipt. The messages that
// it has already sent stay in their queues.
func (c *Client) Unschedule(ctx context.Context, id string) error {
	_, err := c.do(ctx, protocol.Request{Command: protocol.Unschedule, Message: protocol.Message{MessageID: id}})
	return err
}
