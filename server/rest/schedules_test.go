package rest_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestASchedulesFiringsArePolled(t *testing.T) {
	c := start(t, "")
	c.do(201, "POST /queues/q?every=1ms", "tick", "Womp-Count: 2")
	for range 2 {
		c.do(200, "POST /queues/q/poller?wait=30s&ack=auto", "").is("tick")
	}
	c.do(200, "GET /schedules", "").is(`{"schedules":[]}` + "\n")
	testwait.Until(t, "both firings to be settled", func() bool { return c.stats("q").Settled == 2 })
	c.holds("q")
	c.do(400, "POST /queues/q?cron=soon", "tick").refused(protocol.BadHeader, "five fields")
	c.do(400, "POST /queues/q?count=2", "tick").refused(protocol.BadHeader, "count needs")
}

func TestAScheduleMadeWithActiveMQsPropertiesHasItsOwnLocation(t *testing.T) {
	c := start(t, "")
	location := c.do(201, "POST /queues/q?x.AMQ_SCHEDULED_PERIOD=3600000&x.AMQ_SCHEDULED_REPEAT=2", "m").header.Get("Location")
	var shown protocol.ScheduleStats
	c.do(200, "GET "+location, "").decode(&shown)
	equal(t, shown.Count, 3)
	delayed := c.do(201, "POST /queues/q?x.AMQ_SCHEDULED_DELAY=3600000", "m").header
	equal(t, delayed.Get("Location"), "/queues/q/messages/"+delayed.Get("Womp-Message-Id"))
}

func TestSchedulesAreListedShownAndRemoved(t *testing.T) {
	c := start(t, "")
	first := c.do(201, "POST /topics/t?cron=0+2+*+*+*&time-zone=Asia/Kolkata&at=2100-01-01T00:00:00Z", "m").header.Get("Location")
	second := c.do(201, "POST /queues/q?every=1h", "m").header.Get("Location")
	var page struct {
		Schedules []protocol.ScheduleStats
		Next      string
	}
	c.do(200, "GET /schedules?limit=1", "").decode(&page)
	equal(t, "/schedules/"+page.Schedules[0].ID, first)
	equal(t, page.Schedules[0].Next, 4102518600000)
	c.do(200, "GET /schedules?after="+page.Next, "").decode(&page)
	equal(t, "/schedules/"+page.Schedules[0].ID, second)

	var shown map[string]any
	var schema struct{ Properties map[string]any }
	c.do(200, "GET "+first, "").decode(&shown)
	equal(t, shown["destination"], "topic://t")
	d, _ := describe(c)
	check(t, json.Unmarshal(d.Components["schemas"]["Schedule"], &schema))
	sameSet(t, "a schedule's members", slices.Collect(maps.Keys(schema.Properties)), slices.Collect(maps.Keys(shown)))

	c.do(204, "DELETE "+first, "")
	for _, request := range []string{"GET " + first, "DELETE " + first, "GET /schedules/%20"} {
		c.do(404, request, "").refused(protocol.NotFound, "no schedule")
	}
}
