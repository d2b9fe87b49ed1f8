package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/budget"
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
	totalEvents       = eventDescs("womp_", ", in all queues and subscriptions, since the start.")
	totalMessages     = prometheus.NewDesc("womp_messages", "Messages held by all destinations.", []string{"state"}, nil)
	totalBytes        = prometheus.NewDesc("womp_message_bytes", "Bytes of the messages held, which --max-store bounds.", nil, nil)
	totalDestinations = prometheus.NewDesc("womp_destinations", "Queues, topics and durable subscriptions.", nil, nil)
	transitBytes      = prometheus.NewDesc("womp_transit_bytes", "Bytes that count against each share of max-transit-bytes.", []string{"share"}, nil)
	transitLimit      = prometheus.NewDesc("womp_transit_limit_bytes", "The size of each share of max-transit-bytes.", []string{"share"}, nil)
	transitWaiting    = prometheus.NewDesc("womp_transit_waiting", "Connections and jobs that wait for a share of max-transit-bytes.", []string{"share"}, nil)
	schedules         = prometheus.NewDesc("womp_schedules", "Schedules that have not ended.", nil, nil)
	schedulesWaiting  = prometheus.NewDesc("womp_schedules_waiting", "Schedules whose firing was refused, and waits to be tried again.", nil, nil)
	scheduleFirings   = prometheus.NewDesc("womp_schedule_firings_total", "Messages that schedules have sent, since the start.", nil, nil)
	storeFree         = prometheus.NewDesc("womp_store_free_bytes", "Bytes that fit before the disk or --max-store refuses sends.", nil, nil)
)

// totals collects sums over every destination, labelled or not.
type totals struct {
	srv *server.Server
}

func (t *totals) Describe(chan<- *prometheus.Desc) {}

func (t *totals) Collect(ch chan<- prometheus.Metric) {
	b := t.srv.Budget()
	for share, pool := range map[string]*budget.Pool{"requests": &b.Requests, "deliveries": &b.Deliveries, "rules": &b.Rules} {
		gauge(ch, transitBytes, float64(pool.Used()), share)
		gauge(ch, transitLimit, float64(pool.Limit()), share)
		gauge(ch, transitWaiting, float64(pool.Waiting()), share)
	}
	if t.srv.Clustered() && t.srv.Ready() != nil {
		return // a follower's zeros would look like an empty broker on a full disk
	}
	sum, destinations := t.srv.Totals(), t.srv.Statistics().Destinations
	for i := range destinations {
		sum.Ready += destinations[i].Ready
		sum.InFlight += destinations[i].InFlight
		sum.Delayed += destinations[i].Delayed
	}
	byState(ch, totalMessages, &sum)
	gauge(ch, totalDestinations, float64(len(destinations)))
	for event, n := range countsOf(&sum) {
		counter(ch, totalEvents[event], n)
	}
	scheduled := t.srv.ScheduleTotals()
	gauge(ch, schedules, float64(scheduled.Schedules))
	gauge(ch, schedulesWaiting, float64(scheduled.Waiting))
	counter(ch, scheduleFirings, scheduled.Firings)
	held, free := t.srv.Room()
	gauge(ch, totalBytes, float64(held))
	gauge(ch, storeFree, float64(free))
	collectBranches(ch, t.srv.BranchTotals())
}
