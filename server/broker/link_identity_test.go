package broker_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A fakeHome is the dialling end of a link, played by the test.
type fakeHome struct {
	*linkEnd
	version  int
	refusal  *protocol.Error
	controls []*linkwire.Control
	messages []protocol.Message
}

type homeIdentity struct {
	login, name, channel string
	version              int
	onDemand             bool
}

// dialIn opens a link to the harness, up to its resync.
func (r *harness) dialIn(id homeIdentity) *fakeHome {
	h := &fakeHome{linkEnd: &linkEnd{client: &client{harness: r}, broker: r.broker}}
	r.step(func() {
		h.conn, _ = r.broker.Open("womp", "127.0.0.1:1")
		h.conn.Owner = h.client
	})
	if id.login != "" {
		h.ok("CONNECT", "login="+id.login, "passcode=secret")
	}
	h.observe = h.onReply
	h.send("LINK", fmt.Sprint("version=", max(id.version, 1)))
	hello := linkwire.Control{Verb: linkwire.Hello, Name: id.name, MaxFrameBytes: 1 << 20}
	if id.onDemand {
		hello.Flags, hello.Destinations = linkwire.OnDemand, []protocol.Destination{{Kind: protocol.Queue, Name: "q"}}
	}
	h.say(hello.Encode(), (&linkwire.Control{Verb: linkwire.Reckon, Name: id.channel}).Encode())
	return h
}

func (h *fakeHome) onReply(r *protocol.Reply) {
	switch {
	case r.Err != nil:
		h.refusal = r.Err
	case r.Command == protocol.Deliver:
		h.messages = append(h.messages, r.Message)
	case r.Tag == 0:
		h.version = r.Version
	default:
		f, err := linkwire.Decode(r.Body)
		is(h.harness.t, "the error", err, nil)
		h.controls = append(h.controls, f)
	}
}

func (h *fakeHome) say(frames ...string) {
	h.inbound = frames
	h.pass(allFrames)
	h.harness.settle()
}

func (h *fakeHome) last() *linkwire.Control { return h.controls[len(h.controls)-1] }

// carry sends a message, by default to the queue q.
func (h *fakeHome) carry(verb linkwire.Verb, subject string, m protocol.Message) {
	m.Destination, m.MessageID, m.AckID = cmp.Or(m.Destination, "queue://q"), "home-1", "ticket"
	frame := linkwire.Append(nil, &protocol.Reply{Command: protocol.Deliver, Tag: uint64(verb), Subscription: subject, Message: m})
	_, payload, _ := strings.Cut(string(frame), "\n")
	h.say(payload)
}

func (h *fakeHome) wasSent(want ...string) {
	h.harness.t.Helper()
	var got []string
	for _, m := range h.messages {
		got = append(got, m.Destination+" "+m.Body)
	}
	h.messages = nil
	equal(h.harness.t, "sent over the link", got, want)
}

const homesReplies = "temp-queue://home-secret"

var (
	linkUsers = users{"orders": `send="q"`, "renamed": `send="q, more"`, "mallory": `send="other"`}.String()
	realHome  = homeIdentity{login: "orders", name: "home", channel: "real"}
	impostor  = homeIdentity{login: "mallory", name: "home", channel: "forged"}
)

func TestRepliesGoOnlyToTheLoginThatHasTheBrokersName(t *testing.T) {
	for _, settingsBefore := range []string{linkUsers, ""} {
		r, first := newHarness(t, settingsBefore), realHome
		if settingsBefore == "" {
			first.login = ""
		}
		r.dialIn(first).carry(linkwire.Transfer, "", protocol.Message{ReplyTo: homesReplies})
		r.reload(linkUsers)
		r.crash()

		thief, service := r.dialIn(impostor), r.login("root")
		is(t, "reply-to", service.ok("GET", "destination=q").ReplyTo, homesReplies)
		service.refused(protocol.NotFound, "PUT", "destination="+homesReplies, "body=early")
		home := r.dialIn(realHome)
		service.put(homesReplies, "answer")
		service.put("temp-topic://home-news", "news")
		home.wasSent(homesReplies+" answer", "temp-topic://home-news news")
		thief.wasSent()
	}
}

