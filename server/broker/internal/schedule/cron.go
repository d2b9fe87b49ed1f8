package schedule

import (
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the binary is static, and may run where the system has no zones

	"github.com/netresearch/go-cron"

	"github.com/wompmq/womp/protocol"
)

// The search is long enough to find a 29 February, which is once eight years after the last.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).
	WithMaxSearchYears(8)

const (
	cronForms = `five fields, which are minute, hour, day of the month, month and day of the week, as in "30 2 * * MON-FRI"`
	allHours  = 1<<24 - 1
	// maxCronBytes is enough to list every value of every field.
	maxCronBytes = 512
	// maxClockChange is longer than any change of daylight saving time.
	maxClockChange = 3 * time.Hour
)

// A cronTimes is a cron expression in a time zone.
//
// The expression is evaluated on civil time, which is what the zone's clocks show, written as if it were UTC.
// Each match is then turned into the moments at which the clocks show it.
type cronTimes struct {
	fields *cron.SpecSchedule
	zone   *time.Location
}

func parseCron(expression, zoneName string) (*cronTimes, *protocol.Error) {
	zone, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	if len(expression) > maxCronBytes {
		return nil, protocol.Errorf(protocol.BadHeader, "cron has %d bytes; it may have at most %d", len(expression), maxCronBytes)
	}
	if strings.Contains(expression, "=") {
		return nil, protocol.Errorf(protocol.BadHeader, "cron is %.80q; give its zone as time-zone", expression)
	}
	parsed, parseErr := cronParser.Parse(strings.ToLower(expression))
	if parseErr != nil {
		return nil, protocol.Errorf(protocol.BadHeader, "cron is %.80q: %.200s; it must have %s", expression, parseErr, cronForms)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, protocol.Errorf(protocol.BadHeader, "cron is %.80q; it must have %s, and an interval is given as every", expression, cronForms)
	}
	fields.Location = time.UTC
	return &cronTimes{fields, zone}, nil
}

// zones holds each *time.Location that has been loaded, by name. Loading one reads a file.
var zones sync.Map

func loadZone(name string) (*time.Location, *protocol.Error) {
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name != "" && path.Clean(name) != name {
		return nil, protocol.Errorf(protocol.BadHeader, `time-zone is %.80q; it must be a name such as "Europe/Amsterdam" or "UTC"`, name)
	}
	zones.Store(strings.Clone(name), zone)
	return zone, nil
}

// after returns the first time that is later than t, if there is any.
func (c *cronTimes) after(t time.Time) (next time.Time, found bool) {
	// If the clocks are about to go back, a civil time that has passed may come again.
	civil := t.UTC().Add(min(c.offsetAt(t), c.offsetAt(t.Add(maxClockChange))))
	for civil = c.fields.Next(civil); !civil.IsZero(); civil = c.fields.Next(civil) {
		moments := c.moments(civil)
		for _, moment := range moments {
			if moment.After(t) && (!found || moment.Before(next)) {
				next, found = moment, true
			}
		}
		if len(moments) > 0 && moments[0].After(t) {
			break
		}
	}
	return next, found
}

// moments returns the times at which a civil time fires, in order. An expression that matches every hour
// follows the clocks as they change. Any other fires once, whether the clocks skip or repeat its time.
func (c *cronTimes) moments(civil time.Time) []time.Time {
	const day = 24 * time.Hour
	hourly := c.fields.Hour&allHours == allHours
	before, after := c.offsetAt(civil.Add(-day)), c.offsetAt(civil.Add(day))
	first, second := civil.Add(-before), civil.Add(-after)
	firstExists, secondExists := c.offsetAt(first) == before, c.offsetAt(second) == after
	switch {
	case firstExists && secondExists && hourly && before != after:
		return []time.Time{first, second}
	case firstExists:
		return []time.Time{first}
	case secondExists:
		return []time.Time{second}
	case hourly:
		return nil
	}
	change, _ := first.In(c.zone).ZoneBounds()
	return []time.Time{change}
}

func (c *cronTimes) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
