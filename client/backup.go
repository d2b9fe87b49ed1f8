package client

import (
	"context"
	"io"

	"github.com/wompmq/womp/protocol"
)

// Backup writes a snapshot of everything that the server has stored, as of one moment
// after the call began. The server keeps serving meanwhile. progress may be nil. The
// backup fails if the connection is lost. "womp backup --from" turns the snapshot into
// a data directory.
func (c *Client) Backup(ctx context.Context, w io.Writer, progress func(doneBytes, totalBytes int64)) error {
	request := protocol.Request{Command: protocol.Backup}
	for done := int64(0); ; {
		call, err := c.do(ctx, request)
		if err != nil {
			return err
		}
		n, err := io.WriteString(w, call.reply.Body)
		done += int64(n)
		if progress != nil {
			progress(done, int64(call.reply.Count.Value))
		}
		request.After = call.reply.Next
		if err != nil || request.After == "" {
			return err
		}
	}
}
