package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Options configures a Client. The zero value, or nil, has the defaults.
type Options struct {
	// Login and Passcode are used for every server whose URL has no login of its own.
	// Without a Login, the defaults are the variables WOMP_LOGIN and WOMP_PASSCODE.
	Login, Passcode string

	// ClientID scopes the names of durable subscriptions. Only one connection
	// can have it at a time.
	ClientID string

	// TLS configures the connections to womps:// servers. If TLS is set, an address
	// without a scheme uses TLS too. If it is nil, the system's roots are trusted.
	TLS *tls.Config

	// Heartbeat sets how soon a dead connection is noticed: by the server after
	// twice this long, and by the client after three times. The default is 5 s.
	Heartbeat time.Duration

	// Window bounds the sends that await confirmation; a further send waits. The
	// default is 1,024. The bodies of these sends are also bounded, to 64 MiB or one
	// message.
	Window int

	// GiveUpAfter ends the client with ErrUnreachable once it has had no server
	// for this long. By default it keeps trying.
	GiveUpAfter time.Duration

	// Logger receives lost connections, and other events that no call can return. By
	// default nothing is logged.
	Logger *slog.Logger
}

func (o *Options) withDefaults() (Options, error) {
	options := orZero(o)
	if options.Heartbeat < 0 || options.Window < 0 || options.GiveUpAfter < 0 {
		return options, errors.New("the options Heartbeat, Window and GiveUpAfter cannot be negative")
	}
	if options.Login == "" {
		options.Login, options.Passcode = os.Getenv("WOMP_LOGIN"), cmp.Or(options.Passcode, os.Getenv("WOMP_PASSCODE"))
	}
	options.Heartbeat = max(cmp.Or(options.Heartbeat, 5*time.Second), time.Millisecond)
	options.Window = cmp.Or(options.Window, 1024)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return options, nil
}

func orZero[T any](options *T) (value T) {
	if options != nil {
		value = *options
	}
	return value
}

const (
	defaultPort    = "9667"
	defaultTLSPort = "9669"
)

// server is the address of a broker, and how to connect and log in to it.
type server struct {
	address         string // host:port
	secure          bool
	login, passcode string
}

func parseServers(list string, options *Options) ([]server, error) {
	var servers []server
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		s, err := parseServer(text, options)
		if err != nil && strings.Contains(list, "@") {
			// Any part of the text may be a piece of a passcode.
			return nil, fmt.Errorf("server %d of the list is not womp://LOGIN:PASSCODE@HOST:PORT; percent-encode any of , / ? # %% in a passcode", len(servers)+1)
		}
		if err != nil {
			return nil, fmt.Errorf("server %q: %w", text, err)
		}
		servers = append(servers, s)
	}
	if len(servers) == 0 {
		return nil, errors.New("no server is named")
	}
	return servers, nil
}

func parseServer(text string, options *Options) (server, error) {
	s := server{secure: options.TLS != nil, login: options.Login, passcode: options.Passcode}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return s, errors.Unwrap(err)
	}
	switch u.Scheme {
	case "":
	case "womp", "womps":
		s.secure = u.Scheme == "womps"
	default:
		return s, fmt.Errorf("the scheme is %q; it must be womp or womps", u.Scheme)
	}
	if u.Host == "" || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return s, errors.New("it must be HOST:PORT, womp://HOST:PORT or womps://HOST:PORT")
	}

	port := defaultPort
	if s.secure {
		port = defaultTLSPort
	}
	port = cmp.Or(u.Port(), port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return s, fmt.Errorf("the port is %s; it must be 1 to 65535", port)
	}
	s.address = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), port)

	if u.User != nil {
		s.login = u.User.Username()
		if passcode, ok := u.User.Password(); ok {
			s.passcode = passcode
		}
	}
	return s, nil
}
