package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
)

// Cluster is the nodes that a broker's log is replicated to. Only jobs call it.
type Cluster interface {
	Nodes() []protocol.NodeStats
	// Change carries out an action other than status.
	Change(action protocol.Action, name, address string) *protocol.Error
}

// runClusterCommand runs CLUSTER, which reports the cluster's status or changes the cluster.
func (b *Broker) runClusterCommand(req *request, r *protocol.Request) *protocol.Error {
	changes := r.Action > protocol.ActionStatus
	if changes {
		if err := access.CheckAdmin(req.conn.user, "changing the cluster"); err != nil {
			return err
		}
	}
	cluster := b.cluster
	if cluster == nil {
		return protocol.Errorf(protocol.NotFound, "this server is not in a cluster: it was started without --node and --peers")
	}
	r = cloneRequest(r)
	var err *protocol.Error
	var nodes []protocol.NodeStats
	req.await(lightJob, func(Env) error {
		if changes {
			err = cluster.Change(r.Action, r.Name, r.Address)
		}
		nodes = cluster.Nodes()
		return nil
	}, func() *protocol.Error {
		if err == nil {
			req.reply(&protocol.Reply{Stats: &protocol.Statistics{Nodes: nodes}}, outputBytes*len(nodes))
		}
		return err
	})
	return nil
}
