package console_test

import (
	"net"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/servertest"
)

func TestOnlyAClusterHasItsView(t *testing.T) {
	p := newTab(t)
	p.open("")
	p.sees("nav", "Connections")
	p.counts(`nav a[href*="cluster"]`, 0)

	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, l.Close())
	p.srv = servertest.Start(t, servertest.Options{Config: "<config><node>north</node><peers>north=" + l.Addr().String() + "</peers></config>"})
	conn, err := client.Dial(t.Context(), p.srv.Addr(), nil) // waits for the election
	check(t, err)
	check(t, conn.Close())
	p.open("")
	p.press("Cluster")
	p.sees(`table[aria-label="Nodes"] tr`, "north", "leader", p.srv.Addr(), l.Addr().String())
	p.do(chromedp.Navigate("about:blank"))
}
