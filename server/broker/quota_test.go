package broker_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/store"
)

// tenants has root, and the users ann and bob, who may do everything within these limits.
func tenants(limits string) string {
	text := users{}.String()
	for _, name := range []string{"ann", "bob"} {
		text += fmt.Sprintf(`<user name="%s" hash="%s" %s><allow send=">" receive=">" admin=">"/></user>`, name, cheapHash(), limits)
	}
	return text
}

func (r *harness) usage(user string) broker.UserUsage {
	r.t.Helper()
	for _, u := range r.broker.UserUsage("root") {
		if u.User == user {
			return u
		}
	}
	r.t.Fatalf("%s has no usage", user)
	return broker.UserUsage{}
}

// pastLimit wants each request, written as one line of words, to be refused with that text.
func (c *client) pastLimit(code protocol.Code, text string, requests ...string) {
	c.harness.t.Helper()
	for _, request := range requests {
		words := strings.Fields(request)
		if err := c.ask(words[0], words[1:]...).Err; err == nil || err.Code != code || !strings.Contains(err.Text, text) {
			c.harness.t.Fatalf("%s: got %v, want %s with %q", request, err, code, text)
		}
	}
}

// compact passes enough through the journal for its first segments to be reused.
func (r *harness) compact() {
	c := r.login("root")
	for range 200 {
		c.put("traffic", strings.Repeat("x", 500))
		c.ok("GET", "destination=traffic")
	}
	r.pass(100 * time.Millisecond)
}

func TestAUserHasNoMoreThanMaxConnections(t *testing.T) {
	r := newHarness(t, tenants(`max-connections="2"`))
	first, second, third := r.login("ann", "client-id=taken"), r.login("ann"), r.connect()
	const login = "CONNECT login=ann passcode=secret client-id=third"
	third.pastLimit(protocol.TooLarge, `user "ann" has a max-connections of 2`, login)
	third.refused(protocol.Unauthenticated, "GET", "destination=q")
	third.refused(protocol.Unauthenticated, "CONNECT", "login=ann", "passcode=wrong")
	second.ok("CONNECT", "login=ann", "passcode=secret")
	r.login("bob", "client-id=third").hangUp()

	second.hangUp()
	third.refused(protocol.InUse, "CONNECT", "login=ann", "passcode=secret", "client-id=taken")
	is(t, "connections", r.usage("ann").Connections, 1)
	third.ok("CONNECT", "login=ann", "passcode=secret")

	r.reload(tenants(`max-connections="1"`))
	first.ok("PING")
	third.hangUp()
	r.connect().pastLimit(protocol.TooLarge, "max-connections of 1", login)
	r.reload(tenants(""))
	r.login("ann")
	r.reload(tenants(`max-connections="2"`))
	r.connect().pastLimit(protocol.TooLarge, "has 2 open", login)
}

func TestAUserStoresNoMoreThanMaxStoreAndStillConsumes(t *testing.T) {
	r := newHarness(t, tenants(`max-store="2500"`)+`<composite name="alias" to="a,b"/>`)
	ann, body := r.login("ann"), strings.Repeat("x", 1000)
	for _, name := range []string{"s1", "s2"} {
		ann.subscribe("topic://t", "name="+name, "durable", "prefetch=0")
	}
	ann.ok("CREATE", "destination=A.VirtualTopic.v, B.VirtualTopic.v")
	temporary := ann.ok("CREATE", "destination=temp-queue://").Destination
	ann.put("q", body)
	const full = `user "ann" has a max-store of 2500 bytes`
	for _, to := range []string{"a,b", "alias", "topic://t", "topic://VirtualTopic.v", "a," + temporary} {
		ann.pastLimit(protocol.StoreFull, full, "PUT body="+body+" destination="+to, "PUT delivery-mode=NONPERSISTENT body="+body+" destination="+to)
	}
	ann.ok("BEGIN", "transaction=t")
	ann.put("a", body, "transaction=t")
	ann.put("b", body, "transaction=t")
	ann.pastLimit(protocol.StoreFull, full, "COMMIT transaction=t")
	is(t, "stored", r.usage("ann").StoredBytes, r.stats("queue://q").Bytes)
	r.login("bob").put("a,b", body)

	ann.put("q", body, "duplicate-id=d")
	r.reload(tenants(`max-store="10"`))
	is(t, "a resend", ann.put("q", body, "duplicate-id=d").Duplicate, true)
	ann.nack(ann.ok("GET", "destination=q", "ack=client"), "dead")
	ann.ok("MOVE", "destination=DLQ.q")
	ann.ok("BEGIN", "transaction=t")
	ann.ok("ACK", "transaction=t", "ack-id="+ann.ok("GET", "destination=q", "ack=client").AckID)
	ann.ok("COMMIT", "transaction=t")
	ann.pastLimit(protocol.StoreFull, "max-store of 10 bytes", "PUT destination=q")
	r.login("bob").ok("GET", "destination=q")
	ann.put("q", "fits")
}

