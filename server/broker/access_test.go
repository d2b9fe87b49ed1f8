package broker_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/argon2"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/extension"
)

const forbidden = protocol.Forbidden

// cheapHash is of the password "secret", at a cost that tests can afford.
var cheapHash = sync.OnceValue(func() string {
	salt := []byte("sixteen bytes...")
	text := base64.RawStdEncoding.EncodeToString
	return "$argon2id$v=19$m=64,t=1,p=1$" + text(salt) + "$" + text(argon2.IDKey([]byte("secret"), salt, 1, 64, 1, 32))
})

// users gives root everything, and each other user the attributes of one <allow>.
type users map[string]string

func (u users) String() string {
	all := users{"root": `send=">" receive=">" admin=">"`}
	maps.Copy(all, u)
	var text strings.Builder
	for name, allow := range all {
		fmt.Fprintf(&text, `<user name="%s" hash="%s"><allow %s/></user>`, name, cheapHash(), allow)
	}
	return text.String()
}

func (r *harness) login(name string, words ...string) *client {
	r.t.Helper()
	c := r.connect()
	c.ok("CONNECT", append(words, "login="+name, "passcode=secret")...)
	return c
}

func (r *harness) reload(settings string) {
	cfg, err := config.Parse("config.xml", []byte("<config>"+settings+"</config>"))
	if err != nil {
		r.t.Fatal(err)
	}
	prepared, err := broker.NewSettings(cfg, auth.NewUsers(cfg.Users))
	if err != nil {
		r.t.Fatal(err)
	}
	done := false
	r.step(func() { r.broker.Reload(prepared, func() { r.config = cfg }, func() { done = true }) })
	r.settle()
	is(r.t, "the reload is done", done, true)
}

// mayNot wants forbidden for each request, written as one line of words.
func (c *client) mayNot(requests ...string) {
	c.harness.t.Helper()
	for _, request := range requests {
		words := strings.Fields(request)
		c.refused(forbidden, words[0], words[1:]...)
	}
}

func (c *client) wasEvicted(code protocol.Code) {
	c.harness.t.Helper()
	if r := c.reply(); r.Err == nil || r.Err.Code != code || !c.closed {
		c.harness.t.Fatalf("told %v, and closed is %v; want %s and a close", r.Err, c.closed, code)
	}
}

func (c *client) sees(words ...string) (names []string) {
	for _, d := range c.ok("STATS", words...).Stats.Destinations {
		names = append(names, d.Name)
	}
	return names
}

func TestEachRightAllowsItsCommandsAndNoOthers(t *testing.T) {
	r := newHarness(t, users{"sender": `send="q"`, "receiver": `receive="q"`, "keeper": `admin="q"`, "other": `send="x" receive="x" admin="x"`}.String())
	for request, allowed := range map[string]string{
		"PUT destination=q": "sender", "GET destination=q": "receiver", "SUBSCRIBE destination=q": "receiver", "BROWSE destination=q": "receiver",
		"DEL destination=q": "keeper", "CREATE destination=q": "sender receiver keeper", "STATS destination=q": "sender receiver keeper",
		"PUT destination=topic://q": "", "SUBSCRIBE destination=topic://q": "", "PUT destination=Q": "", "PUT destination=q.x": "",
		"MOVE destination=q to=x": "", "MOVE destination=x to=q": "", "KICK connection=1": "", "BACKUP": "",
	} {
		words := strings.Fields(request)
		r.connect().refused(protocol.Unauthenticated, words[0], words[1:]...)
		for _, name := range []string{"sender", "receiver", "keeper", "other"} {
			c := r.login(name)
			if !strings.Contains(allowed, name) {
				c.mayNot(request)
			} else if reply := c.ask(words[0], words[1:]...); reply.Err != nil {
				t.Errorf("%s: %s: %v", name, request, reply.Err)
			}
			c.hangUp()
		}
	}
}

