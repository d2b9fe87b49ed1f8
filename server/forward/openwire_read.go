package forward

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/wompmq/womp/server/internal/openwire"
)

const (
	// openWireBufferBytes is the most that is read at once, and all that is kept of a frame that is too large.
	openWireBufferBytes = 256 << 10
	// maxBatchBytes ends a batch whose bodies have grown in conversion, as compressed ones do.
	maxBatchBytes = 1 << 20
)

func (c *openWireClient) readBatch() (next batch) {
	for bytes := 0; ; {
		a, receipt, err := c.readCommand()
		switch {
		case a != nil:
			next.messages = append(next.messages, a)
			bytes += a.size
		case receipt != "":
			next.receipts = append(next.receipts, receipt)
		}
		next.err = err
		if err != nil || bytes >= maxBatchBytes || !c.hasWholeFrame() {
			return next
		}
	}
}

// readCommand reads one frame. That is a message, a receipt, an error, or nothing that concerns a bridge.
func (c *openWireClient) readCommand() (a *incomingMessage, receipt string, err error) {
	limits := &c.srv.Config().Limits.Limits
	frame, size, err := c.readFrame(max(limits.MaxFrameBytes, openWireBufferBytes), math.MaxInt32)
	if err != nil {
		return nil, "", err
	}
	object, err := openwire.Decode(frame)
	if err != nil || size > limits.MaxFrameBytes {
		if dispatch := openwire.DecodeDispatchStart(frame); dispatch != nil {
			return unreadableMessage(dispatch, size, err, limits), "", nil
		}
	}
	switch command := object.(type) {
	case *openwire.MessageDispatch:
		if command.Message != nil {
			return readDispatch(command, size, limits), "", nil
		}
	case *openwire.Response:
		if command.CorrelationID != 0 {
			return nil, receiptOf(command.CorrelationID), nil
		}
	case *openwire.ExceptionResponse:
		err = remoteException(command.Exception)
	case *openwire.ConnectionError:
		err = remoteException(command.Exception)
	case *openwire.ConsumerControl:
		if command.Close {
			err = errors.New("the other broker closed a consumer of the bridge")
		}
	case *openwire.ShutdownInfo:
		err = errors.New("the other broker is shutting down")
	}
	return nil, "", err
}

func remoteException(e *openwire.Exception) error {
	if e == nil {
		return errors.New("the other broker reports an error, and no cause")
	}
	text, _, _ := strings.Cut(e.Text, "\n")
	return &remoteError{message: e.Class[strings.LastIndexByte(e.Class, '.')+1:], detail: text}
}

func (c *openWireClient) hasWholeFrame() bool {
	if c.reader.Buffered() < openwire.HeaderBytes {
		return false
	}
	header, _ := c.reader.Peek(openwire.HeaderBytes)
	_, err := openwire.FrameBytes(string(header), c.reader.Buffered())
	return err == nil
}

// readFrame returns a frame and its size. Of a frame over maxWholeBytes it returns only the start, and one over maxBytes is an error.
func (c *openWireClient) readFrame(maxWholeBytes, maxBytes int) (frame string, size int, err error) {
	header, err := c.reader.Peek(openwire.HeaderBytes)
	if err != nil {
		return "", 0, err
	}
	size, err = openwire.FrameBytes(string(header), maxBytes)
	if err != nil {
		return "", 0, fmt.Errorf("what the other broker sends cannot be read: %w", err)
	}
	keptBytes := size
	if size > maxWholeBytes {
		keptBytes = openWireBufferBytes
	}
	if keptBytes <= openWireBufferBytes {
		var start []byte
		start, err = c.reader.Peek(keptBytes)
		frame = string(start)
		if err == nil {
			_, err = c.reader.Discard(size)
		}
		return frame, size, err
	}
	frame, err = c.readLargeFrame(size)
	return frame, size, err
}

func (c *openWireClient) readLargeFrame(size int) (string, error) {
	unfinished := c.srv.Budget().Requests.NewReservation(nil)
	unfinished.Force(int64(size))
	defer unfinished.Release()
	var frame strings.Builder
	frame.Grow(size)
	_, err := io.CopyN(&frame, c.reader, int64(size))
	return frame.String(), err
}
