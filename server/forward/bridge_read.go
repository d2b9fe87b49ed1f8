package forward

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wompmq/womp/server/internal/stompwire"
)

// A frame is one that a bridge has read.
type frame struct {
	stompwire.Frame
	bodySkipped bool // the body was too large to keep
}

// A batch is the frames that came together, and the error that ended the reading after them, if any.
type batch struct {
	frames []*frame
	err    error
}

// A remoteError is an ERROR frame of the other broker.
type remoteError struct {
	message string
	detail  string // the first line of the body
}

func (e *remoteError) Error() string {
	text := cmp.Or(e.detail, e.message)
	if !strings.Contains(strings.ToLower(text), strings.ToLower(e.message)) {
		text = e.message + ": " + text
	}
	return fmt.Sprintf("the other broker says: %.500s", text)
}

// next returns a frame that has come, or nil if none has. An ERROR is an error.
func (b *bridge) next() (*frame, error) {
	f := new(frame)
	ok, refusal := b.decoder.Next(&f.Frame)
	switch {
	case refusal != nil && f.Command == "MESSAGE" && b.decoder.CanSkipBody():
		f.bodySkipped = true
		if err := b.decoder.SkipBody(b); err != nil {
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

// receive reads in the background until the connection ends. The last batch has an error.
func (b *bridge) receive() <-chan batch {
	batches := make(chan batch)
	go func() {
		var unverified *frame
		for {
			var next batch
			next, unverified = b.readBatch(unverified)
			if isProcessingError(next.err) {
				next.err = b.awaitCause(next.err)
			}
			select {
			case batches <- next:
			case <-b.ended:
				return
			}
			if next.err != nil {
				return
			}
		}
	}()
	return batches
}

// readBatch waits for at least one frame.
//
// A MESSAGE without a content-length may seem to end inside its body. The rest of the body then follows, and is
// not a frame. So such a MESSAGE counts as whole only if nothing follows it yet, or a frame does. Until then it is
// unverified, and is passed from one call to the next.
func (b *bridge) readBatch(unverified *frame) (batch, *frame) {
	var frames []*frame
	for {
		f, err := b.next()
		if err != nil {
			if unverified != nil {
				err = fmt.Errorf("after the message %.200s: %w", unverified.Get("message-id"), err)
			}
			return batch{frames, err}, nil
		}
		if unverified != nil && (f != nil || b.decoder.Buffered() == 0) {
			frames, unverified = append(frames, unverified), nil
		}
		switch {
		case f == nil && len(frames) > 0:
			return batch{frames: frames}, unverified
		case f == nil:
			if _, err := b.decoder.Fill(b); err != nil {
				return batch{frames, err}, nil
			}
		case f.Command == "MESSAGE" && f.Get("content-length") == "":
			unverified = f
		default:
			frames = append(frames, f)
		}
	}
}
