package exslt

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// parts is the set of fields that one of XML Schema's date types has.
type parts uint8

const (
	hasYear parts = 1 << iota
	hasMonth
	hasDay
	hasTime

	hasDate = hasYear | hasMonth | hasDay
)

// moment is a date, a time or both. The fields that it lacks are those of the
// start of a leap year, and with no zone it counts as UTC.
type moment struct {
	time.Time
	parts parts
	zone  string // as written
}

const longestDate = 64

var (
	zoneSyntax = regexp.MustCompile(`(Z|[+-](0\d|1[0-4]):[0-5]\d)$`)
	// Each has a year, a month, a day and a time, of which some are empty.
	momentSyntaxes = []*regexp.Regexp{
		regexp.MustCompile(`^(-?(?:[1-9]\d{4,8}|\d{4}))(?:-(\d\d)(?:-(\d\d)(?:T(\d\d:\d\d:\d\d(?:\.\d+)?))?)?)?$`),
		regexp.MustCompile(`^()()()(\d\d:\d\d:\d\d(?:\.\d+)?)$`),
		regexp.MustCompile(`^()--(\d\d)(?:--|-(\d\d))?()$`),
		regexp.MustCompile(`^()()---(\d\d)()$`),
	}
	durationSyntax = regexp.MustCompile(`^(-?)P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d*)?|\.\d+)S)?)?$`)
)

func parseMoment(s string) (m moment, ok bool) {
	if s = dom.Trim(s); len(s) > longestDate {
		return m, false
	}
	m.zone = zoneSyntax.FindString(s)
	var fields []string
	for i := 0; i < len(momentSyntaxes) && fields == nil; i++ {
		fields = momentSyntaxes[i].FindStringSubmatch(strings.TrimSuffix(s, m.zone))
	}
	if fields == nil {
		return m, false
	}
	date := [...]int{2000, 1, 1}
	for i, field := range fields[1:4] {
		if field != "" {
			m.parts |= 1 << i
			date[i], _ = strconv.Atoi(field)
		}
	}
	if date[0] == 0 {
		return m, false
	}
	if date[0] < 0 {
		date[0]++ // XML Schema has no year zero
	}
	location := time.UTC
	if zone, err := time.Parse("Z07:00", m.zone); err == nil {
		_, offset := zone.Zone()
		location = time.FixedZone("", offset)
	}
	m.Time = time.Date(date[0], time.Month(date[1]), date[2], 0, 0, 0, 0, location)
	if int(m.Month()) != date[1] || m.Day() != date[2] {
		return m, false
	}
	if fields[4] != "" {
		clock, err := time.Parse(time.TimeOnly, fields[4])
		if err != nil {
			return m, false
		}
		m.parts |= hasTime
		m.Time = m.Add(clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))
	}
	return m, true
}

func now() moment {
	t := time.Now().Truncate(time.Second)
	return moment{t, hasDate | hasTime, t.Format("Z07:00")}
}

func (m moment) schemaYear() int {
	if m.Year() <= 0 {
		return m.Year() - 1
	}
	return m.Year()
}

// text writes some parts of m, which start at the year or are the time alone.
func (m moment) text(p parts) string {
	const clock = "15:04:05.999999999"
	if p == hasTime {
		return m.Format(clock) + m.zone
	}
	s := fmt.Sprintf("%.4d", m.schemaYear())
	switch {
	case p&hasTime != 0:
		s += m.Format("-01-02T" + clock)
	case p&hasDay != 0:
		s += m.Format("-01-02")
	case p&hasMonth != 0:
		s += m.Format("-01")
	}
	return s + m.zone
}

func (m moment) seconds() float64 { return float64(m.Unix()) + float64(m.Nanosecond())/1e9 }

// plus adds months first, keeping the day within the month, and then seconds.
func (m moment) plus(d duration) moment {
	first := m.AddDate(0, int(d.months), 1-m.Day())
	t := first.AddDate(0, 0, min(m.Day(), first.AddDate(0, 1, -1).Day())-1)
	whole, fraction := math.Modf(d.seconds)
	m.Time = time.Unix(t.Unix()+int64(whole), int64(t.Nanosecond())+1000*int64(math.Round(fraction*1e6))).In(t.Location())
	switch {
	case math.Mod(d.seconds, secondsInDay) != 0:
		m.parts = hasDate | hasTime
	case d.seconds != 0:
		m.parts |= hasDate
	case math.Mod(d.months, 12) != 0:
		m.parts |= hasMonth
	}
	return m
}

const secondsInDay = 24 * 60 * 60

type duration struct{ months, seconds float64 }

// valid reports whether d can be written, and is of a size that dates can take.
func (d duration) valid() bool {
	return d.months*d.seconds >= 0 && math.Abs(d.months) < math.MaxInt32 && math.Abs(d.seconds) < 1e16
}

func parseDuration(s string) (d duration, ok bool) {
	if s = dom.Trim(s); len(s) > longestDate || strings.HasSuffix(s, "P") || strings.HasSuffix(s, "T") {
		return d, false
	}
	fields := durationSyntax.FindStringSubmatch(s)
	if fields == nil {
		return d, false
	}
	number := func(i int) float64 {
		f, _ := strconv.ParseFloat(fields[1]+"0"+fields[i], 64)
		return f
	}
	d = duration{12*number(2) + number(3), secondsInDay*number(4) + 3600*number(5) + 60*number(6) + number(7)}
	return d, d.valid()
}

// String returns "" for a duration that is not valid.
func (d duration) String() string {
	if !d.valid() {
		return ""
	}
	field := func(f float64, unit string) string {
		if f == 0 {
			return ""
		}
		return strconv.FormatFloat(f, 'f', -1, 64) + unit
	}
	months, seconds := math.Abs(d.months), math.Abs(d.seconds)
	// Rounding comes first, so that it carries into the minutes.
	whole, fraction := math.Modf(seconds)
	seconds = whole + math.Round(fraction*1e6)/1e6
	s := field(math.Floor(months/12), "Y") + field(math.Mod(months, 12), "M") + field(math.Floor(seconds/secondsInDay), "D")
	seconds = math.Mod(seconds, secondsInDay)
	if clock := field(math.Floor(seconds/3600), "H") + field(math.Floor(math.Mod(seconds, 3600)/60), "M") +
		field(math.Round(math.Mod(seconds, 60)*1e6)/1e6, "S"); clock != "" {
		s += "T" + clock
	}
	switch {
	case s == "":
		return "P0D"
	case d.months < 0 || d.seconds < 0:
		return "-P" + s
	}
	return "P" + s
}
