package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

var (
	userUsage = prometheus.NewDesc("womp_user_usage", "What a user has of what one of the user's limits bounds.", []string{"user", "limit"}, nil)
	userLimit = prometheus.NewDesc("womp_user_limit", "The value of one of a user's limits.", []string{"user", "limit"}, nil)
)

// users collects a pair of series for each limit that a user has.
type users []broker.UserUsage

func (users) Describe(chan<- *prometheus.Desc) {}

func (all users) Collect(ch chan<- prometheus.Metric) {
	for _, u := range all {
		collectLimit(ch, u.User, "max-connections", u.Connections, u.Limits.MaxConnections)
		collectLimit(ch, u.User, "max-store", u.StoredBytes, u.Limits.MaxStoreBytes)
		collectLimit(ch, u.User, "max-destinations", u.Destinations, u.Limits.MaxDestinations)
		collectLimit(ch, u.User, "max-schedules", u.Schedules, u.Limits.MaxSchedules)
	}
}

func collectLimit[N int | int64](ch chan<- prometheus.Metric, user, name string, used N, limit protocol.Optional[N]) {
	if limit.Set {
		gauge(ch, userUsage, float64(used), user, name)
		gauge(ch, userLimit, float64(limit.Value), user, name)
	}
}
