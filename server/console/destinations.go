package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const (
	chartSteps, sparklineSteps = 120, 30
	// backlogAge is how old a queue's oldest message must be before the queue is said to have a backlog.
	backlogAge = 5 * time.Second
)

// status is the one word that the console has for a destination.
type status string

const (
	backingUp status = "backing-up" // deeper than a minute ago
	dead      status = "dead"       // a dead-letter queue that holds something
	held      status = "held"       // its consumers have had messages for long, and settle none
	waiting   status = "waiting"    // a backlog that neither grows nor shrinks
	draining  status = "draining"
	flowing   status = "flowing"
	idle      status = "idle"
)

var byUrgency = []status{idle, flowing, draining, waiting, dead, held, backingUp}

// row is a destination as the console lists it.
type row struct {
	protocol.DestinationStats
	trend
	Status    status    `json:"status"`
	Sparkline []float64 `json:"sparkline,omitempty"`
}

func (c *Console) rowOf(d *protocol.DestinationStats, now time.Time) row {
	r := row{DestinationStats: *d, trend: c.history.trend(d)}
	r.Status = r.classify(now)
	return r
}

func (r *row) depth() int64 { return r.Ready + r.InFlight + r.Delayed }

func (r *row) classify(now time.Time) status {
	backlog := r.Ready > 0 && now.Sub(time.UnixMilli(r.Oldest)) >= backlogAge
	switch {
	case kindOf(r.Name) == "dead" && r.depth() > 0:
		return dead
	case backlog && r.Change > 0:
		return backingUp
	case backlog && r.Change < 0:
		return draining
	case r.Stalled:
		return held
	case backlog:
		return waiting
	case r.In > 0 || r.Out > 0 || r.Ready > 0 || r.InFlight > 0:
		return flowing
	}
	return idle
}

// kindOf returns the tab that lists a destination.
func kindOf(name string) string {
	scheme, rest, _ := strings.Cut(name, "://")
	switch {
	case strings.HasPrefix(scheme, "temp-"):
		return "temporary"
	case scheme == "queue" && strings.HasPrefix(rest, "DLQ."):
		return "dead"
	}
	return scheme
}

// sortOrders holds each column's order, which puts first the rows that a user most likely wants to see.
var sortOrders = map[string]func(a, b *row) int{
	"status": func(a, b *row) int {
		return cmp.Or(cmp.Compare(slices.Index(byUrgency, b.Status), slices.Index(byUrgency, a.Status)), cmp.Compare(b.depth(), a.depth()))
	},
	"name":      func(a, b *row) int { return strings.Compare(bareName(a.Name), bareName(b.Name)) },
	"ready":     func(a, b *row) int { return cmp.Compare(b.Ready, a.Ready) },
	"in-flight": func(a, b *row) int { return cmp.Compare(b.InFlight, a.InFlight) },
	"consumers": func(a, b *row) int { return cmp.Compare(b.Consumers, a.Consumers) },
	"in":        func(a, b *row) int { return cmp.Compare(b.In, a.In) },
	"out":       func(a, b *row) int { return cmp.Compare(b.Out, a.Out) },
	// An empty destination's timestamp of 0 wraps round to the highest number, and so comes last.
	"oldest": func(a, b *row) int { return cmp.Compare(uint64(a.Oldest-1), uint64(b.Oldest-1)) },
}

func bareName(destination string) string {
	_, name, _ := strings.Cut(destination, "://")
	return name
}

// summary is the sum of all that a user may see, and how full the store is.
type summary struct {
	Ready       int64          `json:"ready"`
	InFlight    int64          `json:"in-flight"`
	Delayed     int64          `json:"delayed"`
	Consumers   int64          `json:"consumers"`
	DeadLetters int64          `json:"dead-letters"`
	StoreBytes  int64          `json:"store-bytes"`
	FreeBytes   int64          `json:"free-bytes"`
	BackingUp   int            `json:"backing-up"`
	Kinds       map[string]int `json:"kinds"`
}

func (s *summary) add(r *row) {
	s.Kinds[kindOf(r.Name)]++
	if kindOf(r.Name) != "subscription" { // a subscription's consumers are counted on its topic
		s.Consumers += r.Consumers
	}
	if r.Status == dead {
		s.DeadLetters += r.depth()
		return
	}
	s.Ready += r.Ready
	s.InFlight += r.InFlight
	s.Delayed += r.Delayed
	if r.Status == backingUp {
		s.BackingUp++
	}
}

// listDestinations filters, sorts and pages here, so that the page gets one
// screen of rows however many destinations there are.
func (c *Console) listDestinations(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	order := sortOrders[cmp.Or(q.sort, "status")]
	if order == nil {
		return protocol.Errorf(protocol.BadHeader, "there is no column %.40q to sort by", q.sort)
	}
	all, err := session.Stats("")
	if err != nil {
		return err
	}

	now, total := time.Now(), summary{Kinds: map[string]int{}}
	total.StoreBytes, total.FreeBytes = c.srv.Room()
	var charted []string
	var matched []*row
	for i := range all {
		row := c.rowOf(&all[i], now)
		total.add(&row)
		kind := kindOf(row.Name)
		if kind != "dead" && kind != "topic" { // a topic's messages are counted in its subscriptions
			charted = append(charted, row.Name)
		}
		if (q.kind == "" || q.kind == kind) && (q.status == "" || status(q.status) == row.Status) && q.matches(row.Name) {
			matched = append(matched, &row)
		}
	}
	slices.SortFunc(matched, func(a, b *row) int {
		return cmp.Or(q.direction*order(a, b), strings.Compare(a.Name, b.Name))
	})
	listing := pageOf(matched, q)
	for _, row := range listing.Rows {
		row.Sparkline = c.history.chart([]string{row.Name}, q.span, sparklineSteps).Depth
	}
	web.WriteJSON(w, http.StatusOK, struct {
		page[*row]
		Now     int64   `json:"now"`
		Summary summary `json:"summary"`
		Chart   chart   `json:"chart"`
	}{listing, now.UnixMilli(), total, c.history.chart(charted, q.span, chartSteps)})
	return nil
}

func (c *Console) showDestination(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	named, refusal := protocol.ParseDestinations(nil, q.destination, session.Limits())
	if refusal != nil {
		return refusal
	}
	name := named[0].String()
	stats, err := connectionStats(session, name)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(stats.Destinations, func(d protocol.DestinationStats) bool { return d.Name == name })
	if i < 0 {
		return protocol.Errorf(protocol.NotFound, "there is no %s, or you may not see it", name)
	}
	now := time.Now()
	web.WriteJSON(w, http.StatusOK, struct {
		Now     int64                          `json:"now"`
		Row     row                            `json:"row"`
		Chart   chart                          `json:"chart"`
		Holders page[protocol.ConnectionStats] `json:"holders"`
	}{
		now.UnixMilli(), c.rowOf(&stats.Destinations[i], now),
		c.history.chart([]string{name}, q.span, chartSteps), pageOf(consumersOf(named[0], stats.Connections, session.Limits()), q),
	})
	return nil
}
