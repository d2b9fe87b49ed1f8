package broker_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

const scheduledSubscribers = 12

// TestSimulationOfSchedules makes and removes schedules among the random workload's requests, stalled syncs and crashes,
// while the disk fills and the clock steps both ways. Each firing must reach each of its queues exactly once.
// A failing seed replays: -run TestSimulationOfSchedules/seed-N$.
func TestSimulationOfSchedules(t *testing.T) {
	eachSeed(t, 12, 2000, func(t *testing.T, seed uint64) {
		s := newScheduleSimulation(t, seed)
		for range 400 {
			s.actOnSchedules()
			s.act()
			for s.oneIn(2) && s.progress() {
			}
		}
		s.finish()
	})
}

type scheduleSimulation struct {
	*randomWorkload
	schedules []*modelSchedule
}

// A modelSchedule is what the simulation knows of a schedule that it has asked for. Its name is its message's body.
type modelSchedule struct {
	name, id     string
	places       []string
	first, every int64
	count        int64 // 0 for no limit

	confirmed, rolledBack bool
	removing, removed     bool
	fired                 int64 // at the last audit
}

var scheduledPlaces = map[string][]string{
	"jobs.a":         {"jobs.a"},
	"jobs.a, jobs.b": {"jobs.a", "jobs.b"},
	"jobs.routed":    {"jobs.b"},
	"topic://fan.s":  {"subscription://fan0", fmt.Sprint("subscription://fan", scheduledSubscribers-1)},
}

func newScheduleSimulation(t *testing.T, seed uint64) *scheduleSimulation {
	const route = `<route from="jobs.routed" when="XPATH '/*'" to="jobs.b"/>`
	s := &scheduleSimulation{randomWorkload: newRandomWorkload(t, seed, workloadSettings+route)}
	c := s.connect()
	for i := range scheduledSubscribers {
		c.subscribe(fanOutPattern, "durable", fmt.Sprint("name=fan", i), "prefetch=0")
	}
	c.hangUp()
	return s
}

func (s *scheduleSimulation) actOnSchedules() {
	switch n := s.random.IntN(100); {
	case n < 8:
		s.create()
	case n < 11:
		s.remove()
	case n < 20:
		by := time.Duration(s.random.IntN(3000)-1000) * time.Millisecond
		s.logEvent("the clock steps by %v", by)
		s.interleaved(func() { s.setWall(by) })
		if s.oneIn(3) {
			s.crashSoon()
		}
	case n < 23:
		s.changeQuota()
	case n < 27:
		s.audit()
	}
}

// crashSoon loses power while firings are under way.
func (s *scheduleSimulation) crashSoon() {
	for range s.random.IntN(30) {
		s.progress()
	}
	s.disk.store(s.random.IntN(len(s.disk.held) + 1))
	s.logEvent("crash")
	s.crash()
	s.clients, s.leaving = nil, nil
}

func (s *scheduleSimulation) create() {
	p, to := s.randomClient(), s.any("jobs.a", "jobs.a, jobs.b", "jobs.routed", "topic://fan.s")
	m := &modelSchedule{
		name: fmt.Sprintf("<s%d/>", s.serial), places: scheduledPlaces[to],
		first: s.now.Wall + s.random.Int64N(3000), every: 500 + s.random.Int64N(5000), count: s.random.Int64N(5),
	}
	s.schedules = append(s.schedules, m)
	words := []string{"destination=" + to, "body=" + m.name, "duplicate-id=" + m.name, fmt.Sprint("at=", m.first), fmt.Sprint("every=", m.every)}
	if m.count > 0 {
		words = append(words, fmt.Sprint("count=", m.count))
	}
	confirm := func() { m.confirmed = true }
	if s.oneIn(2) {
		for range 1 + s.random.IntN(2) { // the second is a duplicate
			s.requestSchedule(p, m, confirm, words)
		}
		return
	}
	transaction, accepted := fmt.Sprint("transaction=s", s.serial), false
	s.request(p, nil, "BEGIN", transaction)
	s.requestSchedule(p, m, func() { accepted = true }, append(words, transaction))
	m.rolledBack = s.oneIn(3)
	if m.rolledBack {
		s.request(p, nil, "ROLLBACK", transaction)
	} else {
		s.request(p, func() { m.confirmed = accepted }, "COMMIT", transaction)
	}
}