func TestAPlainSubscribersDeadLettersCountAndStopThePublisher(t *testing.T) {
	r := newHarness(t, tenants(`max-store="100"`))
	ann, body := r.login("ann"), strings.Repeat("x", 1000)
	ann.subscribe("topic://t")
	ann.put("topic://t", body)
	is(t, "before", r.usage("ann").StoredBytes, 0)
	ann.nack(ann.gets(body)[0], "dead")
	ann.pastLimit(protocol.StoreFull, "max-store", "PUT destination=topic://t")
	r.crash()
	is(t, "after a restart", r.usage("ann").StoredBytes, r.stats("queue://DLQ.t").Bytes)
	is(t, "dead letters", r.stats("queue://DLQ.t").Ready, 1)
}

// Only ann sends to the names that end in ann, and only bob to the others, so STATS says what each should be charged.
func TestStoredBytesFollowEachMessageWhereverItGoes(t *testing.T) {
	for seed := range uint64(4) {
		r := newHarness(t, tenants(`max-store="1GiB"`)+
			`<memory>8KiB</memory><queues><queue name="q.>" max-failures="2" retry-delay="0" expired="dead-letter" group-on-dead="hold"/></queues>`)
		random, clients, temporaries := rand.New(rand.NewPCG(seed, 0)), map[string]*client{}, map[string]string{}
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		connect := func() {
			for _, name := range []string{"ann", "bob"} {
				clients[name] = r.login(name)
				clients[name].subscribe("topic://t."+name, "name=durable."+name, "durable", "prefetch=0", "subscription=durable")
				clients[name].subscribe("topic://t."+name, "prefetch=0", "subscription=plain")
				temporaries[name] = clients[name].ok("CREATE", "destination=temp-queue://").Destination
			}
		}
		connect()
		for step := range 300 {
			name := pick("ann", "bob")
			c, queue := clients[name], pick("q.a.", "q.b.")+name
			switch random.IntN(12) {
			case 0, 1, 2, 3:
				c.put(pick(queue, "q.a."+name+",q.b."+name, "topic://t."+name, temporaries[name]), strings.Repeat("x", random.IntN(900)),
					pick("group=g", "delay=1s", "time-to-live=1s", "delivery-mode=NONPERSISTENT", "priority=7"))
			case 4:
				c.ok("BEGIN", "transaction=t")
				c.put(queue, "in a transaction", "transaction=t")
				c.ok(pick("COMMIT", "ROLLBACK"), "transaction=t")
			case 5, 6, 7:
				source := pick("destination="+queue, "destination="+queue, "subscription=durable", "subscription=plain")
				words := []string{source}
				if source[0] == 'd' {
					words = append(words, "ack=client")
				}
				if d := c.ask("GET", words...); d.HasMessage {
					outcome := strings.Fields(pick("ACK", "NACK", "NACK dead", "NACK dead"))
					c.ok(outcome[0], append(outcome[1:], "ack-id="+d.AckID)...)
				}
			case 8:
				c.ask("MOVE", "destination="+pick("DLQ."+queue, queue, "DLQ.t."+name), pick("to=", "to=q.b."+name, "to=subscription://durable."+name))
			case 9:
				c.ask("DEL", "destination="+pick(queue, "DLQ."+queue), pick("remove", "remove=false"))
			case 10:
				r.pass(600 * time.Millisecond)
			case 11:
				if random.IntN(3) == 0 {
					r.crash()
					connect()
				}
			}
			r.pass(0)
			for name, temporary := range temporaries {
				var want int64
				for _, d := range r.broker.Statistics().Destinations {
					if strings.HasSuffix(d.Name, name) || d.Name == temporary {
						want += d.Bytes
					}
				}
				is(t, fmt.Sprintf("seed %d, step %d, the bytes of %s", seed, step, name), r.usage(name).StoredBytes, want)
			}
		}
	}
}

