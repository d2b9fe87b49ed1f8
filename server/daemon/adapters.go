package daemon

import (
	"net"

	"github.com/wompmq/womp/server/config"
	openwire "github.com/wompmq/womp/server/internal/openwire/adapter"
	"github.com/wompmq/womp/server/rest"
	"github.com/wompmq/womp/server/stomp"
	"github.com/wompmq/womp/server/tcp"
)

// An adapter serves one protocol, on a plain listener and on a TLS listener.
type adapter struct {
	protocol string // as the log spells it
	name     string // of the plain endpoint; the name of the TLS endpoint adds an "s"
	setting  string // the flag, and the attribute of <tls>, that give the two addresses

	address    func(*config.Config) *string
	tlsAddress func(*config.TLS) *string

	// serve returns once the listener is closed.
	serve func(*Daemon, net.Listener) error
}

// adapters lists every protocol. WOMP's own comes last, so that a script that waits
// for WOMP's port finds the other ports bound.
var adapters = []adapter{
	{
		protocol: "HTTP", name: "http", setting: "http",
		address:    func(c *config.Config) *string { return &c.HTTP },
		tlsAddress: func(t *config.TLS) *string { return &t.HTTP },
		serve:      func(d *Daemon, l net.Listener) error { return d.http.Serve(l) },
	},
	{
		protocol: "OpenWire", name: "openwire", setting: "openwire",
		address:    func(c *config.Config) *string { return &c.OpenWire },
		tlsAddress: func(t *config.TLS) *string { return &t.OpenWire },
		serve:      func(d *Daemon, l net.Listener) error { return openwire.Serve(d.server, l) },
	},
	{
		protocol: "STOMP", name: "stomp", setting: "stomp",
		address:    func(c *config.Config) *string { return &c.STOMP },
		tlsAddress: func(t *config.TLS) *string { return &t.STOMP },
		serve:      func(d *Daemon, l net.Listener) error { return stomp.Serve(d.server, l) },
	},
	{
		protocol: "WOMP", name: "womp", setting: "listen",
		address:    func(c *config.Config) *string { return &c.Listen },
		tlsAddress: func(t *config.TLS) *string { return &t.Listen },
		serve:      func(d *Daemon, l net.Listener) error { return tcp.Serve(d.server, l) },
	},
}

// PlainAddresses returns the fields of cfg that hold the addresses of the listeners
// without TLS, by the names that [Daemon.Addr] takes.
func PlainAddresses(cfg *config.Config) map[string]*string {
	fields := map[string]*string{}
	for _, a := range adapters {
		fields[a.name] = a.address(cfg)
	}
	return fields
}

// startHTTP starts the server that HTTP and HTTPS share, so that a delivery
// taken on either can be acknowledged on the other.
func (d *Daemon) startHTTP() {
	if d.listeners["http"] != nil || d.listeners["https"] != nil {
		d.http = rest.New(d.server)
	}
}
