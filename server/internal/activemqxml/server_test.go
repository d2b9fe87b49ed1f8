package activemqxml_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
	"github.com/wompmq/womp/server/servertest"
)

// These tests run a server on a converted configuration.

func serve(t *testing.T, elements string) *servertest.Server {
	return servertest.Start(t, servertest.Options{Config: convertBroker(t, elements).Config})
}

func dial(t *testing.T, srv *servertest.Server, login string) *client.Client {
	options := &client.Options{}
	if login != "" {
		options.Login, options.Passcode = login, "secret"
	}
	c, err := client.Dial(t.Context(), srv.Addr(), options)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func put(t *testing.T, c *client.Client, destination, body string, headers ...client.Header) {
	_, err := c.Put(t.Context(), destination, client.Message{Body: body, Headers: headers})
	check(t, err)
}

func expectBodies(t *testing.T, c *client.Client, want map[string]string) {
	t.Helper()
	for queue, want := range want {
		var bodies []string
		for m, err := range c.Browse(t.Context(), queue, nil) {
			check(t, err)
			bodies = append(bodies, m.Body)
		}
		if got := strings.Join(bodies, " "); got != want {
			t.Errorf("%s holds %q, want %q", queue, got, want)
		}
	}
}

func isAllowed(t *testing.T, err error) bool {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Code == protocol.Forbidden {
		return false
	}
	check(t, err)
	return true
}

func TestEachUserMayDoWhatTheEntriesAllowed(t *testing.T) {
	t.Parallel()
	names := []string{"admin", "shop", "billing", "snoop"}
	srv := serve(t, nest("plugins", users(names...)+authorization(`
		<authorizationEntry queue=">" read="admin" write="admin" admin="admin"/>
		<authorizationEntry queue="orders.>" write="shop"/>
		<authorizationEntry queue="orders.*" read="billing"/>
		<authorizationEntry topic="VirtualTopic.>" write="shop"/>
		<authorizationEntry queue="Consumer.billing.>" read="billing" admin="billing"/>
		<authorizationEntry queue="snoop.VirtualTopic.>,DLQ.orders.eu,*.secret" read="snoop"/>
		<authorizationEntry topic="news" read="*"/>`)))
	clients := map[string]*client.Client{}
	for _, name := range names {
		clients[name] = dial(t, srv, name)
	}
	actions := map[string]func(c *client.Client, destination string) error{
		"receive": func(c *client.Client, destination string) error {
			subscription, err := c.Subscribe(t.Context(), destination, nil)
			if err != nil {
				return err
			}
			return subscription.Close()
		},
		"send": func(c *client.Client, destination string) error {
			_, err := c.Put(t.Context(), destination, client.Message{Body: "m"})
			return err
		},
		"purge": func(c *client.Client, destination string) error {
			_, err := c.Purge(t.Context(), destination)
			return err
		},
		"back-up": func(c *client.Client, _ string) error { return c.Backup(t.Context(), new(strings.Builder), nil) },
	}
	for attempt, want := range map[string]string{
		"send orders":                               "admin shop",
		"send orders.eu.north":                      "admin shop",
		"send ordersX":                              "admin",
		"send topic://orders":                       "",
		"send orders.VirtualTopic.New":              "",
		"send topic://VirtualTopic.Pay":             "shop",
		"receive orders.eu":                         "admin billing",
		"receive orders.eu.north":                   "admin",
		"receive topic://news":                      "admin shop billing snoop",
		"receive topic://VirtualTopic.Pay":          "",
		"receive Consumer.billing.VirtualTopic.Pay": "admin billing",
		"receive Consumer.billing.other.queue":      "admin billing",
		"receive Consumer.shop.VirtualTopic.Pay":    "admin",
		"receive snoop.VirtualTopic.Pay":            "",
		"receive a.secret":                          "admin snoop",
		"receive DLQ.secret":                        "admin",
		"receive DLQ.orders.eu":                     "admin",
		"purge orders.eu":                           "admin",
		"purge Consumer.billing.other.queue":        "admin billing",
		"back-up all":                               "",
	} {
		action, destination, _ := strings.Cut(attempt, " ")
		var allowed []string
		for _, name := range names {
			if isAllowed(t, actions[action](clients[name], destination)) {
				allowed = append(allowed, name)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s is allowed to %q, want %q", attempt, got, want)
		}
	}
	_, err := client.Dial(t.Context(), srv.Addr(), &client.Options{Login: "shop", Passcode: "wrong"})
	expectIn(t, fmt.Sprint(err), "unauthenticated")
}

func TestACompositeForwardsForEveryFilterThatMatches(t *testing.T) {
	t.Parallel()
	const filters = `<filteredDestination selector="region = 'NL'" queue="NAME.nl"/><filteredDestination selector="region = 'BE'" queue="NAME.be"/>
		<filteredDestination selector="rush = 'yes' OR region = 'LU'" queue="NAME.rush"/>`
	composite := func(name, attributes, members string) string {
		return nest(`compositeQueue name="`+name+`"`+attributes+"/forwardTo", strings.ReplaceAll(members, "NAME", name))
	}
	c := dial(t, serve(t, virtual(
		composite("only", "", filters+`<queue physicalName="relay"/>`)+
			composite("relay", "", `<queue physicalName="audit"/>`)+
			composite("copy", ` forwardOnly="false"`, filters)+
			composite("rest", ` sendWhenNotMatched="true"`, filters))), "")
	nl, be, rush := client.Header{Name: "region", Value: "NL"}, client.Header{Name: "region", Value: "BE"}, client.Header{Name: "rush", Value: "yes"}
	for name, kept := range map[string]string{"only": "", "copy": "nl nl-rush be rush none", "rest": "none"} {
		put(t, c, name, "nl", nl)
		put(t, c, name, "nl-rush", nl, rush)
		put(t, c, name, "be", be)
		put(t, c, name, "rush", rush)
		put(t, c, name, "none")
		expectBodies(t, c, map[string]string{name: kept, name + ".nl": "nl nl-rush", name + ".be": "be", name + ".rush": "nl-rush rush"})
	}
	expectBodies(t, c, map[string]string{"relay": "", "audit": "nl nl-rush be rush none"})
}

func TestAVirtualTopicFeedsOnlyItsOwnQueues(t *testing.T) {
	t.Parallel()
	srv := serve(t, virtual(`<virtualTopic name=">" prefix="Reader.*."/>`)+
		nest("destinations", `<topic physicalName="news,sport"/><queue physicalName="Reader.A.news,Reader.A.sport,Reader.A.VirtualTopic.X"/>`)+
		nest("plugins", users("ann")+authorization(`<authorizationEntry queue=">" read="ann"/><authorizationEntry topic=">" write="ann"/>`)))
	c := dial(t, srv, "ann")
	for _, name := range []string{"news", "sport", "VirtualTopic.X"} {
		put(t, c, "topic://"+name, name)
	}
	expectBodies(t, c, map[string]string{"Reader.A.news": "news", "Reader.A.sport": "sport", "Reader.A.VirtualTopic.X": "VirtualTopic.X"})
}

func TestAMessageIsRedeliveredAsOftenAsThePluginSaid(t *testing.T) {
	t.Parallel()
	c := dial(t, serve(t, nest("plugins/redeliveryPlugin/redeliveryPolicyMap/redeliveryPolicyMap/defaultEntry",
		`<redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="0"/>`)), "")
	put(t, c, "jobs", "m")
	for range 3 {
		delivery, err := c.Get(t.Context(), "jobs", nil)
		check(t, err)
		check(t, delivery.Nack(t.Context(), "failed"))
	}
	expectBodies(t, c, map[string]string{"jobs": "", "DLQ.jobs": "m"})
}

func TestTheServerListensWhereTheConnectorsDid(t *testing.T) {
	t.Parallel()
	converted := files{"activemq.xml": broker(connectors("tcp://127.0.0.1:0", "ssl://127.0.0.1:0", "stomp+ssl://127.0.0.1:0"))}.convert(t, withCertificate(t))
	cfg, err := config.Parse("config.xml", []byte(converted.Config))
	check(t, err)
	cfg.Listen, cfg.HTTP, cfg.Data = "127.0.0.1:0", "off", filepath.Join(t.TempDir(), "data")
	d, err := daemon.Start(server.Options{Config: cfg, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	defer d.Close()
	for name, want := range map[string]bool{"openwire": true, "openwires": true, "stomps": true, "stomp": false} {
		if got := d.Addr(name) != ""; got != want {
			t.Errorf("listening for %s is %v", name, got)
		}
	}
}
