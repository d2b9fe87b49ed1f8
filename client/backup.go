package client

import (
	"context"
	"io"

	"github.com/wompmq/womp/protocol"
)

// Backup writes a snapshot of all that the server has stored, as of one moment
// after the call began, while the server goes on. progress may be nil. Losing the
// connection fails it. "womp backup --from" makes a data directory of the snapshot.
func (c *Client) Backup(ctx context.Context, w io.Writer, progress func(doneBytes, totalBytes int64)) error {
	request := protocol.Request{Command: protocol.Backup}
	for done := int64(0); ; {
		call, err := c.do(ctx, request)
		if err != nil {
			return err
		}
		n, err := io.WriteString(w, call.reply.Body)
		if done += int64(n); progress != nil {
			progress(done, int64(call.reply.Count.Value))
		}
		if request.After = call.reply.Next; err != nil || request.After == "" {
			return err
		}
	}
}
