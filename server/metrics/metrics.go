// Package metrics exposes a broker to Prometheus.
//
// It is not a public API.
package metrics

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/web"
)

// Metrics measures one broker.
type Metrics struct {
	// shared holds the metrics that name no destination, and so are the same for every user.
	shared *prometheus.Registry
	srv    *server.Server
}

// New starts measuring a broker.
func New(srv *server.Server) *Metrics {
	syncs := histogram("womp_sync_duration_seconds", "Time that each sync of the journal took.")
	rules := histogram("womp_rule_duration_seconds", "Time that each run of a rule took.")
	srv.Observe(server.Observer{
		Sync: func(d time.Duration) { syncs.Observe(d.Seconds()) },
		Rule: func(d time.Duration) { rules.Observe(d.Seconds()) },
	})
	locks := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "womp_lock_duration_seconds", Help: "Time for which each step of the broker held its lock.",
		Buckets: prometheus.ExponentialBuckets(1e-3/128, 2, 18), // 8 µs to 1 s, with a bound at 1 ms
	})
	srv.ObserveLock(func(d time.Duration) { locks.Observe(d.Seconds()) })
	m := &Metrics{shared: prometheus.NewRegistry(), srv: srv}
	m.shared.MustRegister(syncs, rules, locks, &totals{srv},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func histogram(name, help string) prometheus.Histogram {
	// 50 µs to 13 s: from a sync that a write cache absorbs, to past the default rule-time.
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(50e-6, 2, 19)})
}

// Serve answers a scrape. It names only the destinations that the session's user may see.
func (m *Metrics) Serve(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	stats := web.Request(protocol.Stats, "")
	stats.Flags = protocol.FlagConnections
	reply, err := session.Do(stats)
	own, leading := prometheus.NewRegistry(), err == nil
	if leading {
		own.MustRegister(&snapshot{stats: reply.Stats, now: time.Now()}, users(m.srv.UserUsage(session.User())))
	} else if !errors.Is(err, protocol.NotLeader) {
		return err
	}
	all, err := session.Nodes()
	if err != nil {
		return err
	}
	if all != nil {
		own.MustRegister(&nodes{all, leading})
	}
	promhttp.HandlerFor(prometheus.Gatherers{m.shared, own}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func gauge(ch chan<- prometheus.Metric, desc *prometheus.Desc, value float64, labels ...string) {
	emit(ch, desc, prometheus.GaugeValue, value, labels)
}

func counter(ch chan<- prometheus.Metric, desc *prometheus.Desc, value int64, labels ...string) {
	emit(ch, desc, prometheus.CounterValue, float64(value), labels)
}

func emit(ch chan<- prometheus.Metric, desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	ch <- metric
}
