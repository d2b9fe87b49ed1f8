package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
)

// maxLabelled bounds the destinations that have series of their own in one scrape.
const maxLabelled = 1000

var (
	destinationEvents    = eventDescs("womp_destination_", ", since the start.", "destination")
	destinationMessages  = prometheus.NewDesc("womp_destination_messages", "Messages held.", []string{"destination", "state"}, nil)
	destinationBytes     = prometheus.NewDesc("womp_destination_message_bytes", "Bytes of the messages held.", []string{"destination"}, nil)
	destinationConsumers = prometheus.NewDesc("womp_destination_consumers", "Consumers attached.", []string{"destination"}, nil)
	destinationAge       = prometheus.NewDesc("womp_destination_oldest_age_seconds", "Age of the oldest message; 0 when there is none.", []string{"destination"}, nil)
	unlabelled           = prometheus.NewDesc("womp_destinations_unlabelled", "Destinations left without series of their own, to bound the labels.", nil, nil)
	connections          = prometheus.NewDesc("womp_connections", "Open connections.", []string{"transport"}, nil)
)

// snapshot collects one answer to STATS.
type snapshot struct {
	stats *protocol.Statistics
	now   time.Time
}

func (s *snapshot) Describe(chan<- *prometheus.Desc) {}

func (s *snapshot) Collect(ch chan<- prometheus.Metric) {
	labelled, left := chooseLabelled(s.stats.Destinations)
	gauge(ch, unlabelled, float64(left))
	for i := range labelled {
		d := &labelled[i]
		byState(ch, destinationMessages, d, d.Name)
		gauge(ch, destinationBytes, float64(d.Bytes), d.Name)
		gauge(ch, destinationConsumers, float64(d.Consumers), d.Name)
		gauge(ch, destinationAge, s.secondsSince(d.Oldest), d.Name)
		for event, n := range countsOf(d) {
			counter(ch, destinationEvents[event], n, d.Name)
		}
	}

	for i := range s.stats.Links {
		s.collectLink(ch, &s.stats.Links[i])
	}

	byTransport := map[string]int{}
	for _, c := range s.stats.Connections {
		byTransport[c.Transport]++
	}
	for transport, n := range byTransport {
		gauge(ch, connections, float64(n), transport)
	}
}

// secondsSince returns the age of a timestamp, or 0 for a timestamp of 0.
func (s *snapshot) secondsSince(timestamp int64) float64 {
	if timestamp == 0 {
		return 0
	}
	return max(0, s.now.Sub(time.UnixMilli(timestamp))).Seconds()
}

// chooseLabelled returns the destinations to label, the deepest and then the busiest, and how many it left out. A
// temporary destination gets no label, because its name never recurs.
func chooseLabelled(all []protocol.DestinationStats) (labelled []protocol.DestinationStats, left int) {
	lasting := slices.DeleteFunc(slices.Clone(all), func(d protocol.DestinationStats) bool { return strings.HasPrefix(d.Name, "temp-") })
	if len(lasting) <= maxLabelled {
		return lasting, 0
	}
	slices.SortFunc(lasting, func(a, b protocol.DestinationStats) int {
		return cmp.Or(
			cmp.Compare(b.Ready+b.InFlight+b.Delayed, a.Ready+a.InFlight+a.Delayed),
			cmp.Compare(b.Received, a.Received),
			strings.Compare(a.Name, b.Name))
	})
	return lasting[:maxLabelled], len(lasting) - maxLabelled
}

func byState(ch chan<- prometheus.Metric, desc *prometheus.Desc, d *protocol.DestinationStats, labels ...string) {
	gauge(ch, desc, float64(d.Ready), append(labels, string(protocol.StateReady))...)
	gauge(ch, desc, float64(d.InFlight), append(labels, string(protocol.StateInFlight))...)
	gauge(ch, desc, float64(d.Delayed), append(labels, string(protocol.StateDelayed))...)
}
