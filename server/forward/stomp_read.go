package forward

import (
	"fmt"
	"strings"

	"github.com/wompmq/womp/server/internal/stompwire"
)

// A frame is one that a bridge has read.
type frame struct {
	stompwire.Frame
	bodySkipped bool // the body was too large to keep
}

// next returns a frame that has come, or nil if none has. An ERROR is an error.
func (c *stompClient) next() (*frame, error) {
	f := new(frame)
	ok, refusal := c.decoder.Next(&f.Frame)
	switch {
	case refusal != nil && f.Command == "MESSAGE" && c.decoder.CanSkipBody():
		f.bodySkipped = true
		if err := c.decoder.SkipBody(c); err != nil {
			return nil, err
		}
	case refusal != nil:
		return nil, fmt.Errorf("the other broker's STOMP cannot be read: %w", refusal)
	case !ok:
		return nil, nil
	case f.Command == "ERROR":
		detail, _, _ := strings.Cut(f.Body, "\n")
		return nil, &remoteError{message: f.Get("message"), detail: detail}
	case f.Command != "MESSAGE" && f.Command != "RECEIPT" && f.Command != "CONNECTED":
		return nil, fmt.Errorf("the other broker's STOMP cannot be read: a server sends no frame named %.20q", f.Command)
	}
	return f, nil
}

func (c *stompClient) readBatch() batch {
	frames, err := c.readFrames()
	if isProcessingError(err) {
		err = c.awaitCause(err)
	}
	next := batch{err: err}
	for _, f := range frames {
		switch f.Command {
		case "RECEIPT":
			next.receipts = append(next.receipts, f.Get("receipt-id"))
		case "MESSAGE":
			next.messages = append(next.messages, c.readMessage(f))
		}
	}
	return next
}

// readFrames waits for at least one frame, or for an error.
//
// A MESSAGE without a content-length may seem to end inside its body. The rest of the body then follows, and is
// not a frame. So such a MESSAGE counts as whole only if nothing follows it yet, or a frame does. Until then it is
// unverified, and is kept from one call to the next.
func (c *stompClient) readFrames() (frames []*frame, err error) {
	for {
		f, err := c.next()
		if err != nil {
			if c.unverified != nil {
				err = fmt.Errorf("after the message %.200s: %w", c.unverified.Get("message-id"), err)
			}
			return frames, err
		}
		if c.unverified != nil && (f != nil || c.decoder.Buffered() == 0) {
			frames, c.unverified = append(frames, c.unverified), nil
		}
		switch {
		case f == nil && len(frames) > 0:
			return frames, nil
		case f == nil:
			if _, err := c.decoder.Fill(c); err != nil {
				return frames, err
			}
		case f.Command == "MESSAGE" && f.Get("content-length") == "":
			c.unverified = f
		default:
			frames = append(frames, f)
		}
	}
}
