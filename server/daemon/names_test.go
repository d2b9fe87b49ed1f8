package daemon_test

import (
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

func TestAStartAndAReloadNameTheDestinationsThatLookLikeInstructions(t *testing.T) {
	t.Parallel()
	const literal = "is taken as it is"
	f := newFixture(t, `
		<queues><queue name="orders?consumer.exclusive=true" max-failures="2"/><queue name="why?"/><queue name="Net::WOMP"/></queues>
		<composite name="both" to="plain, copy::copy"/>
		<virtual-topic topic="prices.#" queues="Consumer.*.prices"/>
		<route from="door" to="in?consumer.prefetchSize=1"/>
		<validate from="topic://NL.#.Order" rule="absent"/>`)
	f.log.expectOne(t, literal, "<queue>", "queue://orders?consumer.exclusive=true")
	f.log.expectOne(t, literal, "<composite>", "queue://copy::copy")
	f.log.expectOne(t, literal, "<virtual-topic>", "topic://prices.#")
	f.log.expectOne(t, literal, "<route>", "queue://in?consumer.prefetchSize=1")
	f.log.expectOne(t, literal, "<validate>", "topic://NL.#.Order")
	if lines := f.log.linesWith(literal); len(lines) != 5 {
		t.Errorf("the log has %q", lines)
	}

	c := f.dial(t, plainWOMP)
	c.store("door", "pears")
	c.write(c.receive("in?consumer.prefetchSize=1")).expectBody("pears")

	next := *f.config
	next.Validations = []config.Validation{{From: protocol.Destination{Kind: protocol.Topic, Name: "BE.#"}, Rule: "absent"}}
	check(t, f.daemon.Reload(&next))
	f.log.expectOne(t, literal, "<validate>", "topic://BE.#")
}
