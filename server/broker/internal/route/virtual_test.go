package route_test

import (
	"slices"
	"testing"

	"github.com/wompmq/womp/server/broker/internal/route"
)

func TestWhichQueuesAVirtualTopicFeeds(t *testing.T) {
	virtual := route.VirtualTopics{{Topic: parse("topic://news.*")[0], Queues: parse("readers.>, DLQ.readers")}}
	for _, c := range []struct {
		topic, queue    string
		feeds, mayBeFed bool
	}{
		{"topic://VirtualTopic.X", "Consumer.A.VirtualTopic.X", true, true},
		{"topic://VirtualTopic.X", "Consumer.A.VirtualTopic.X.Y", false, true},
		{"topic://VirtualTopic.X", "VirtualTopic.X", false, false},
		{"topic://VirtualTopic.X", "MyVirtualTopic.X", false, false},
		{"topic://VirtualTopic.X", "DLQ.A.VirtualTopic.X", false, true},
		{"topic://news.eu", "readers.ann", true, true},
		{"topic://news.eu", "DLQ.readers", false, true},
		{"topic://news.eu", "topic://readers.ann", false, false},
		{"topic://news.eu", "Consumer.news.eu", false, false},
		{"topic://sport", "readers.ann", false, true},
		{"queue://VirtualTopic.X", "orders", false, false},
	} {
		topic, queue := parse(c.topic)[0], parse(c.queue)[0]
		var fed route.FedQueues[string]
		fed.Prepare(virtual)
		fed.Configure(virtual)
		fed.Add(queue, c.queue)
		feeds, mayBeFed := slices.Contains(slices.Collect(fed.Of(topic).All), c.queue), virtual.MayBeFed(queue)
		if feeds != c.feeds || mayBeFed != c.mayBeFed {
			t.Errorf("%+v: got %v, %v", c, feeds, mayBeFed)
		}
		fed.Remove(queue, c.queue)
		if n := fed.Of(topic).Len(); n != 0 {
			t.Errorf("%+v: %d queues are left", c, n)
		}
	}
}

func TestAQueueIsFedOnceAndOnlyByTheConfigurationInForce(t *testing.T) {
	var fed route.FedQueues[string]
	topic, queue := parse("topic://VirtualTopic.X")[0], parse("A.VirtualTopic.X")[0]
	check := func(want ...string) {
		t.Helper()
		if got := slices.Collect(fed.Of(topic).All); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	fed.Add(queue, "A")
	coming := route.VirtualTopics{{Topic: parse("topic://>")[0], Queues: parse("A.>, *.*.X, B")}}
	if added := fed.Prepare(coming); len(added) != 3 {
		t.Fatalf("the new patterns are %v", added)
	}
	fed.Add(queue, "A")
	fed.Add(parse("B")[0], "B")
	check("A")
	fed.Configure(coming)
	check("A", "B")
	fed.Prepare(nil)
	check("A", "B")
	fed.Configure(nil)
	check("A")
}
