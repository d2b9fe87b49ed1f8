package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/server/broker"
)

var (
	xaTransactions = prometheus.NewDesc("womp_xa_transactions", "XA transactions that are in doubt, or whose forced outcome is not yet forgotten.", []string{"state"}, nil)
	xaOldestAge    = prometheus.NewDesc("womp_xa_oldest_age_seconds", "For how long the oldest XA transaction has been in doubt; 0 when none is.", nil, nil)
)

func collectBranches(ch chan<- prometheus.Metric, totals broker.BranchTotals) {
	gauge(ch, xaTransactions, float64(totals.InDoubt), "prepared")
	gauge(ch, xaTransactions, float64(totals.Heuristic), "heuristic")
	gauge(ch, xaOldestAge, float64(totals.OldestMilliseconds)/1000)
}
