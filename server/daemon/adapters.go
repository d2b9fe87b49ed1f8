package daemon

import (
	"net"

	"github.com/wompmq/womp/server/tcp"
)

// adapter returns what serves a transport on a listener, until that is closed.
func (d *Daemon) adapter(transport string) func(net.Listener) error {
	switch transport {
	case "womp":
		return func(l net.Listener) error { return tcp.Serve(d.server, l) }
	default:
		return func(l net.Listener) error { return l.Close() }
	}
}