func TestAnImpostorWhoComesFirstNeitherGetsRepliesNorStopsThem(t *testing.T) {
	r, onDemand := newHarness(t, linkUsers), realHome
	r.dialIn(impostor)
	r.dialIn(realHome).carry(linkwire.Transfer, "", protocol.Message{Body: "stored", ReplyTo: "queue://q, " + homesReplies})
	r.crash()

	onDemand.onDemand = true
	thief, home, service := r.dialIn(impostor), r.dialIn(onDemand), r.login("root")
	service.subscribe("q")
	home.carry(linkwire.Lend, home.last().Name, protocol.Message{Body: "lent", ReplyTo: homesReplies})
	requests := service.gets("stored", "lent")
	for _, request := range requests {
		r.login("root").put(request.ReplyTo, "answer")
	}
	home.wasSent(homesReplies+" answer", homesReplies+" answer")
	home.disconnect()
	service.refused(protocol.NotFound, "PUT", "destination="+requests[1].ReplyTo, "body=late")
	thief.wasSent()
}

func TestALinkWithAnotherLoginsNameCannotAskForItsReplies(t *testing.T) {
	r := newHarness(t, linkUsers)
	home := r.dialIn(realHome)
	thief := r.dialIn(homeIdentity{login: "renamed", name: "home", channel: "forged"})
	thief.carry(linkwire.Transfer, "", protocol.Message{ReplyTo: homesReplies})
	r.login("root").put(homesReplies, "answer")
	home.wasSent(homesReplies + " answer")
	thief.wasSent()
}

func TestNobodyTakesTheNameOfAConfiguredTarget(t *testing.T) {
	n := newNetwork(t, `<forward to="b"/>`+linkUsers, "")
	a, b := n.brokers[0], n.brokers[1]
	thief := a.dialIn(homeIdentity{login: "mallory", name: b.broker.Name(), channel: "forged"})
	n.connectAll()
	caller, service := b.connect(), a.login("root")
	replies := caller.ok("PUT", "destination=q", "reply-to=auto").ReplyTo
	service.put(replies, "answer")
	n.settle()
	caller.gets("answer")
	n.cut()
	service.refused(protocol.NotFound, "PUT", "destination="+replies, "body=late")
	thief.wasSent()
}

func TestAChannelBelongsToItsLogin(t *testing.T) {
	r := newHarness(t, linkUsers)
	as := func(login string) *fakeHome {
		return r.dialIn(homeIdentity{login: login, name: "home", channel: "real"})
	}
	wantRefusal := func(h *fakeHome) {
		t.Helper()
		if h.refusal == nil || h.refusal.Code != forbidden || !h.closed || h.last().Verb == linkwire.Mark {
			t.Fatalf("it was told %v and %+v", h.refusal, h.last())
		}
	}
	home := as("orders")
	home.carry(linkwire.Transfer, "", protocol.Message{})
	wantRefusal(as("mallory"))
	wantRefusal(as("renamed"))
	is(t, "the real link is closed", home.closed, false)

	r.crash()
	wantRefusal(as("mallory"))
	home = as("renamed")
	is(t, "the mark, for a login with the same rights", home.last().Ticket(), "ticket")
	r.login("root").put(homesReplies, "answer")
	home.wasSent(homesReplies + " answer")

	r.reload(users{"orders": `send="q"`}.String())
	is(t, "the mark, once its owner is removed", as("orders").last().Ticket(), "ticket")
}

func TestAReloadChangesWhatAnOpenLinkMayDeliver(t *testing.T) {
	for _, c := range []struct {
		link, consumer string
		want           []string
	}{
		{`send="q"`, `receive="queue://>"`, []string{"1"}},
		{`send="other"`, `receive="queue://>"`, nil},
		{`send="q"`, `receive="queue://*.*"`, nil},
	} {
		r := newHarness(t, users{"orders": `send="q"`, "shop": `receive="queue://>"`}.String())
		home, shop := r.dialIn(homeIdentity{login: "orders", name: "home", channel: "real", onDemand: true}), r.login("shop")
		shop.subscribe("queue://>")
		want := home.last()
		r.reload(users{"orders": c.link, "shop": c.consumer}.String())
		home.carry(linkwire.Lend, want.Name, protocol.Message{Body: "1"})
		shop.gets(c.want...)
		is(t, "the consumer is closed", shop.closed, false)
	}
}