func TestAUserCreatesNoMoreThanMaxDestinations(t *testing.T) {
	r := newHarness(t, tenants(`max-destinations="4"`)+`<queues><queue name="configured"/></queues>`)
	ann := r.login("ann")
	ann.put("sent,configured", "x")
	ann.subscribe("topic://t", "name=s", "durable", "subscription=s")
	ann.ok("CREATE", "destination=temp-topic://")
	const full = `user "ann" has a max-destinations of 4`
	ann.pastLimit(protocol.TooLarge, full, "PUT destination=a,b", "CREATE destination=a,temp-queue://", "SUBSCRIBE destination=a,topic://t name=other durable")
	ann.ok("CREATE", "destination=temp-queue://")
	ann.ok("BEGIN", "transaction=t")
	ann.pastLimit(protocol.TooLarge, full,
		"PUT destination=a", "PUT destination=a transaction=t", "PUT destination=sent reply-to=auto", "GET destination=a", "SUBSCRIBE destination=a",
		"CREATE destination=a", "CREATE destination=temp-queue://", "CREATE destination=temp-topic://", "MOVE destination=sent to=a",
		"SUBSCRIBE destination=topic://t name=other durable")

	r.login("bob").put("bobs", "x")
	ann.nack(ann.ok("GET", "destination=bobs", "ack=client"), "dead")
	ann.ok("GET", "destination=DLQ.bobs")
	ann.subscribe("topic://plain,queue://any.>")
	ann.ok("UNSUBSCRIBE", "subscription=s")
	ann.subscribe("topic://changed", "name=s", "durable", "replace")
	is(t, "all four", r.usage("ann").Destinations, 4)
	ann.hangUp()
	is(t, "without the temporary ones", r.usage("ann").Destinations, 2)

	ann = r.login("ann")
	ann.ask("GET", "destination=polled")
	ann.ok("MOVE", "destination=sent", "to=moved")
	root := r.login("root")
	root.ok("DEL", "destination=sent", "remove")
	root.ok("UNSUBSCRIBE", "name=s", "remove")
	ann.ok("CREATE", "destination=created")
	is(t, "after the removals", r.usage("ann").Destinations, 3)
}

func TestUsageOutlivesRestartsCompactionAndAPauseInTheLimits(t *testing.T) {
	limited := tenants(`max-store="1MiB" max-destinations="9"`)
	r := newHarness(t, limited)
	ann := r.login("ann")
	ann.subscribe("topic://t", "name=s", "durable", "prefetch=0")
	ann.put("q,topic://t", "pears")
	temporary := ann.ok("CREATE", "destination=temp-queue://").Destination
	ann.put(temporary, "stored only as a dead letter")
	ann.nack(ann.ok("GET", "destination="+temporary, "ack=client"), "dead")
	ann.ok("MOVE", "destination=q", "to=moved")
	ann.hangUp()
	want := r.usage("ann")
	is(t, "destinations", want.Destinations, 3)
	is(t, "bytes", want.StoredBytes, r.broker.Totals().Bytes)

	r.reload(tenants(""))
	r.compact()
	r.crash()
	r.compact()
	r.reload(limited)
	is(t, "usage", r.usage("ann"), want)
	r.restart()
	is(t, "usage", r.usage("ann"), want)
	is(t, "the message", r.login("bob").ok("GET", "destination=moved").Body, "pears")
	is(t, "bytes", r.usage("ann").StoredBytes, r.broker.Totals().Bytes)
}

