package stomp

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
)

func (c *connection) send(f *stompwire.Frame) *protocol.Error {
	// These come first, because each may take a request of its own.
	destination := c.resolve(f.Get("destination"), foreign.IsMulticast(f.Get(foreign.DestinationType)), f)
	replyTo := c.resolveReplyTo(f)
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
	bodytext.MarkEncoded(&r.Message)
	r.Destination, r.ReplyTo, r.Transaction = destination, replyTo, f.Get("transaction")
	if err == nil && len(r.XHeaders) > 0 {
		err = foreign.ReadSend(&r.Message, isTopic(destination), c.warnAbout(f))
	}
	if err := c.validate(r, err); err != nil {
		return err
	}
	c.withReceipt(r, f)
	return nil
}
