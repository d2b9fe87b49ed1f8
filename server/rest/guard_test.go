package rest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/wompmq/womp/server/config"
)

// Tests bind only loopback, so what arrives on another address is described, not sent.
func TestBeyondLoopbackOnlyBrowsersAreHeldToKnownNames(t *testing.T) {
	cfg := &config.Config{HTTP: "Broker.example:9668"}
	for _, c := range []struct {
		host, header, value string
		tls, refused        bool
	}{
		{host: "womp:9668", header: "User-Agent", value: "curl/8"},
		{host: "rebound.example", header: "User-Agent", value: "Mozilla/5.0", refused: true},
		{host: "rebound.example", header: "Origin", value: "http://rebound.example", refused: true},
		{host: "broker.example:9668", header: "User-Agent", value: "Mozilla/5.0"},
		{host: "certified.example", header: "User-Agent", value: "Mozilla/5.0", tls: true},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
		r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/queues/q", nil)
		r.Host = c.host
		r.Header.Set(c.header, c.value)
		if c.tls {
			r.TLS = &tls.ConnectionState{}
		}
		if err := guard(cfg, r); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