func TestEverySpellingAndEveryMemberIsChecked(t *testing.T) {
	r := newHarness(t, users{"shop": `send="mine" receive="mine" admin="mine"`}.String())
	shop := r.login("shop")
	for _, to := range []string{"/queue/secret", "queue://secret", "http://mine/queues/secret", "mine,secret", "secret,mine", "mine,topic://mine"} {
		shop.mayNot("PUT destination="+to, "SUBSCRIBE destination="+to, "DEL destination="+to, "CREATE destination="+to, "STATS destination="+to)
	}
	shop.ok("BEGIN", "transaction=t")
	shop.put("mine", "half", "transaction=t")
	shop.mayNot("PUT destination=secret transaction=t", "COMMIT transaction=t")
	equal(t, "queues after the refusals", r.login("root").sees(), nil)
}

func TestAWildcardYieldsNothingForbidden(t *testing.T) {
	r := newHarness(t, users{"shop": `receive="NL.mine, topic://NL.mine"`}.String())
	root, shop := r.login("root"), r.login("shop")
	root.put("NL.old", "no")
	shop.mayNot("GET destination=BG.>", "SUBSCRIBE destination=topic://BG.*", "GET destination=DLQ.>")
	is(t, "a GET of all", shop.ask("GET", "destination=queue://>").Status, protocol.StatusEmpty)
	shop.subscribe("queue://>")
	shop.subscribe("topic://NL.*", "durable", "name=all")
	for _, to := range []string{"NL.new", "topic://NL.new", "DLQ.NL.mine"} {
		root.put(to, "no")
	}
	root.put("NL.mine", "queued")
	root.put("topic://NL.mine", "published")
	shop.gets("queued", "published")

	r.restart()
	r.login("root").put("topic://NL.new", "no")
	is(t, "the backlog after a restart", r.stats("subscription://all").Ready, 1)
}

func TestAVirtualTopicCannotBeReadThroughAWidePermission(t *testing.T) {
	settings := func(once string) string {
		return `<virtual-topic topic="Pay.>" queues="*.Copies, wide.Chosen"/>` + users{
			"wide":    `send="wide.>" receive="wide.>, topic://Pay.one"`,
			"named":   `receive="named.VirtualTopic.>, *.Copies"`,
			"trusted": `receive="trusted.>` + once + `"`,
		}.String()
	}
	r := newHarness(t, settings(", topic://VirtualTopic.Pay, topic://Pay.>"))
	root, wide, named, trusted := r.login("root"), r.login("wide"), r.login("named"), r.login("trusted")
	wide.subscribe("wide.>")
	wide.put("wide.own", "own")
	for _, tap := range []string{"wide.VirtualTopic.Pay", "wide.Copies"} {
		wide.mayNot("CREATE destination="+tap, "PUT destination="+tap, "GET destination="+tap, "MOVE destination=wide.own to="+tap)
		// A responder with more rights makes the queue, as it would to answer a reply-to.
		root.put(tap, "answer")
		wide.mayNot("GET destination="+tap, "SUBSCRIBE destination="+tap, "BROWSE destination="+tap, "MOVE to=wide.own destination="+tap)
	}
	wide.ok("CREATE", "destination=wide.Chosen")
	named.subscribe("named.VirtualTopic.Pay, named.Copies")
	trusted.subscribe("trusted.VirtualTopic.Pay, trusted.Copies")
	root.put("topic://VirtualTopic.Pay", "by name")
	root.put("topic://Pay.two", "configured")
	wide.gets("own", "configured")
	named.gets("by name", "configured")
	trusted.gets("by name", "configured")

	r.reload(settings(""))
	trusted.wasEvicted(forbidden)
	r.login("trusted").mayNot("GET destination=trusted.Copies", "GET destination=trusted.VirtualTopic.Pay")
}