// requestSchedule sends a schedule's PUT, and notes the id in the reply.
func (s *scheduleSimulation) requestSchedule(p *randomClient, m *modelSchedule, then func(), words []string) {
	requestID, observe := fmt.Sprint(s.serial+1), p.observe
	p.observe = func(r *protocol.Reply) {
		if r.RequestID == requestID && r.Err == nil {
			m.id = r.MessageID
		}
		observe(r)
	}
	s.request(p, then, "PUT", words...)
}

func (s *scheduleSimulation) remove() {
	if len(s.schedules) == 0 {
		return
	}
	if m := s.schedules[s.random.IntN(len(s.schedules))]; m.confirmed {
		m.removing = true
		s.request(s.randomClient(), func() { m.removed = true }, "UNSCHEDULE", "message-id="+m.id)
	}
}

// audit gives the firings room and time, and then holds the schedules and their queues against the model.
func (s *scheduleSimulation) audit() {
	s.logEvent("audit")
	s.disk.quota = nil
	s.settle()
	s.now.Steady += 1000 // so that a refused firing is tried again
	s.pass(0)
	c := s.connect()
	defer c.hangUp()
	listed, copies := c.schedules(), s.countCopies()
	for _, m := range s.schedules {
		fired := copies[m.places[0]+m.name]
		for _, place := range m.places {
			is(s.t, m.name+" in "+place, copies[place+m.name], fired)
		}
		if fired < m.fired || m.count > 0 && fired > m.count || m.rolledBack && fired > 0 {
			s.t.Fatalf("%+v has fired %d times", *m, fired)
		}
		m.fired = fired
		if i := slices.IndexFunc(listed, func(row protocol.ScheduleStats) bool { return row.ID == m.id }); i >= 0 {
			s.checkListed(m, listed[i])
		} else if m.confirmed && !m.removing && (m.count == 0 || fired < m.count) {
			s.t.Fatalf("%+v is lost", *m)
		}
	}
}

// countCopies counts the messages by their place and body.
func (s *scheduleSimulation) countCopies() map[string]int64 {
	copies := map[string]int64{}
	for _, place := range slices.Concat(scheduledPlaces["jobs.a, jobs.b"], scheduledPlaces["topic://fan.s"]) {
		for _, message := range s.browse(place) {
			copies[place+message.Body]++
		}
	}
	return copies
}

func (s *scheduleSimulation) checkListed(m *modelSchedule, row protocol.ScheduleStats) {
	intervals := (row.Next - m.first) / m.every
	onTime := row.Next > s.now.Wall && row.Next == m.first+intervals*m.every
	inStep := row.Fired == m.fired && m.fired <= intervals && (m.count == 0 || m.fired == intervals)
	if m.removed || m.rolledBack || !onTime || !inStep {
		s.t.Fatalf("at %d, %+v is listed as %+v", s.now.Wall, *m, row)
	}
}

// finish lets the counted schedules end, removes the others, and drains the broker.
func (s *scheduleSimulation) finish() {
	s.audit() // so that no resend is still under way when the duplicate window ends
	s.setWall(time.Hour)
	s.audit()
	c := s.connect()
	for _, row := range c.schedules() {
		is(s.t, "the count of a schedule that is left", row.Count, 0)
		c.ok("UNSCHEDULE", "message-id="+row.ID)
	}
	if !slices.ContainsFunc(s.schedules, func(m *modelSchedule) bool { return m.fired > 1 }) {
		s.t.Fatal("no schedule has fired twice")
	}
	s.drain()
}
