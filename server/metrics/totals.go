package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
)

// events are what a destination counts, in the order of countsOf.
var events = [...]struct{ name, help string }{
	{"received", "Messages that arrived"},
	{"settled", "Messages that consumers settled"},
	{"redelivered", "Deliveries that were not a message's first"},
	{"expired", "Messages that expired"},
	{"dead", "Messages that were dead-lettered"},
}

type counts [len(events)]int64

func countsOf(d *protocol.DestinationStats) counts {
	return counts{d.Received, d.Settled, d.Redelivered, d.Expired, d.Dead}
}

func eventDescs(prefix, scope string, labels ...string) (descs [len(events)]*prometheus.Desc) {
	for i, event := range events {
		descs[i] = prometheus.NewDesc(prefix+event.name+"_total", event.help+scope, labels, nil)
	}
	return descs
}

var (
	totalEvents       = eventDescs("womp_", ", summed over all destinations.")
	totalMessages     = prometheus.NewDesc("womp_messages", "Messages held by all destinations.", []string{"state"}, nil)
	totalBytes        = prometheus.NewDesc("womp_message_bytes", "Bytes of the messages held by all destinations.", nil, nil)
	totalDestinations = prometheus.NewDesc("womp_destinations", "Queues, topics and durable subscriptions.", nil, nil)
)

// totals collects sums over every destination, labelled or not.
type totals struct {
	statistics func() *protocol.Statistics

	// A counter must not fall when a destination is removed, so these add up
	// what each has gained since the last scrape.
	mu   sync.Mutex
	sum  counts
	last map[string]counts
}

func (t *totals) Describe(chan<- *prometheus.Desc) {}

func (t *totals) Collect(ch chan<- prometheus.Metric) {
	t.mu.Lock()
	defer t.mu.Unlock()
	destinations := t.statistics().Destinations
	current := make(map[string]counts, len(destinations))
	var held protocol.DestinationStats
	for i := range destinations {
		d := &destinations[i]
		held.Ready += d.Ready
		held.InFlight += d.InFlight
		held.Delayed += d.Delayed
		held.Bytes += d.Bytes

		now, before := countsOf(d), t.last[d.Name]
		current[d.Name] = now
		for event, n := range now {
			if n >= before[event] { // else it was removed and made again
				n -= before[event]
			}
			t.sum[event] += n
		}
	}
	t.last = current

	byState(ch, totalMessages, &held)
	gauge(ch, totalBytes, float64(held.Bytes))
	gauge(ch, totalDestinations, float64(len(destinations)))
	for event, n := range t.sum {
		counter(ch, totalEvents[event], n)
	}
}
