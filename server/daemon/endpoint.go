package daemon

import (
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"

	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/wrongport"
)

// An endpoint is an address to listen on.
type endpoint struct {
	adapter adapter
	secure  bool
	address string
}

func (e endpoint) name() string {
	if e.secure {
		return e.adapter.name + "s"
	}
	return e.adapter.name
}

// setting says where a user changes the address.
func (e endpoint) setting() string {
	if e.secure {
		return "<tls " + e.adapter.setting + ">"
	}
	return "--" + e.adapter.setting
}

func (d *Daemon) portOf(e endpoint) wrongport.Port {
	return wrongport.Port{Protocol: e.adapter.protocol, Secure: e.secure, Address: d.Addr(e.name()), Setting: e.setting()}
}

// ports returns every endpoint that the daemon has or could have.
func (d *Daemon) ports() (all []wrongport.Port) {
	for _, a := range slices.Backward(adapters) {
		all = append(all, d.portOf(endpoint{adapter: a}), d.portOf(endpoint{adapter: a, secure: true}))
	}
	return all
}

// endpointsOf returns the endpoints that are turned on, in the order in which they are bound.
func endpointsOf(cfg *config.Config) []endpoint {
	var all []endpoint
	if cfg.TLS != nil {
		for _, a := range adapters {
			all = append(all, endpoint{adapter: a, secure: true, address: *a.tlsAddress(cfg.TLS)})
		}
	}
	for _, a := range adapters {
		all = append(all, endpoint{adapter: a, address: *a.address(cfg)})
	}
	return slices.DeleteFunc(all, func(e endpoint) bool { return e.address == "" || strings.EqualFold(e.address, "off") })
}

// checkExposure refuses to offer a broker without users to other machines, unless that is asked for.
func checkExposure(cfg *config.Config) error {
	for _, e := range endpointsOf(cfg) {
		address, err := net.ResolveTCPAddr("tcp", e.address)
		if err != nil {
			return fmt.Errorf("%s is %q; it must be HOST:PORT: %w", e.setting(), e.address, err)
		}
		if !address.IP.IsLoopback() && len(cfg.Users) == 0 && !cfg.AllowAnonymous {
			return fmt.Errorf("%s is %s, which other machines can reach, and there are no users: "+
				"add a <user> to config.xml (see womp passwd), or let anyone in with --allow-anonymous", e.setting(), e.address)
		}
	}
	return nil
}

// keepFixedSettings undoes the changes in next that need a restart, and names them.
func keepFixedSettings(next, running *config.Config) (changed []string) {
	keep := func(name string, wanted *string, current string) {
		if *wanted != current {
			changed, *wanted = append(changed, name), current
		}
	}
	for _, a := range adapters {
		keep(a.setting, a.address(next), *a.address(running))
	}
	keep("data", &next.Data, running.Data)
	keep("rules", &next.Rules, running.Rules)
	if !reflect.DeepEqual(next.Cluster, running.Cluster) {
		changed, next.Cluster = append(changed, "the cluster's"), running.Cluster
	}
	if next.TLS == nil || running.TLS == nil {
		if next.TLS != running.TLS {
			changed, next.TLS = append(changed, "tls"), running.TLS
		}
		return changed
	}
	next.TLS = new(*next.TLS)
	for _, a := range adapters {
		keep("tls "+a.setting, a.tlsAddress(next.TLS), *a.tlsAddress(running.TLS))
	}
	return changed
}