func TestAReplyToCannotAimAResponderElsewhere(t *testing.T) {
	r := newHarness(t, users{"shop": `send="ask" receive="answers"`}.String())
	shop := r.login("shop")
	shop.mayNot("PUT destination=ask reply-to=payments", "PUT destination=ask reply-to=answers,payments", "PUT destination=ask reply-to=topic://answers")
	shop.put("ask", "", "reply-to=answers")
	temporary := shop.put("ask", "", "reply-to=auto").ReplyTo
	root := r.login("root")
	root.put(temporary, "answer")
	shop.gets("answer")
	root.mayNot("GET destination="+temporary, "BROWSE destination="+temporary, "DEL destination="+temporary, "MOVE to=x destination="+temporary)
}

func TestDeadLettersAndMovesNeedTheirOwnPermissions(t *testing.T) {
	r := newHarness(t, users{"worker": `receive="queue://>" send="queue://>"`, "clerk": `receive="DLQ.>" send="mine"`}.String())
	root, worker, clerk := r.login("root"), r.login("worker"), r.login("clerk")
	root.put("secret", "dead")
	worker.nack(worker.ok("GET", "destination=secret", "ack=client"), "dead")
	worker.mayNot("GET destination=DLQ.secret", "BROWSE destination=DLQ.secret", "MOVE destination=DLQ.secret", "PUT destination=DLQ.secret",
		"MOVE destination=secret to=DLQ.secret", "SUBSCRIBE destination=DLQ.*")
	is(t, "a GET of *.secret", worker.ask("GET", "destination=*.secret").Status, protocol.StatusEmpty)
	clerk.mayNot("MOVE destination=DLQ.secret", "MOVE destination=DLQ.secret to=secret", "MOVE destination=DLQ.secret,secret to=mine", "DEL destination=DLQ.secret")
	is(t, "moved", clerk.ok("MOVE", "destination=DLQ.secret", "to=mine").Count.Value, 1)
}

func TestAnotherUsersSubscriptionIsOutOfReach(t *testing.T) {
	all := `send="topic://t.>, loot" receive="topic://t.>, loot"`
	r := newHarness(t, users{"owner": all, "rival": all, "janitor": `admin=">" receive="topic://t.public"`}.String())
	owner := r.login("owner", "client-id=app")
	owner.subscribe("topic://t.a", "durable", "name=one")
	owner.subscribe("topic://t.>", "durable", "shared", "name=wild")
	owner.subscribe("topic://t.a", "durable", "shared", "name=team")
	owner.put("topic://t.a", "kept")
	owner.hangUp()
	r.restart()

	rival, janitor := r.login("rival", "client-id=app"), r.login("janitor")
	for name, as := range map[string]string{"one": "destination=topic://t.a", "wild": "destination=topic://t.> shared"} {
		backlog := "subscription://app/" + name
		rival.mayNot("SUBSCRIBE durable name="+name+" "+as, "SUBSCRIBE durable replace destination=topic://t.b name="+name, "UNSUBSCRIBE remove name="+name,
			"BROWSE destination="+backlog, "DEL destination="+backlog, "STATS destination="+backlog,
			"MOVE to=loot destination="+backlog, "MOVE destination=loot to="+backlog)
		janitor.mayNot("SUBSCRIBE durable client-id=app name="+name+" "+as, "BROWSE destination="+backlog, "BACKUP")
		is(t, backlog, r.stats(backlog).Ready, 1)
		is(t, "what an administrator deletes", janitor.ok("DEL", "destination="+backlog).Count.Value, 1)
	}
	rival.mayNot("UNSUBSCRIBE remove name=team", "DEL destination=subscription://app/team", "SUBSCRIBE durable name=team destination=topic://t.a")
	rival.subscribe("topic://t.a", "durable", "shared", "name=team")
	rival.gets("kept")
}

