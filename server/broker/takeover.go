package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/extension"
)

// isTakenOverBy reports whether a CONNECT comes from the client of c, which has lost c and reconnected. c may be nil.
func (c *Conn) isTakenOverBy(r *protocol.Request, user *auth.User) bool {
	return c != nil && r.Flags.Has(extension.FlagTakeOver) && r.Connection != "" && r.Connection == c.takeOverName && c.user.Name() == user.Name()
}

// takeOver closes a client's old connection. It runs the CONNECT again once that connection holds nothing.
func (b *Broker) takeOver(req *request, connect *protocol.Request, old *Conn) {
	b.logger.Info("closing a connection whose client has reconnected", "connection", old.id, "remote", old.remote, "by", req.conn.id)
	b.Close(old)
	req.awaitTask(func(t *task) {
		if old.releasing != nil {
			t.awaitEnd(old.releasing)
		}
	}, func() *protocol.Error { return b.connect(req, connect) })
}

// signOff runs a CONNECT that has extension.FlagSignOff.
func (b *Broker) signOff(req *request) {
	c := req.conn
	c.inAdvised.Remove()
	req.confirmAfterTask(func(t *task) *protocol.Error {
		for d := range paced(t, 1, c.temporaries.All) {
			b.removeTemporary(c, d)
		}
		if b.conns.byClientID[c.clientID] == c {
			delete(b.conns.byClientID, c.clientID)
		}
		c.clientID = ""
		return nil
	})
}
