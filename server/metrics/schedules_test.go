package metrics_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

func TestMetricsCountSchedulesAndTheFiringsThatWait(t *testing.T) {
	b := start(t)
	// The store takes the schedule and three firings.
	_, err := b.Put(t.Context(), "q", client.Message{Body: strings.Repeat("x", 300<<10), Schedule: &client.Schedule{Every: time.Millisecond}})
	check(t, err)
	testwait.Until(t, "a firing to wait", func() bool { return b.scrape()["womp_schedules_waiting"] == 1 })
	expect(t, b.scrape(), map[string]float64{"womp_schedules": 1, "womp_schedule_firings_total": 3, "womp_received_total": 3})
}