func TestStatsNameOnlyWhatAUserMaySee(t *testing.T) {
	r := newHarness(t, users{"shop": `send="mine"`}.String())
	root, shop := r.login("root"), r.login("shop")
	root.put("mine, secret, DLQ.mine, topic://mine", "", "reply-to=auto")
	root.subscribe("topic://secret", "durable", "name=secret")
	equal(t, "all", shop.sees(), []string{"queue://mine"})
	equal(t, "by wildcard", shop.sees("destination=queue://>, topic://>, DLQ.>"), []string{"queue://mine"})
	connections := shop.ok("STATS", "connections").Stats.Connections
	is(t, "another's connection is listed", slices.ContainsFunc(connections, func(c protocol.ConnectionStats) bool { return c.User != "shop" }), false)
}

func TestAUserCannotSpendAnothersSequenceNumbers(t *testing.T) {
	r := newHarness(t, users{"shop": `send="orders"`, "rival": `send="other"`}.String())
	r.login("shop").put("orders", "first", "producer-id=p", "sequence=1")
	r.crash()
	r.login("rival").mayNot("PUT destination=other producer-id=p sequence=2", "PUT destination=other producer-id=p sequence=1")
	is(t, "a duplicate", r.login("shop").put("orders", "second", "producer-id=p", "sequence=2").Duplicate, false)

	r.reload(users{"renamed": `send="orders"`}.String())
	is(t, "a resend under a new login is a duplicate", r.login("renamed").put("orders", "second", "producer-id=p", "sequence=2").Duplicate, true)
}

func TestAReloadReachesOpenConnections(t *testing.T) {
	r := newHarness(t, "")
	anonymous := r.connect()
	r.reload(users{"gone": `send="q"`, "shop": `send="q" receive="queue://>"`, "kept": `receive="q"`}.String())
	anonymous.wasEvicted(protocol.Unauthenticated)
	gone, sender, receiver, kept := r.login("gone"), r.login("shop"), r.login("shop"), r.login("kept")
	sender.put("q", "held")
	receiver.subscribe("queue://>")
	receiver.gets("held")
	kept.subscribe("q")

	r.reload(users{"shop": `receive="other"`, "kept": `receive="q"`}.String())
	gone.wasEvicted(protocol.Unauthenticated)
	receiver.wasEvicted(forbidden)
	sender.mayNot("PUT destination=q", "CONNECT login=root passcode=secret")
	kept.gets("held")
}

func TestAFewConnectionsMayLogInLate(t *testing.T) {
	r := newHarness(t, users{}.String())
	connectLate := func() *client {
		c := r.connect()
		ping := []protocol.Request{{Command: protocol.Ping, Flags: protocol.FlagQuiet | extension.FlagLateLogin}}
		r.step(func() { r.broker.Submit(c.conn, ping, []string{""}) })
		return c
	}
	pooled, mistaken := connectLate(), connectLate()
	r.pass(time.Minute)
	mistaken.refused(protocol.Unauthenticated, "CONNECT", "login=root", "passcode=wrong")
	r.pass(11 * time.Second)
	mistaken.wasEvicted(protocol.Unauthenticated)
	pooled.ok("PING")

	r.pass(5 * time.Second)
	for range 1000 {
		connectLate()
	}
	r.pass(6 * time.Second)
	pooled.wasEvicted(protocol.Unauthenticated)
}

func TestAConnectionWithoutALoginGetsLittleTimeAndMemory(t *testing.T) {
	r := newHarness(t, `<limits max-connections="3"/>`+users{}.String())
	first, silent, flooder := r.connect(), r.connect(), r.connect()
	root := r.login("root")
	is(t, "the oldest unauthenticated connection made way", first.closed, true)

	flooder.notReading = true
	ping := []protocol.Request{{Command: protocol.Ping, RequestID: strings.Repeat("r", 1000)}}
	sent := 0
	for more := true; more; sent++ {
		r.step(func() { more = r.broker.Submit(flooder.conn, ping, []string{""}) })
	}
	if sent > 40 {
		t.Errorf("it was read for %d KB", sent)
	}
	r.pass(11 * time.Second)
	silent.wasEvicted(protocol.Unauthenticated)
	r.pass(11 * time.Second)
	is(t, "the one that never reads is closed", flooder.closed, true)
	root.ok("PING")
}
