package forward

import (
	"errors"
	"strings"

	"github.com/wompmq/womp/server/internal/openwire"
)

// maxBatchBytes ends a batch whose bodies have grown in conversion, as compressed ones do.
const maxBatchBytes = 1 << 20

func (c *openWireClient) readBatch() (next batch) {
	object, err := c.awaitFrame()
	for bytes := 0; object != nil || err != nil; object, err = c.framer.Next() {
		var a *incomingMessage
		var receipt string
		a, receipt, next.err = c.interpret(object, err)
		if a != nil {
			next.messages = append(next.messages, a)
			bytes += a.size
		} else if receipt != "" {
			next.receipts = append(next.receipts, receipt)
		}
		if next.err != nil || bytes >= maxBatchBytes {
			break
		}
	}
	return next
}

// awaitFrame reads until the framer has a frame or an error.
func (c *openWireClient) awaitFrame() (openwire.Object, error) {
	unfinished := c.srv.Budget().Requests.NewReservation(nil)
	defer unfinished.Release()
	for {
		if object, err := c.framer.Next(); object != nil || err != nil {
			return object, err
		}
		c.framer.Trim()
		unfinished.Force(int64(c.framer.Buffered()))
		n, err := c.Read(c.buffer)
		if err != nil {
			return nil, err
		}
		c.framer.Feed(c.buffer[:n])
	}
}

// interpret finds a message, a receipt or an error in what the framer has returned. Other frames do not concern a bridge.
func (c *openWireClient) interpret(object openwire.Object, readErr error) (a *incomingMessage, receipt string, err error) {
	limits := &c.srv.Config().Limits.Limits
	var unreadable *openwire.UnreadableDispatchError
	if errors.As(readErr, &unreadable) {
		return unreadableMessage(unreadable, limits), "", nil
	} else if readErr != nil {
		return nil, "", readErr
	}
	switch command := object.(type) {
	case *openwire.MessageDispatch:
		if command.Message != nil {
			return readDispatch(command, limits), "", nil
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
