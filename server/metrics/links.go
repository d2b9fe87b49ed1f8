package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
)

var (
	linkLabels   = []string{"target", "mode"}
	linkState    = prometheus.NewDesc("womp_link_state", "1 for each link's state.", []string{"target", "mode", "state"}, nil)
	linkWaiting  = prometheus.NewDesc("womp_link_waiting_messages", "Messages that the link has yet to move.", linkLabels, nil)
	linkAge      = prometheus.NewDesc("womp_link_oldest_age_seconds", "Age of the oldest of those; 0 when there is none.", linkLabels, nil)
	linkInFlight = prometheus.NewDesc("womp_link_in_flight_messages", "Messages sent over the link and not yet settled.", linkLabels, nil)
	linkMoved    = prometheus.NewDesc("womp_link_moved_total", "Messages that crossed the link and were settled, since the start.", linkLabels, nil)
)

func (s *snapshot) collectLink(ch chan<- prometheus.Metric, l *protocol.LinkStats) {
	gauge(ch, linkState, 1, l.Target, l.Mode, l.State)
	gauge(ch, linkWaiting, float64(l.Waiting), l.Target, l.Mode)
	gauge(ch, linkAge, s.secondsSince(l.Oldest), l.Target, l.Mode)
	gauge(ch, linkInFlight, float64(l.InFlight), l.Target, l.Mode)
	counter(ch, linkMoved, l.Moved, l.Target, l.Mode)
}
