package broker_test

import (
	"testing"

	"github.com/wompmq/womp/protocol"
)

// An alias lets the test store a subscription under such a name, as an earlier release did.
func TestADurableSubscriptionWhoseTopicHoldsOptionsKeepsItsBacklog(t *testing.T) {
	const topic = "topic://prices?consumer.retroactive=true"
	r := newHarness(t, `<composite name="`+topic+`" to="unused"/>`)
	r.connect().subscribe(topic, "durable", "name=d")
	r.reload("")
	r.crash()
	r.connect().put(topic, "kept")
	r.connect().put("topic://prices", "other")

	c := r.connect()
	c.subscribe(topic, "durable", "name=d", "replace")
	c.gets("kept")
}

func TestAQueueIsNotEmptiedThroughANameWithOptions(t *testing.T) {
	const name = "q?consumer.exclusive=true"
	r := newHarness(t, "")
	c := r.connect()
	c.put(name, "kept")
	c.refused(protocol.BadDestination, "DEL", "destination="+name)
	c.refused(protocol.BadDestination, "MOVE", "destination="+name, "to=other")
	r.holds("q", "kept")
	c.ok("MOVE", "destination=q", "to=other?consumer.exclusive=true")
	r.holds("other", "kept")
}
