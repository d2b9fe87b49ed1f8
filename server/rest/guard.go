package rest

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// setSecurityHeaders sets the headers that every answer carries. The policy is the one
// for stored bodies; only the console's own page replaces it.
func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// guard refuses the requests that a web page on another site makes a browser send.
func guard(cfg *config.Config, r *http.Request) error {
	if crossOrigin(r) {
		return protocol.Errorf(protocol.Forbidden, "a web page on another origin may not use this broker")
	}
	if isDNSRebinding(cfg, r) {
		return protocol.Errorf(protocol.Forbidden,
			"the host name %.80q may be a web page's, pointed at this broker; use localhost, an IP address or the name in --http, or configure users or TLS", r.Host)
	}
	return nil
}

var sameOrigin = http.NewCrossOriginProtection()

func crossOrigin(r *http.Request) bool {
	followsLinkToConsole := r.Method == http.MethodGet && r.URL.Path == "/" &&
		r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
	// net/http allows every GET, but here even a GET can open a subscription or try a password.
	asPost := &http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	return !followsLinkToConsole && sameOrigin.Check(asPost) != nil
}

// isDNSRebinding reports whether the Host could be a name that an attacker's DNS points
// here, which would make the attacker's page same-origin. That gains nothing
// against a certificate or a password, neither of which a browser has for that name.
func isDNSRebinding(cfg *config.Config, r *http.Request) bool {
	if r.TLS != nil || len(cfg.Users) > 0 || ownName(cfg, hostname(r.Host)) {
		return false
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local == nil || local.IP.IsLoopback() {
		return true
	}
	// Beyond loopback, programs reach the broker by names that it cannot know,
	// such as a container's. Only browsers are held to the names that it can.
	return r.Header.Get("Origin") != "" || fromBrowser(r)
}

// fromBrowser goes by headers that a web page cannot remove from a request to another origin.
func fromBrowser(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Mozilla/") || r.Header.Get("Sec-Fetch-Site") != ""
}

func hostname(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func ownName(cfg *config.Config, name string) bool {
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	if name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || name == hostname(cfg.HTTP) {
		return true
	}
	if c := &cfg.Cluster; name == hostname(c.Advertise) || name == hostname(c.Address(c.Node)) {
		return true // followers redirect to it
	}
	machine, err := os.Hostname()
	return err == nil && name == hostname(machine)
}
