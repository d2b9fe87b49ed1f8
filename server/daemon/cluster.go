package daemon

import (
	"fmt"
	"net"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/cluster"
)

// openServer recovers the data directory, for a single server or for a node of a cluster.
func (d *Daemon) openServer(o server.Options) (err error) {
	if err := o.Config.Cluster.Check(); err != nil {
		return err
	}
	if o.Config.Cluster.Node == "" {
		if cluster.Owns(o.Config.Data) {
			return fmt.Errorf("%s belongs to a node of a cluster: start it with its --node and --peers, "+
				"or remove the directory raft in it to make it a single server's for good", o.Config.Data)
		}
		d.server, err = server.New(o)
		return err
	}
	d.node, err = cluster.Open(o)
	if err == nil {
		d.server = d.node.Server()
	}
	return err
}

// advertised returns the addresses that followers give to clients, by endpoint.
// --advertise gives the address for WOMP, and the host of the other endpoints.
func (d *Daemon) advertised() map[string]string {
	advertise := d.server.Config().Cluster.Advertise
	addresses := map[string]string{}
	for name, l := range d.listeners {
		addresses[name] = l.Addr().String()
		if host, _, err := net.SplitHostPort(advertise); err == nil {
			_, port, _ := net.SplitHostPort(addresses[name])
			addresses[name] = net.JoinHostPort(host, port)
		}
	}
	if advertise != "" {
		addresses["womp"] = advertise
	}
	return addresses
}
