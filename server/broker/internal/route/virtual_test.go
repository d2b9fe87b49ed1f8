package route_test

import (
	"testing"

	"github.com/wompmq/womp/server/broker/internal/route"
)

func TestWhichQueuesAVirtualTopicFeeds(t *testing.T) {
	virtual := route.VirtualTopics{{Topic: parse("topic://news.*")[0], Queues: parse("readers.>, DLQ.readers")}}
	for _, c := range []struct {
		topic, queue               string
		isVirtual, feeds, mayBeFed bool
	}{
		{"topic://VirtualTopic.X", "Consumer.A.VirtualTopic.X", true, true, true},
		{"topic://VirtualTopic.X", "Consumer.A.VirtualTopic.X.Y", true, false, true},
		{"topic://VirtualTopic.X", "VirtualTopic.X", true, false, false},
		{"topic://VirtualTopic.X", "MyVirtualTopic.X", true, false, false},
		{"topic://VirtualTopic.X", "DLQ.A.VirtualTopic.X", true, false, true},
		{"topic://news.eu", "readers.ann", true, true, true},
		{"topic://news.eu", "DLQ.readers", true, false, true},
		{"topic://news.eu", "topic://readers.ann", true, false, false},
		{"topic://news.eu", "Consumer.news.eu", true, false, false},
		{"topic://sport", "readers.ann", false, false, true},
		{"queue://VirtualTopic.X", "orders", false, false, false},
	} {
		topic, queue := parse(c.topic)[0], parse(c.queue)[0]
		isVirtual, feeds, mayBeFed := virtual.IsVirtual(topic), virtual.Feeds(topic, queue), virtual.MayBeFed(queue)
		if isVirtual != c.isVirtual || feeds != c.feeds || mayBeFed != c.mayBeFed {
			t.Errorf("%+v: got %v, %v, %v", c, isVirtual, feeds, mayBeFed)
		}
	}
}
