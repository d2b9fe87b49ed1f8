package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// Cluster is the nodes that a broker's log is replicated to. Only jobs call it.
type Cluster interface {
	Nodes() []protocol.NodeStats
	// Change carries out an action other than status.
	Change(action protocol.Action, name, address string) *protocol.Error
}

func (b *Broker) cluster(c *Conn, r *protocol.Request) *protocol.Error {
	changes := r.Action > protocol.ActionStatus
	if changes && !c.user.MayAll(auth.Admin) {
		return protocol.Errorf(protocol.Forbidden, `changing the cluster needs admin=">", which user %q lacks`, c.user.Name())
	}
	cluster := b.nodes
	if cluster == nil {
		return protocol.Errorf(protocol.NotFound, "this server is not in a cluster: it was started without --node and --peers")
	}
	r = cloneRequest(r)
	var err *protocol.Error
	var nodes []protocol.NodeStats
	b.await(c, false, func(Env) error {
		if changes {
			err = cluster.Change(r.Action, r.Name, r.Address)
		}
		nodes = cluster.Nodes()
		return nil
	}, func() *protocol.Error {
		if err == nil {
			b.reply(c, &protocol.Reply{Stats: &protocol.Statistics{Nodes: nodes}}, outputBytes*len(nodes))
		}
		return err
	})
	return nil
}
