package client

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"
)

func TestServerLists(t *testing.T) {
	for list, want := range map[string][]server{
		"a:1":                     {{address: "a:1", login: "me", passcode: "secret"}},
		" a , WOMPS://b/ ,":       {{address: "a:9667", login: "me", passcode: "secret"}, {address: "b:9669", secure: true, login: "me", passcode: "secret"}},
		":7,[::1]:8":              {{address: "127.0.0.1:7", login: "me", passcode: "secret"}, {address: "[::1]:8", login: "me", passcode: "secret"}},
		"womp://you:p%2C%40:@a:1": {{address: "a:1", login: "you", passcode: "p,@:"}},
		"womp://you@a:1":          {{address: "a:1", login: "you", passcode: "secret"}},
	} {
		got, err := parseServers(list, &Options{Login: "me", Passcode: "secret"})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v; want %v", list, got, err, want)
		}
	}
}

func TestATLSConfigurationSecuresBareAddressesOnly(t *testing.T) {
	got, err := parseServers("a:1,womp://b:2", &Options{TLS: new(tls.Config)})
	if want := []server{{address: "a:1", secure: true}, {address: "b:2"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadServerListsNameTheCauseAndNoPasscode(t *testing.T) {
	for list, want := range map[string]string{
		"":                         "no server is named",
		"http://a":                 "it must be womp or womps",
		"a:70000":                  "it must be 1 to 65535",
		"a:port":                   "invalid port",
		"womp://a/queue":           "it must be HOST:PORT",
		"womp://me:hunter2,x@a:1":  "percent-encode",
		"womp://me:hunter2/x@a:1":  "percent-encode",
		"womp://me:hunter2@a:port": "server 1 of the list",
	} {
		_, err := parseServers(list, &Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v; want %q", list, err, want)
		}
	}
}
