package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
)

var (
	clusterLeader = prometheus.NewDesc("womp_cluster_leader", "1 if this node serves as its cluster's leader.", nil, nil)
	nodeRole      = prometheus.NewDesc("womp_cluster_node_role", "1 for each node's role, as this node sees it.", []string{"node", "role"}, nil)
	nodeTerm      = prometheus.NewDesc("womp_cluster_node_term", "Each node's term, which rises with every election.", []string{"node"}, nil)
	nodeApplied   = prometheus.NewDesc("womp_cluster_node_applied_index", "The last log entry in each node's journal.", []string{"node"}, nil)
	nodeLag       = prometheus.NewDesc("womp_cluster_node_lag_entries", "Log entries that each node is behind this one.", []string{"node"}, nil)
)

// nodes collects one node's view of its cluster.
type nodes struct {
	all     []protocol.NodeStats
	leading bool
}

func (n *nodes) Describe(chan<- *prometheus.Desc) {}

func (n *nodes) Collect(ch chan<- prometheus.Metric) {
	leading := 0.0
	if n.leading {
		leading = 1
	}
	gauge(ch, clusterLeader, leading)
	for _, node := range n.all {
		gauge(ch, nodeRole, 1, node.Name, node.Role)
		gauge(ch, nodeTerm, float64(node.Term), node.Name)
		gauge(ch, nodeApplied, float64(node.Applied), node.Name)
		gauge(ch, nodeLag, float64(node.Lag), node.Name)
	}
}
