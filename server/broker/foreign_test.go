package broker_test

import (
	"strings"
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

func TestAStoredSubscriptionKeepsItsBacklogWhateverTopicsItCombines(t *testing.T) {
	for _, topics := range []string{
		"topic://a.>, topic://a.b?customer.x=1",
		"topic://a.>, topic://b.*.c?customer.x=1",
		"topic://a.>, topic://b.*.%",
		"topic://a.>, topic://a.%",
	} {
		// The test stores other names, and changes them on disk to names that only an earlier release could store.
		r := newHarness(t, "")
		edits := []string{"customer.x", "consumer.x", ".%", ".#"}
		r.connect().subscribe(topics, "durable", "name=d")
		r.storedEdits = edits
		r.restart()
		r.connect().put("topic://a.1", "kept")

		c := r.connect()
		c.subscribe(strings.NewReplacer(edits...).Replace(topics), "durable", "name=d", "replace")
		c.gets("kept")
	}
}

func TestASelectorInAnOptionIsTextThatXMLCanCarry(t *testing.T) {
	c := newHarness(t, "").connect()
	for _, escape := range []string{"%00", "%01", "%0C", "%FF"} {
		c.refused(protocol.BadDestination, "SUBSCRIBE", "destination=topic://t?consumer.selector=a='"+escape+"'", "durable", "name=d")
	}
	c.subscribe("q?consumer.selector=n%0C=1")
	c.put("q", "m", "@n=1")
	c.gets("m")
}

func TestExclusiveIsNotDroppedFromACompositeThatStartsWithATopic(t *testing.T) {
	c := newHarness(t, "").connect()
	c.refused(protocol.BadHeader, "SUBSCRIBE", "destination=topic://t, queue://q?consumer.exclusive=true")
	c.subscribe("topic://t, topic://u?consumer.exclusive=true")
}
