package client

import (
	"errors"
	"fmt"

	"github.com/wompmq/womp/protocol"
)

var (
	// ErrEmpty is Get's error when no message came.
	ErrEmpty = errors.New("no message")

	// ErrClosed is the error of a Client or a Subscription that was closed.
	ErrClosed = errors.New("closed")

	// ErrUnreachable is in the error of a Dial that found no server, and of a
	// Client that gave up: see [Options.GiveUpAfter].
	ErrUnreachable = errors.New("no server can be reached")

	// ErrUnknownOutcome is in the error of a request that was sent and not answered,
	// because its context or its connection ended first. The request took effect once
	// or not at all.
	ErrUnknownOutcome = errors.New("the outcome is unknown")

	// ErrTxDone is the error of a transaction that was already committed or
	// rolled back.
	ErrTxDone = errors.New("the transaction has ended")
)

func unknownOutcome(cause error) error {
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause)
}

// isServerUnavailable reports whether a server's error is about that server rather
// than about the request.
func isServerUnavailable(err error) bool {
	return errors.Is(err, protocol.NotLeader) || errors.Is(err, protocol.ShuttingDown) || errors.Is(err, protocol.StoreFailed)
}
