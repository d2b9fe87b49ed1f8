package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
)

// backup runs BACKUP. It answers with a page of the connection's snapshot of the log.
// The snapshot belongs to the driver, so the broker goes on while it is read.
func (b *Broker) backup(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	if err := access.CheckBackup(c.user); err != nil {
		return err
	}
	after := strings.Clone(r.After)
	if after == "" {
		b.logger.Info("starting a backup", "connection", c.id, "remote", c.remote)
	}
	var page *protocol.Reply
	var err *protocol.Error
	req.await(lightJob, func(env Env) error {
		page, err = env.Backup(after)
		return nil
	}, func() *protocol.Error {
		if err == nil {
			req.reply(page, len(page.Body))
		}
		return err
	})
	return nil
}
