package broker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

// fallBehind has the log hold more unsynced bytes than producers may run ahead by.
func (r *harness) fallBehind() (heavy *client) {
	heavy = r.connect()
	heavy.send("PUT", "destination=heavy", "body="+strings.Repeat("x", 9<<20))
	return heavy
}

// received is the number of messages that a queue has taken, whether or not they are synced.
func (r *harness) received(queue string) int { return int(r.stats("queue://" + queue).Received) }

func TestALightProducerGoesOnWhileAHeavyOneWaitsForTheDisk(t *testing.T) {
	r := newHarness(t, "")
	light, large := r.connect(), r.connect()
	heavy := r.fallBehind()
	heavy.send("PUT", "destination=heavy", "body=x")
	large.send("PUT", "destination=large", "body="+strings.Repeat("x", 1<<20))
	light.send("PUT", "destination=light", "body=x")
	is(t, "the heavy producer's messages", r.received("heavy"), 1)
	is(t, "the large messages", r.received("large"), 0)
	is(t, "the light producer's messages", r.received("light"), 1)
	r.flow()
	is(t, "the replies before the sync", len(light.replies), 0)

	r.settle()
	is(t, "the heavy producer's messages after the sync", r.received("heavy"), 2)
	is(t, "the large messages after the sync", r.received("large"), 1)
	is(t, "the light producer's error", light.reply().Err, nil)
}

func TestAProducerIsLightOnlyWhileItStoresLittle(t *testing.T) {
	r := newHarness(t, "")
	busy, rested, body := r.connect(), r.connect(), "body="+strings.Repeat("x", 400<<10)
	rested.put("rested", strings.Repeat("x", 2<<20))
	r.pass(time.Second)
	r.fallBehind()
	for range 4 {
		busy.send("PUT", "destination=busy", body)
	}
	rested.send("PUT", "destination=rested", body)
	is(t, "the busy producer's messages", r.received("busy"), 2)
	is(t, "the rested producer's messages", r.received("rested"), 2)
}

func TestALargeTransactionWaitsForTheDiskThoughItsCommitIsSmall(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	c.put("q", strings.Repeat("x", 1<<20), "transaction=t")
	r.fallBehind()
	c.send("COMMIT", "transaction=t")
	is(t, "the messages", r.received("q"), 0)
	r.settle()
	is(t, "the messages after the sync", r.received("q"), 1)
}

func TestLightProducersShareOneAllowanceUntilTheLogCatchesUp(t *testing.T) {
	r := newHarness(t, "")
	for round := range 2 {
		var producers []*client
		for range 12 {
			producers = append(producers, r.connect())
		}
		r.fallBehind()
		for _, c := range producers {
			c.send("PUT", "destination=q", "body="+strings.Repeat("x", 500<<10))
		}
		is(t, "the messages that passed", r.received("q"), 12*round+8)
		r.settle()
		is(t, "the messages after the sync", r.received("q"), 12*round+12)
	}
}

// countReceived is the number of messages that a destination has taken, once everything that needs no sync is done.
func (r *harness) countReceived(name string) int {
	r.flow()
	return int(r.stats(name).Received)
}

