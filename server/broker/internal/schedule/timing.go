package schedule

import (
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
)

// A Definition is what a schedule's PUT asked for. It never changes.
type Definition struct {
	record.Schedule
	cron *cronTimes
	// Flaw says why a stored definition cannot be followed on this server, which may lack its time zone. It is usually nil.
	Flaw *protocol.Error
}

// Check refuses a schedule whose cron expression or time zone is wrong. It needs no lock, and
// loads the zone, so that Define reads no file.
func Check(s *protocol.Schedule) *protocol.Error {
	return Define(record.Schedule{Cron: s.Cron, TimeZone: s.TimeZone}).Flaw
}

// Define reads a definition. The result may have a Flaw.
func Define(stored record.Schedule) *Definition {
	d := &Definition{Schedule: stored}
	if stored.Cron != "" {
		d.cron, d.Flaw = parseCron(stored.Cron, stored.TimeZone)
	}
	return d
}

// Destinations returns the number of destinations that the schedule names. Their names are most of its memory.
func (d *Definition) Destinations() int { return strings.Count(d.Destination, ",") + 1 }

// Work is the most that Define and First together, or Following, cost in the units of package quantum.
func (d *Definition) Work() int {
	if d.Cron == "" {
		return 4
	}
	return 64 + len(d.Cron)
}

// First returns the time of the first firing of a schedule that starts at that time.
func (d *Definition) First(start int64) (int64, *protocol.Error) {
	if d.cron == nil {
		return max(start+d.Delay, 1), nil // a stored time of 0 would mean none
	}
	first, found := d.cronAfter(start + d.Delay - 1)
	if !found {
		return 0, protocol.Errorf(protocol.BadHeader, "cron is %.80q, which matches no date", d.Cron)
	}
	return first, nil
}

// Progress is how far a schedule has come.
type Progress struct {
	Next  int64 // the time at which its next firing is due
	Fired uint64
}

// Following returns the progress after a firing that happens now, or false if that firing is the last.
func (d *Definition) Following(p Progress, now int64) (Progress, bool) {
	due, more := p.Next, true
	now = max(now, due) // the clock may have gone back since the firing came due
	p.Fired++
	switch counted := d.Count > 0; {
	case d.cron == nil && d.Every == 0:
		more = false
	case counted && p.Fired%d.Count == 0 && d.cron != nil && d.Every > 0:
		p.Next, more = d.cronAfter(now) // the next series
	case counted && p.Fired%d.Count == 0:
		more = false
	case counted && d.Every > 0:
		p.Next = due + d.Every
	case counted:
		p.Next, more = d.cronAfter(due)
	case d.Every > 0:
		p.Next = due + ((now-due)/d.Every+1)*d.Every
	default:
		p.Next, more = d.cronAfter(now)
	}
	return p, more
}

// cronAfter returns the first of the cron expression's times, with the delay added, that is later than t.
func (d *Definition) cronAfter(t int64) (int64, bool) {
	next, found := d.cron.after(time.UnixMilli(t - d.Delay))
	return next.UnixMilli() + d.Delay, found
}