func TestOnlyALimitThatIsUsedRaisesTheFormat(t *testing.T) {
	for limits, want := range map[string]store.Format{
		``: store.FirstFormat, `max-connections="5" max-store="none"`: store.FirstFormat,
		`max-store="1MiB"`: store.SkippableFieldsFormat, `max-destinations="5"`: store.SkippableFieldsFormat,
	} {
		r, cluster := newHarness(t, tenants(limits)), &mixedCluster{}
		r.disk = openDisk(t, r.disk.close())
		var err error
		r.broker, err = broker.Load(r.disk.journal, broker.Options{
			Config: r.config, Users: auth.NewUsers(r.config.Users), Log: r.disk, Scratch: r.disk.scratch, Cluster: cluster, Logger: slog.New(slog.DiscardHandler),
		}, r.now)
		is(t, "the error", err, nil)
		r.step(r.broker.Tick)
		r.login("root").put("roots", "x")
		if want != store.FirstFormat {
			r.login("ann").pastLimit(protocol.InUse, "node b", "PUT destination=q")
		}
		is(t, "before, with "+limits, r.disk.journal.Format(), store.FirstFormat)
		cluster.upgraded = true
		r.login("ann").put("q", "x")
		is(t, "after, with "+limits, r.disk.journal.Format(), want)
	}
}

func TestALinkSendsWithinItsLoginsLimits(t *testing.T) {
	r := newHarness(t, tenants(`max-store="1500"`))
	home, message := r.dialIn(homeIdentity{login: "ann", name: "home", channel: "c"}), protocol.Message{Body: strings.Repeat("x", 1000)}
	home.carry(linkwire.Transfer, "", message)
	is(t, "the first", home.last().Verb, linkwire.Stored)
	home.carry(linkwire.Transfer, "", message)
	if f := home.last(); f.Verb != linkwire.Refused || f.Has(linkwire.Dead) || !strings.Contains(f.Reason, "max-store of 1500") {
		t.Errorf("the second: got %+v", f)
	}
	is(t, "connections", r.usage("ann").Connections, 1)
}

func TestAUsersNameIsPartOfThePrice(t *testing.T) {
	name := strings.Repeat("n", 2000)
	for _, request := range []string{"PUT destination=q", "PUT destination=new", "CREATE destination=new", "MOVE destination=q to=new", "NACK dead"} {
		r := newHarness(t, strings.Replace(tenants(`max-store="1MiB" max-destinations="9"`), `"ann"`, `"`+name+`"`, 1))
		c, words := r.login(name), strings.Fields(request)
		temporary := c.ok("CREATE", "destination=temp-queue://").Destination
		c.put("q,"+temporary, "x")
		if words[0] == "NACK" {
			words = append(words, "ack-id="+c.ok("GET", "destination="+temporary, "ack=client").AckID)
		}
		if price := r.atItsPrice(func() *protocol.Reply { return c.ask(words[0], words[1:]...) }); price < int64(len(name)) {
			t.Errorf("%s costs %d", request, price)
		}
	}
}

func TestACommitInStepsIsChargedWholeOrNotAtAll(t *testing.T) {
	for steps, underWay := 0, true; underWay; steps += 3 {
		r := newHarness(t, tenants(`max-store="5000"`))
		ann, rival := r.login("ann"), r.login("ann")
		for i := range 6 {
			ann.subscribe("topic://t", "durable", fmt.Sprint("name=s", i), "prefetch=0")
		}
		ann.ok("BEGIN", "transaction=t")
		for range 5 {
			ann.put("topic://t", strings.Repeat("x", 100), "transaction=t")
		}
		r.setQuantum(32)
		r.manualTicks = true
		ann.send("COMMIT", "transaction=t")
		underWay = r.advance(steps)
		rival.send("PUT", "destination=q", "body="+strings.Repeat("x", 2500))
		r.manualTicks = false
		r.pass(time.Second)
		if committed, sent := ann.reply().Err == nil, rival.reply().Err == nil; committed == sent {
			t.Fatalf("after %d steps only one of the two fits, and both report %t", steps, sent)
		}
		is(t, "stored", r.usage("ann").StoredBytes, r.broker.Totals().Bytes)
		r.crash()
		is(t, "stored after a crash", r.usage("ann").StoredBytes, r.broker.Totals().Bytes)
	}
}
