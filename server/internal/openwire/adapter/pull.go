package adapter

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// longestPull is the wait of a MessagePull that has no timeout.
const longestPull = 36500 * 24 * time.Hour

// pull asks for one message. A browser is sent its messages whether it pulls or not.
func (c *connection) pull(pull *openwire.MessagePull) {
	if from := c.findConsumer(pull.Consumer); from != nil && from.browser == nil {
		wait := longestPull
		if pull.Timeout != 0 {
			wait = time.Duration(min(max(pull.Timeout, 0), longestPull.Milliseconds())) * time.Millisecond
		}
		from.lastPull = &wait
		c.addGet(from, wait)
	}
	c.answer(pull.Header)
}

func (c *connection) addGet(from *consumer, wait time.Duration) {
	r := c.add(protocol.Get)
	r.Subscription, r.Wait = from.subscription, wait
	r.RequestID = "pull" // with a request-id, a GET does not hold up later requests
	c.onReply(r, func(reply *protocol.Reply) {
		switch {
		case c.bySubscription[from.subscription] == nil:
		case reply.HasMessage:
			c.deliver(from, &reply.Message)
		default:
			c.writeAnswer(openwire.Header{}, reply.Err)
			c.writeNoMessage(from)
		}
	})
}

// pullAgainIfWithheld repeats a pull whose message the client has kept from its program, because the program has had that
// message before. The client does not pull again, so the program's receive would never return, whatever its timeout.
func (c *connection) pullAgainIfWithheld(from *consumer, ack *openwire.MessageAck) {
	if from == nil || from.lastPull == nil || from.prefetch > 0 {
		return
	}
	isDuplicate := ack.Kind == openwire.AckPoison && ack.PoisonCause != nil && strings.HasPrefix(ack.PoisonCause.Text, "Suppressing duplicate delivery")
	if isDuplicate || c.setsAside(ack) {
		c.addGet(from, *from.lastPull)
	}
}
