// Package schedule knows when each schedule fires. It does not hold the schedules' messages, and sends nothing.
//
// It keeps these invariants:
//
//   - A schedule that has started is in exactly one place: it waits for its time, waits to be
//     tried again, is in its shard's list of due schedules, or has been taken from that list to fire.
//   - A schedule's progress only moves forward, whatever the clock does.
//   - The schedules of one destination are in one shard, which has them in the order in which they came due.
package schedule

import (
	"hash/crc32"
	"time"

	"github.com/wompmq/womp/internal/container"
)

// Shards is the number of firings that can be under way at once. A slow rule therefore delays few other schedules.
const Shards = 8

// A failed firing is tried again after firstRetry, and then at doubling intervals up to lastRetry.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
	// These two lengthen the interval, so that the tries of many schedules, or of large messages, take little of the server's time.
	retriesPerSecond    = 1000
	retryBytesPerSecond = 16 << 20
)

// A Schedule is a stored message with the times at which it is sent.
type Schedule struct {
	*Definition
	Progress
	Number  uint64 // of its message, which gives it its id
	EntryID uint64 // of the entry that holds its message
	Problem string // why its firing has had to wait; empty if none waits

	started, removed bool
	retryDelay       time.Duration
	timer            container.Timer
	clock            *container.Timers // that the timer was last set on
	inDue            container.Node[Schedule]
}

// Started reports whether the schedule's PUT or transaction has taken effect.
func (s *Schedule) Started() bool { return s.started }

// Removed reports whether the schedule has left its table.
func (s *Schedule) Removed() bool { return s.removed }

// Totals describes all the schedules of a table.
type Totals struct {
	Schedules int   // that have started
	Waiting   int   // that have a Problem
	Firings   int64 // since the table was made
}

// A Table has a broker's schedules.
type Table struct {
	wall, steady *container.Timers
	wake         func(shard int)

	byNumber     container.Map[uint64, *Schedule]
	due          [Shards]container.List[Schedule]
	totals       Totals
	destinations int
}

// NewTable returns an empty table. It calls wake whenever a shard gets a due schedule.
func NewTable(wall, steady *container.Timers, wake func(shard int)) *Table {
	return &Table{wall: wall, steady: steady, wake: wake}
}

// Destinations returns the sum of the destinations that each schedule names, including the schedules that have not started.
func (t *Table) Destinations() int { return t.destinations }

// Totals counts the schedules and their firings.
func (t *Table) Totals() Totals { return t.totals }

// Find returns the schedule whose message has that number, or nil.
func (t *Table) Find(number uint64) *Schedule { return t.byNumber.Get(number) }

// Add takes a schedule, which does not fire until it is started.
func (t *Table) Add(s *Schedule) {
	s.timer.Fire = func() {
		shard := crc32.ChecksumIEEE([]byte(s.Destination)) % Shards
		t.due[shard].PushBack(&s.inDue, s)
		t.wake(int(shard))
	}
	t.byNumber.Set(s.Number, s)
	t.destinations += s.Destinations()
}

// Start has a schedule wait for the time of its next firing.
func (t *Table) Start(s *Schedule) {
	s.started = true
	t.totals.Schedules++
	t.awaitNext(s)
}

func (t *Table) awaitNext(s *Schedule) {
	s.clock = t.wall
	t.wall.Set(&s.timer, s.Next)
}

// TakeDue returns a shard's first due schedule, or nil. The caller then calls Fired, Failed or Remove.
func (t *Table) TakeDue(shard int) *Schedule {
	s := t.due[shard].Front()
	if s != nil {
		s.inDue.Remove()
	}
	return s
}

// Fired follows a firing, and reports whether there are more. If not, the caller removes the schedule.
func (t *Table) Fired(s *Schedule) (more bool) {
	t.totals.Firings++
	t.clearProblem(s)
	s.Progress, more = s.Following(s.Progress, t.wall.Now())
	if more {
		t.awaitNext(s)
	}
	return more
}

// Failed has a firing tried again later. The schedule's message has that size.
func (t *Table) Failed(s *Schedule, problem string, bytes int) {
	if s.Problem == "" {
		t.totals.Waiting++
	}
	s.Problem, s.retryDelay, s.clock = problem, min(max(2*s.retryDelay, firstRetry), lastRetry), t.steady
	forNumber := time.Duration(t.totals.Waiting) * time.Second / retriesPerSecond
	forSize := time.Duration(bytes) * time.Second / retryBytesPerSecond
	t.steady.After(max(s.retryDelay, forNumber, forSize), &s.timer)
}

func (t *Table) clearProblem(s *Schedule) {
	if s.Problem != "" {
		t.totals.Waiting--
	}
	s.Problem, s.retryDelay = "", 0
}

// Remove forgets a schedule, wherever it is.
func (t *Table) Remove(s *Schedule) {
	if s.started {
		t.totals.Schedules--
		s.clock.Stop(&s.timer)
	}
	t.clearProblem(s)
	s.removed = true
	s.inDue.Remove()
	t.byNumber.Delete(s.Number)
	t.destinations -= s.Destinations()
}
