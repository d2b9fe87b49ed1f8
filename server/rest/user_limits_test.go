package rest_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func limitedUser(t *testing.T, name, limits string) string {
	return strings.Replace(user(t, name, `send=">" receive=">"`), "><allow", " "+limits+"><allow", 1)
}

func TestAUsersConnectionsCountOnEveryTransportAndAnAcknowledgementNeedsNone(t *testing.T) {
	c := start(t, user(t, "root", `send=">" receive=">" admin=">"`)+limitedUser(t, "ann", `max-connections="3"`))
	root, ann := c.as("root"), c.as("ann")
	awaitConnections := func(n string) {
		testwait.Until(t, n+" connections", func() bool {
			return strings.Contains(root.do(200, "GET /metrics", "").body, `womp_user_usage{limit="max-connections",user="ann"} `+n+"\n")
		})
	}
	stompLogin := func() string {
		conn, err := net.Dial("tcp", c.srv.STOMPAddr())
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = conn.Write([]byte("CONNECT\nlogin:ann\npasscode:" + password + "\n\n\x00"))
		check(t, err)
		reply := make([]byte, 1024)
		n, err := conn.Read(reply)
		check(t, err)
		return string(reply[:n])
	}
	options := &client.Options{Login: "ann", Passcode: password}
	wire, err := client.Dial(t.Context(), c.srv.Addr(), options)
	check(t, err)
	defer wire.Close()
	equal(t, strings.HasPrefix(stompLogin(), "CONNECTED"), true)
	root.do(201, "POST /queues/q", "pears")
	held := ann.do(200, "POST /queues/q/poller", "")
	awaitConnections("3")

	const refusal = `user "ann" has a max-connections of 3`
	ann.do(429, "POST /queues/q", "").refused(protocol.TooLarge, refusal)
	equal(t, strings.Contains(stompLogin(), refusal), true)
	if _, err := client.Dial(t.Context(), c.srv.Addr(), options); !errors.Is(err, protocol.TooLarge) {
		t.Errorf("a fourth connection: got %v", err)
	}

	impostor := c
	impostor.login = basic("ann", "wrong")
	impostor.settle(401, held, "acknowledge=true")
	root.settle(412, held, "acknowledge=true")
	ann.settle(204, held, "acknowledge=true")
	awaitConnections("2")
	ann.do(201, "POST /queues/q", "")
}

func TestTheMetricsShowAUsersUsageToThatUserAndToAnAdministrator(t *testing.T) {
	c := start(t, user(t, "root", `admin=">"`)+limitedUser(t, "ann", `max-store="1KiB" max-destinations="1"`)+limitedUser(t, "bob", `max-store="2KiB"`))
	ann := c.as("ann")
	ann.do(201, "POST /queues/q", "pears")
	ann.do(413, "POST /queues/other", "").refused(protocol.TooLarge, "max-destinations of 1")
	ann.do(507, "POST /queues/q", strings.Repeat("x", 1024)).refused(protocol.StoreFull, "max-store of 1024")
	series := func(viewer string) (lines string) {
		for line := range strings.Lines(c.as(viewer).do(200, "GET /metrics", "").body) {
			if strings.HasPrefix(line, "womp_user_") {
				lines += line
			}
		}
		return lines
	}
	equal(t, series("bob"), `womp_user_limit{limit="max-store",user="bob"} 2048
womp_user_usage{limit="max-store",user="bob"} 0
`)
	_, bytes, _ := strings.Cut(ann.do(200, "GET /metrics", "").body, "\nwomp_message_bytes ")
	bytes, _, _ = strings.Cut(bytes, "\n")
	equal(t, series("root"), `womp_user_limit{limit="max-destinations",user="ann"} 1
womp_user_limit{limit="max-store",user="ann"} 1024
womp_user_limit{limit="max-store",user="bob"} 2048
womp_user_usage{limit="max-destinations",user="ann"} 1
womp_user_usage{limit="max-store",user="ann"} `+bytes+`
womp_user_usage{limit="max-store",user="bob"} 0
`)
}
