package rest_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestAPageOnAnotherOriginCanDoNothing(t *testing.T) {
	c := start(t, "")
	c.do(201, "POST /queues/q", "kept", "Origin: http://"+c.addr)
	for _, header := range []string{
		"Origin: http://elsewhere.example", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		"Host: rebound.example", "Host: localhost.rebound.example:9668", "Host: 127.0.0.1.rebound.example",
	} {
		for _, request := range []string{
			"POST /queues/q", "POST /queues/q/poller", "DELETE /queues/q", "OPTIONS /queues/q", "GET /queues/q/messages", "GET /topics/t/events", "GET /",
			"POST /console/api/delete?destination=q",
		} {
			c.do(403, request, "", header).refused(protocol.Forbidden, "web page")
		}
	}
	equal(t, c.stats("q").Ready, 1)
}

func TestTheBrokersOwnNamesAndALinkToTheConsoleWork(t *testing.T) {
	c := start(t, "")
	for _, host := range []string{"localhost:9668", "LOCALHOST.", "womp.localhost", "[::1]:9668", "192.0.2.7"} {
		c.do(201, "POST /queues/q", "", "Host: "+host, "Origin: http://"+host)
	}
	following := []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"}
	c.do(200, "GET /", "", following...)
	c.do(403, "GET /queues", "", following...)
}

func startWithUsers(t *testing.T) (nobody, root, billing caller) {
	c := start(t, user(t, "root", `send=">" receive=">" admin=">"`)+user(t, "billing", `send="queue://NL.>" receive="queue://NL.Billing"`))
	return c, c.as("root"), c.as("billing")
}

func TestOnlyTheProbesAndTheDescriptionNeedNoLogin(t *testing.T) {
	nobody, root, _ := startWithUsers(t)
	for _, path := range []string{"/healthz", "/readyz", "/openapi.json"} {
		nobody.do(200, "GET "+path, "")
	}
	for _, path := range []string{"/", "/metrics", "/queues", "/console/app.js", "/console/api/about"} {
		refusal := nobody.do(401, "GET "+path, "")
		refusal.refused(protocol.Unauthenticated, "Basic")
		equal(t, refusal.header.Get("WWW-Authenticate"), `Basic realm="WOMP", charset="UTF-8"`)
		root.do(200, "GET "+path, "", "Host: behind-a-proxy.example")
	}
	for _, login := range []string{basic("root", "wrong"), basic("root", "\x00"), "Basic !", "Bearer x"} {
		nobody.do(401, "POST /queues/q", "", "Authorization: "+login)
	}
	nobody.do(200, "GET /queues", "", "Authorization: "+basic("root", "p\xe9:ars"))
}

func TestAUserSeesAndDoesOnlyWhatIsAllowed(t *testing.T) {
	_, root, billing := startWithUsers(t)
	secret := root.do(201, "POST /queues/secret", "hidden")
	root.do(201, "PUT /topics/secret/subscriptions/secret", "")
	root.send("/queues/NL.Billing", "own")
	root.do(200, "POST /queues/secret/poller", "")
	for _, request := range []string{
		"POST /queues/secret", "POST /queues/secret/poller", "GET /queues/secret/messages", "GET " + secret.header.Get("Location"),
		"DELETE /queues/NL.Billing/messages", "GET /topics/secret/events", "PUT /topics/secret/subscriptions/mine",
		"POST /topics/secret/subscriptions/secret/poller", "DELETE /topics/secret/subscriptions/secret",
		"GET /console/api/messages?destination=secret", "GET /console/api/body?destination=secret", "GET /console/api/reasons?destination=secret",
		"POST /console/api/delete?destination=secret", "POST /console/api/move?destination=secret&to=NL.Billing", "POST /console/api/kick?connection=1",
		"POST /console/api/move-reason?destination=secret&to=NL.Billing", "GET /console/api/destination?destination=secret", "GET /queues/secret",
	} {
		billing.do(403, request, "").refused(protocol.Forbidden, "")
	}
	for _, path := range []string{"/queues", "/topics", "/metrics", "/console/api/destinations", "/console/api/connections"} {
		if !strings.Contains(root.do(200, "GET "+path, "").body, "secret") {
			t.Errorf("%s hides a destination from root", path)
		}
		if strings.Contains(billing.try("GET "+path, "").body, "secret") {
			t.Errorf("%s names a forbidden destination", path)
		}
	}
	root.holds("secret", "hidden")
}

func TestOnlyItsOwnUserSettlesADeliveryOrReadsAnAnswer(t *testing.T) {
	_, root, billing := startWithUsers(t)
	answers := billing.do(201, "POST /queues/NL.Billing", "job", "Womp-Reply-To: auto").link("reply")
	delivery := billing.do(200, "POST /queues/NL.Billing/poller", "")
	root.settle(412, delivery, "acknowledge=true")
	billing.settle(204, delivery, "acknowledge=true")
	root.settle(412, delivery, "acknowledge=true")

	root.send(delivery.link("reply-to"), "answer")
	root.do(403, "POST "+answers, "").refused(protocol.Forbidden, "another user's")
	billing.do(200, "POST "+answers, "").is("answer")
}
