package client

import (
	"context"

	"github.com/wompmq/womp/protocol"
)

// Nodes describes the members of the server's cluster, as its leader sees them.
func (c *Client) Nodes(ctx context.Context) ([]protocol.NodeStats, error) {
	return listStats(ctx, c, protocol.Request{Command: protocol.Cluster}, "node", func(e *element) protocol.NodeStats {
		return protocol.NodeStats{
			Name:      e.SelectAttr("name"),
			Role:      e.SelectAttr("role"),
			Address:   e.SelectAttr("address"),
			Advertise: e.SelectAttr("advertise"),
			Term:      e.number("term"),
			Applied:   e.number("applied"),
			Lag:       e.number("lag"),
			Problem:   e.SelectAttr("problem"),
		}
	})
}

// AddNode adds a running, empty node to the cluster. address is the node's replication
// address. The node gets a vote once it has caught up.
func (c *Client) AddNode(ctx context.Context, name, address string) error {
	return c.changeCluster(ctx, protocol.ActionAdd, name, address)
}

// RemoveNode takes a node out of the cluster.
func (c *Client) RemoveNode(ctx context.Context, name string) error {
	return c.changeCluster(ctx, protocol.ActionRemove, name, "")
}

// TransferLeadership asks the leader to hand over to a node, or to any node if name is
// "". It returns when the leader has agreed; Nodes shows the outcome.
func (c *Client) TransferLeadership(ctx context.Context, name string) error {
	return c.changeCluster(ctx, protocol.ActionTransfer, name, "")
}

func (c *Client) changeCluster(ctx context.Context, action protocol.Action, name, address string) error {
	_, err := c.do(ctx, protocol.Request{Command: protocol.Cluster, Action: action, Name: name, Address: address})
	return err
}