func TestRequestsThatWaitForAJobDoNotOverrunTheAllowance(t *testing.T) {
	const producers, allowed = 12, 8
	body := "body=<order>" + strings.Repeat("x", 500<<10) + "</order>"
	for name, c := range map[string]struct {
		to, stored    string
		inTransaction bool
	}{
		"a route":               {"in", "queue://out", false},
		"a selector":            {"topic://t", "subscription://s", false},
		"a selector, on COMMIT": {"topic://t", "subscription://s", true},
	} {
		for _, behindAtFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", behindAtFirst), func(t *testing.T) {
				r := newHarness(t, `<route from="in" when="XPATH '/order'" to="out"/>`)
				r.connect().subscribe("topic://t", "durable", "name=s", "prefetch=0", "selector=XPATH '/order'")
				var clients []*client
				for i := range producers {
					clients = append(clients, r.connect())
					if c.inTransaction {
						clients[i].ok("BEGIN", "transaction=t")
						clients[i].ok("PUT", "destination="+c.to, body, "transaction=t")
					}
				}
				heavy := r.connect()
				fallBehind := func() { heavy.send("PUT", "destination=heavy", "body="+strings.Repeat("x", 9<<20)) }
				if behindAtFirst {
					fallBehind()
				}
				for _, producer := range clients {
					if c.inTransaction {
						producer.send("COMMIT", "transaction=t")
					} else {
						producer.send("PUT", "destination="+c.to, body)
					}
				}
				if !behindAtFirst {
					fallBehind()
				}
				is(t, "the messages that passed", r.countReceived(c.stored), allowed)
				r.settle()
				is(t, "the messages after the sync", r.countReceived(c.stored), producers)
				for _, producer := range clients {
					is(t, "a producer's error", producer.reply().Err, nil)
				}
			})
		}
	}
}

// newEnlargingHarness has a route from the queue "in" to "out", which makes a message of 400 KiB four times as large.
func newEnlargingHarness(t *testing.T) (r *harness, body string) {
	const rule = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		<xsl:template match="/"><a><xsl:value-of select="concat(., ., ., .)"/></a></xsl:template>
	</xsl:stylesheet>`
	dir := t.TempDir()
	is(t, "the error of writing the rule", os.WriteFile(filepath.Join(dir, "enlarge.xsl"), []byte(rule), 0o600), nil)
	r = newHarness(t, `<route from="in" rule="enlarge" to="other,out"/>`)
	r.rules = rules.Open(dir)
	return r, "body=<a>" + strings.Repeat("x", 400<<10) + "</a>"
}

func TestASmallMessageThatARuleEnlargesWaitsForTheDisk(t *testing.T) {
	for _, quantum := range []int{0, 64} { // the small quantum makes a large commit of the PUT
		t.Run(fmt.Sprint(quantum), func(t *testing.T) {
			r, body := newEnlargingHarness(t)
			r.setQuantum(quantum)
			c, gone := r.connect(), r.connect()
			r.fallBehind()
			gone.send("PUT", "destination=in", body)
			c.send("PUT", "destination=in", body)
			c.send("PUT", "destination=out", "body=last")
			r.flow()
			is(t, "the batches that wait for the sync", len(r.disk.held), 1)
			r.step(func() { r.broker.Close(gone.conn) })
			r.settle()
			is(t, "the replies", len(c.replies), 2)
			r.crash()
			messages := r.browse("out")
			is(t, "the messages", len(messages), 2)
			is(t, "the last message", messages[1].Body, "last")
		})
	}
}

func TestASmallTransactionWithManySubscribersWaitsForTheDisk(t *testing.T) {
	const subscribers, messages = 200, 200
	r := newHarness(t, "")
	c := r.connect()
	for i := range subscribers {
		c.subscribe("topic://t", "durable", fmt.Sprint("name=s", i), "prefetch=0")
	}
	c.ok("BEGIN", "transaction=t")
	for range messages {
		c.put("topic://t", "x", "transaction=t")
	}
	r.fallBehind()
	c.send("COMMIT", "transaction=t")
	r.flow()
	is(t, "the batches that wait for the sync", len(r.disk.held), 1)
	r.settle()
	is(t, "the COMMIT's error", c.reply().Err, nil)
	is(t, "a subscriber's messages", r.countReceived("subscription://s0"), messages)
}

func TestAPlannedRequestThatWaitsIsAnsweredWhenTheLogFails(t *testing.T) {
	r, body := newEnlargingHarness(t)
	c := r.connect()
	r.fallBehind()
	c.send("PUT", "destination=in", body)
	r.flow()
	r.step(func() { r.broker.Fail(protocol.Errorf(protocol.StoreFailed, "the sync failed")) })
	r.flow()
	is(t, "the error", c.reply().Err.Code, protocol.StoreFailed)
	is(t, "closed", c.closed, true)
}
