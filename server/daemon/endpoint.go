package daemon

import (
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"

	"github.com/wompmq/womp/server/config"
)

// An endpoint is an address to listen on.
type endpoint struct {
	transport string
	secure    bool
	address   string
	setting   string // where a user changes the address
}

func (e endpoint) name() string {
	if e.secure {
		return e.transport + "s"
	}
	return e.transport
}

func endpointsOf(cfg *config.Config) []endpoint {
	// WOMP's own comes last, so that a script that waits for its port finds the others bound.
	var all []endpoint
	if t := cfg.TLS; t != nil {
		all = append(all, endpoint{"http", true, t.HTTP, "<tls http>"}, endpoint{"stomp", true, t.STOMP, "<tls stomp>"},
			endpoint{"womp", true, t.Listen, "<tls listen>"})
	}
	all = append(all, endpoint{"http", false, cfg.HTTP, "--http"}, endpoint{"stomp", false, cfg.STOMP, "--stomp"},
		endpoint{"womp", false, cfg.Listen, "--listen"})
	return slices.DeleteFunc(all, func(e endpoint) bool { return e.address == "" || strings.EqualFold(e.address, "off") })
}

// checkExposure refuses to offer a broker without users to other machines, unless that is asked for.
func checkExposure(cfg *config.Config) error {
	for _, e := range endpointsOf(cfg) {
		address, err := net.ResolveTCPAddr("tcp", e.address)
		if err != nil {
			return fmt.Errorf("%s is %q; it must be HOST:PORT: %w", e.setting, e.address, err)
		}
		if !address.IP.IsLoopback() && len(cfg.Users) == 0 && !cfg.AllowAnonymous {
			return fmt.Errorf("%s is %s, which other machines can reach, and there are no users: "+
				"add a <user> to config.xml (see womp passwd), or let anyone in with --allow-anonymous", e.setting, e.address)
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
	keep("listen", &next.Listen, running.Listen)
	keep("http", &next.HTTP, running.HTTP)
	keep("stomp", &next.STOMP, running.STOMP)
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
	keep("tls listen", &next.TLS.Listen, running.TLS.Listen)
	keep("tls http", &next.TLS.HTTP, running.TLS.HTTP)
	keep("tls stomp", &next.TLS.STOMP, running.TLS.STOMP)
	return changed
}
