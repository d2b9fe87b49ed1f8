package forward

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// bridge is a connection to another broker as its client. It either imports or exports.
type bridge struct {
	*connection
	client    bridgeClient
	announced bool
	reported  string // the problem that the link's state shows
}

// A bridgeClient speaks one protocol over a bridge's connection.
type bridgeClient interface {
	// login also starts the heartbeats. The client id may be empty.
	login(clientID string) error
	// readBatch waits for at least one frame. After the login, one goroutine calls it, beside the other methods.
	readBatch() batch
	// subscribe asks for one receipt after the last subscription. It returns the id that each subscription's messages will have.
	subscribe(subscriptions []*subscription) (ids []string, err error)
	// appendSend adds a message to the connection's pending bytes, and returns the receipt that will confirm it.
	// An error means that the other broker could never take the message. The number is that of the message's queue entry.
	appendSend(m protocol.Message, entryNumber uint64) (receipt string, err error)
}

// A batch is what came together from the other broker, and the error that ended the reading after it, if any.
type batch struct {
	receipts []string
	messages []*incomingMessage
	err      error
}

func (b *batch) bytes() (total int) {
	for _, a := range b.messages {
		total += a.size
	}
	return total
}

// A remoteError is a refusal by the other broker.
type remoteError struct {
	message string
	detail  string // which may repeat the message
}

func (e *remoteError) Error() string {
	text := cmp.Or(e.detail, e.message)
	if !strings.Contains(strings.ToLower(text), strings.ToLower(e.message)) {
		text = e.message + ": " + text
	}
	return fmt.Sprintf("the other broker says: %.500s", text)
}

func runBridge(ctx context.Context, c *connection, client bridgeClient) error {
	b := bridge{connection: c, client: client}
	if c.Mode == config.Import {
		return importMessages(ctx, b)
	}
	return exportMessages(b)
}

// receive reads in the background until the connection ends. The last batch has an error.
//
// A bridge reads at most one batch ahead. It counts that batch in the memory budget, and does not wait for
// the budget, because a batch may be held for as long as a queue is full.
func (b *bridge) receive() <-chan batch {
	batches := make(chan batch)
	go func() {
		held := b.srv.Budget().Requests.NewReservation(nil)
		defer held.Release()
		for {
			next := b.client.readBatch()
			held.Force(int64(next.bytes()))
			select {
			case batches <- next:
				held.Force(0)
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

// announce tells this broker that the bridge is up.
func (b *bridge) announce() {
	b.submit((&linkwire.Control{Verb: linkwire.Hello}).Request())
	b.announced = true
}

// report shows in the link's state why some messages do not move. An empty problem clears the state.
func (b *bridge) report(problem string) {
	if b.announced && problem != b.reported {
		b.submit((&linkwire.Control{Verb: linkwire.Refused, Reason: problem}).Request())
		b.reported = problem
	}
}

// isScheduleProperty reports whether a property schedules a message. A message crosses a bridge only when
// it is due, so it must cross without such properties, or the broker that receives it would schedule it again.
func isScheduleProperty(name string) bool {
	return strings.HasPrefix(name, "AMQ_SCHEDULED_") || name == "scheduledJobId"
}
