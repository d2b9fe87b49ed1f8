package stomp

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

func (c *connection) send(f *stompwire.Frame) *protocol.Error {
	// These come first, because each may take a request of its own.
	destination := c.resolve(f.Get("destination"), f)
	replyTo := c.resolve(f.Get("reply-to"), f)
	if c.conn.Finishing() {
		return nil
	}
	if strings.EqualFold(replyTo, "auto") {
		replyTo = "/queue/" + replyTo // in STOMP, "auto" is an ordinary queue name
	}

	r := c.add(protocol.Put, tagPlain)
	if strings.HasPrefix(destination, "temp-") && strings.Contains(destination, "://") {
		r.Tag = tagLenient
	}
	err := stompwire.ReadMessage(f, &r.Message, time.Now)
	r.Destination, r.ReplyTo, r.Transaction = destination, replyTo, f.Get("transaction")
	for _, h := range r.XHeaders {
		// Sent once and at once, the message would not be what was asked for.
		if (h.Name == "AMQ_SCHEDULED_CRON" || h.Name == "AMQ_SCHEDULED_REPEAT") && h.Value != "" && h.Value != "0" {
			err = protocol.Errorf(protocol.BadHeader, "%s is not supported; only AMQ_SCHEDULED_DELAY is", h.Name)
		}
	}
	if err := c.validate(r, err); err != nil {
		return err
	}
	c.withReceipt(r, f)
	return nil
}
