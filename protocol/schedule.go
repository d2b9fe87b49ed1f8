package protocol

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// Schedule makes a PUT store its message, and send a copy at each of these times. It needs At, Every or Cron.
// The message's Delay is added to each time.
type Schedule struct {
	// At is the time of the first firing. With Cron, no firing comes before it.
	At time.Time
	// Every is the interval between firings. Without At, Cron or a Delay, the first comes after one interval.
	Every time.Duration
	// Count is the number of firings, or 0 for no limit. With both Cron and Every, each time of Cron starts that many.
	Count int
	// Cron has the five fields of a crontab: minute, hour, day of the month, month and day of the week.
	Cron string
	// TimeZone is the IANA name of the zone in which Cron is read. The default is UTC.
	TimeZone string
}

// ScheduleStats describes a schedule. Times are milliseconds since 1970, and durations are milliseconds.
type ScheduleStats struct {
	ID          string `json:"id"` // the message-id that its PUT was given
	Destination string `json:"destination"`
	User        string `json:"user"`
	Created     int64  `json:"created"`
	Next        int64  `json:"next"` // it is in the past while a firing waits
	Every       int64  `json:"every"`
	Count       int64  `json:"count"`
	Cron        string `json:"cron"`
	TimeZone    string `json:"time-zone"`
	Delay       int64  `json:"delay"`
	Fired       int64  `json:"fired"`
	Bytes       int64  `json:"bytes"`
	Problem     string `json:"problem"` // why a firing waits
}

func (s *ScheduleStats) fields() []statField {
	return []statField{
		{name: "id", text: &s.ID},
		{name: "destination", text: &s.Destination},
		{name: "user", text: &s.User},
		{name: "created", number: &s.Created},
		{name: "next", number: &s.Next},
		{name: "every", number: &s.Every},
		{name: "count", number: &s.Count},
		{name: "cron", text: &s.Cron},
		{name: "time-zone", text: &s.TimeZone},
		{name: "delay", number: &s.Delay},
		{name: "fired", number: &s.Fired},
		{name: "bytes", number: &s.Bytes},
		{name: "problem", text: &s.Problem},
	}
}

// scheduleHeaders are the headers of a PUT that fill in its Schedule. They are not in a headerSet, because few
// requests have them. In the classic spelling, elements with these names are the application's own.
var scheduleHeaders = []string{"at", "every", "count", "cron", "time-zone"}

func isScheduleHeader(name string) bool { return slices.Contains(scheduleHeaders, name) }

// headerNames returns the names in a set of the command's headers, and those of its headers that no set holds.
func (c Command) headerNames(set headerSet) []string {
	if c == Put {
		return append(set.names(), scheduleHeaders...)
	}
	return set.names()
}

const (
	timeForms = "a time such as 2030-01-31T08:00:00Z or 2030-01-31T09:00:00+01:00, or milliseconds since 1970, up to the year 9999"
	// lastMillisecond ends the year 9999.
	lastMillisecond = 253_402_300_799_999
)

// setSchedule reads the trimmed value of one of the scheduleHeaders. An empty value is as good as none.
func (r *Request) setSchedule(name, value string) *Error {
	if value == "" {
		return nil
	}
	if r.Schedule == nil {
		r.Schedule = new(Schedule)
	}
	s, ok, want := r.Schedule, true, ""
	switch name {
	case "at":
		s.At, ok = parseTime(value)
		want = timeForms
	case "every":
		s.Every, ok = parseDuration(value)
		ok, want = ok && s.Every > 0, "above 0, in "+durationForms
	case "count":
		var n uint64
		n, ok = parseNumber(value, 1, math.MaxInt32)
		s.Count, want = int(n), "1 to 2147483647"
	case "cron":
		s.Cron = value
	default:
		s.TimeZone = value
	}
	if !ok {
		return Errorf(BadHeader, "%s is %s; it must be %s", name, quote(value), want)
	}
	return nil
}

func parseTime(s string) (time.Time, bool) {
	if n, ok := parseNumber(s, 0, lastMillisecond); ok {
		return time.UnixMilli(int64(n)), true
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(s))
	return t, err == nil && isInRange(t)
}

func isInRange(t time.Time) bool {
	return !t.Before(time.UnixMilli(0)) && !t.After(time.UnixMilli(lastMillisecond))
}

// check refuses a schedule whose headers do not go together. The server checks the cron expression and the zone.
func (s *Schedule) check() *Error {
	repeats := s.Every != 0 || s.Cron != ""
	switch {
	case !s.At.IsZero() && !isInRange(s.At):
		return Errorf(BadHeader, "at is %v; it must be in the years 1970 to 9999", s.At)
	case s.Every < 0 || s.Every > maxDuration:
		return Errorf(BadHeader, "every is %v; it must be above 0, and at most 36500d", s.Every)
	case s.Count < 0 || s.Count > math.MaxInt32:
		return Errorf(BadHeader, `count is "%d"; it must be 1 to 2147483647`, s.Count)
	case !xmlscan.IsText(s.Cron) || !xmlscan.IsText(s.TimeZone):
		return notText("cron or time-zone")
	case s.Count != 0 && !repeats:
		return Errorf(BadHeader, "count needs every or cron, which say when the message is repeated")
	case s.TimeZone != "" && s.Cron == "":
		return Errorf(BadHeader, "time-zone needs cron; at has its own offset, and every does not depend on a zone")
	case s.At.IsZero() && !repeats:
		return Errorf(BadHeader, "a schedule needs at, every or cron")
	}
	return nil
}

func appendSchedule(dst []byte, s *Schedule) []byte {
	if !s.At.IsZero() {
		dst = appendNumber(dst, "<at>", s.At.UnixMilli(), "</at>")
	}
	if s.Every != 0 {
		dst = appendNumber(dst, "<every>", milliseconds(s.Every), "</every>")
	}
	if s.Count != 0 {
		dst = appendNumber(dst, "<count>", int64(s.Count), "</count>")
	}
	dst = appendText(dst, "<cron>", s.Cron, "</cron>")
	return appendText(dst, "<time-zone>", s.TimeZone, "</time-zone>")
}

// readScheduleHeader reads one of the scheduleHeaders in the standard spelling.
func (p *requestReader) readScheduleHeader(name string) {
	p.noteAttribute()
	value := trim(p.text(name))
	if p.err == nil && slices.ContainsFunc(p.schedule, func(given Param) bool { return given.Name == name }) {
		p.refuse(Errorf(BadHeader, "the header %q is given twice", name))
	}
	if p.err == nil && value != "" {
		p.schedule = append(p.schedule, Param{name, value})
	}
}
