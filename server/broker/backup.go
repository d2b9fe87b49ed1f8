package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
)

// backup answers with a page of the connection's snapshot of the log. The
// snapshot belongs to the driver, so the broker goes on while it is read.
func (b *Broker) backup(c *Conn, r *protocol.Request) *protocol.Error {
	if err := mayBackUp(c); err != nil {
		return err
	}
	after := strings.Clone(r.After)
	if after == "" {
		b.logger.Info("starting a backup", "connection", c.id, "remote", c.remote)
	}
	var page *protocol.Reply
	var err *protocol.Error
	b.await(c, false, func(env Env) error {
		page, err = env.Backup(after)
		return nil
	}, func() *protocol.Error {
		if err == nil {
			b.reply(c, page, len(page.Body))
		}
		return err
	})
	return nil
}
