package xsd

import (
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/xslt/internal/errcode"
)

const (
	maxYear = 999_999_999
	// maxZone is the greatest offset of a timezone, in minutes.
	maxZone = 14 * 60
	// zoneBias is added to a stored offset, so that zero means no timezone.
	zoneBias = 1024
)

// layouts gives the lexical form of each calendar type, without the timezone.
var layouts = [...]string{
	DateTime: "Y-M-DTh:m:s", DateTimeStamp: "Y-M-DTh:m:s", Date: "Y-M-D", Time: "h:m:s",
	GYearMonth: "Y-M", GYear: "Y", GMonthDay: "--M-D", GDay: "---D", GMonth: "--M",
}

// Zone is a timezone, or the lack of one.
type Zone struct {
	Minutes int // east of UTC
	Present bool
}

// NewDateTime returns the xs:dateTimeStamp of a moment, in the moment's timezone.
func NewDateTime(moment time.Time) Atomic {
	_, offset := moment.Zone()
	zone := Zone{offset / 60, true}
	return NewCalendar(DateTimeStamp, moment.UTC().Add(time.Duration(zone.Minutes)*time.Minute), zone)
}

// NewCalendar returns a value of a calendar type. The wall clock is given as a
// time in UTC. The fields that t lacks get the values that comparison needs.
func NewCalendar(t Type, wall time.Time, zone Zone) Atomic {
	year, month, day := wall.Date()
	if year < -maxYear || year > maxYear {
		failDateOverflow()
	}
	switch t {
	case DateTime, DateTimeStamp:
	case Time:
		wall = time.Date(1972, 12, 31, wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), time.UTC)
	case Date:
		wall = midnight(year, month, day)
	case GYearMonth:
		wall = midnight(year, month, 1)
	case GYear:
		wall = midnight(year, 1, 1)
	case GMonthDay:
		wall = midnight(1972, month, day)
	case GDay:
		wall = midnight(1972, 12, day)
	case GMonth:
		wall = midnight(1972, month, 1)
	}
	a := Atomic{head: uint64(t) | uint64(wall.Nanosecond())<<32, n: wall.Unix()}
	if zone.Present {
		a.head |= uint64(zone.Minutes+zoneBias) << 16
	}
	return a
}

func failDateOverflow() { errcode.Raise("FODT0001", "the year of the result is beyond %d", maxYear) }

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func daysIn(year int, month time.Month) int { return midnight(year, month+1, 0).Day() }

// Wall returns the fields of a calendar value as a time in UTC.
func (a Atomic) Wall() time.Time { return time.Unix(a.n, int64(a.detail())).UTC() }

// Zone returns the timezone of a calendar value.
func (a Atomic) Zone() Zone {
	if stored := int(uint16(a.head >> 16)); stored != 0 {
		return Zone{stored - zoneBias, true}
	}
	return Zone{}
}

// ZoneOf returns the timezone whose offset is an xs:dayTimeDuration.
func ZoneOf(offset Atomic) Zone {
	if offset.detail() != 0 || offset.n%60 != 0 || magnitude(offset.n) > maxZone*60 {
		errcode.Raise("FODT0003", "%s is not a timezone, which is whole minutes from -PT14H to PT14H", offset)
	}
	return Zone{int(offset.n / 60), true}
}

// InZone is fn:adjust-dateTime-to-timezone, for dates and times too.
func (a Atomic) InZone(zone Zone) Atomic {
	wall := a.Wall()
	if zone.Present && a.Zone().Present {
		wall = wall.Add(time.Duration(zone.Minutes-a.Zone().Minutes) * time.Minute)
	}
	return NewCalendar(a.Type().Primitive(), wall, zone)
}

func (a Atomic) unixSeconds() int64 { return a.n - int64(a.Zone().Minutes)*60 }

// instant returns the seconds since 1970 as a decimal.
func (a Atomic) instant() Atomic { return joinSeconds(a.unixSeconds(), a.detail()) }

// moved adds a duration to a calendar value, or subtracts the duration.
func (a Atomic) moved(op Op, duration Atomic) Atomic {
	length, t := duration.length(), a.Type().Primitive()
	if op == Subtract {
		length = negateDecimal(length)
	}
	if duration.Type() == DayTimeDuration {
		seconds, nanoseconds, _ := splitSeconds(length)
		if t == Time {
			seconds %= secondsPerDay
		}
		return NewCalendar(t, time.Unix(a.n+seconds, int64(a.detail()+nanoseconds)).UTC(), a.Zone())
	}
	if magnitude(length.n) > 2*12*maxYear {
		failDateOverflow()
	}
	wall := a.Wall()
	year, month, day := wall.Date()
	year, month = year+int(length.n/12), month+time.Month(length.n%12)
	clock := wall.Sub(midnight(wall.Date()))
	return NewCalendar(t, midnight(year, month, min(day, daysIn(year, month))).Add(clock), a.Zone())
}

func leadingDigits(s string) string {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i]
}

func twoDigits(s string) (n int, ok bool) {
	if len(s) < 2 || !isDigit(s[0]) || !isDigit(s[1]) {
		return 0, false
	}
	return int(s[0]-'0')*10 + int(s[1]-'0'), true
}

func parseZone(s string) (zone Zone, ok bool) {
	if s == "" || s == "Z" {
		return Zone{0, s == "Z"}, true
	}
	if len(s) != len("+00:00") || s[0] != '+' && s[0] != '-' || s[3] != ':' {
		return Zone{}, false
	}
	hours, hoursOK := twoDigits(s[1:])
	minutes, minutesOK := twoDigits(s[4:])
	zone = Zone{hours*60 + minutes, true}
	ok = hoursOK && minutesOK && minutes < 60 && zone.Minutes <= maxZone
	if s[0] == '-' {
		zone.Minutes = -zone.Minutes
	}
	return zone, ok
}

func parseCalendar(s string, t Type) (Atomic, failure) {
	const twoDigitFields = "MDhms"
	year, fields, nanoseconds := 1972, [len(twoDigitFields)]int{12, 1}, 0
	for _, symbol := range []byte(layouts[t]) {
		switch field := strings.IndexByte(twoDigitFields, symbol); {
		case field >= 0:
			n, ok := twoDigits(s)
			if !ok {
				return Atomic{}, invalidValue
			}
			fields[field], s = n, s[2:]
		case symbol == 'Y':
			unsigned := strings.TrimPrefix(s, "-")
			digits := leadingDigits(unsigned)
			if len(digits) < 4 || len(digits) > 4 && digits[0] == '0' {
				return Atomic{}, invalidValue
			}
			end := len(s) - len(unsigned) + len(digits)
			year, _ = strconv.Atoi(s[:end]) // an error of range gives the nearest int
			s = s[end:]
		case s == "" || s[0] != symbol:
			return Atomic{}, invalidValue
		default:
			s = s[1:]
		}
	}
	if strings.HasSuffix(layouts[t], "s") && len(s) > 1 && s[0] == '.' && isDigit(s[1]) {
		digits := leadingDigits(s[1:])
		nanoseconds, s = parseNanoseconds(digits), s[1+len(digits):]
	}
	month, day, hour, minute, second := time.Month(fields[0]), fields[1], fields[2], fields[3], fields[4]
	zone, ok := parseZone(s)
	endOfDay := hour == 24 && minute == 0 && second == 0 && nanoseconds == 0
	if !ok || month < 1 || month > 12 || day < 1 || day > daysIn(year%400, month) ||
		hour > 23 && !endOfDay || minute > 59 || second > 59 || t == DateTimeStamp && !zone.Present {
		return Atomic{}, invalidValue
	}
	if year < -maxYear || year > maxYear || year == maxYear && endOfDay {
		return Atomic{}, dateOverflow
	}
	return NewCalendar(t, time.Date(year, month, day, hour, minute, second, nanoseconds, time.UTC), zone), ""
}

func appendPadded(text []byte, n, width int) []byte {
	if n < 0 {
		text, n = append(text, '-'), -n
	}
	for ; width > 1 && int64(n) < powersOfTen[width-1]; width-- {
		text = append(text, '0')
	}
	return strconv.AppendInt(text, int64(n), 10)
}

func (a Atomic) formatCalendar() string {
	text, wall := make([]byte, 0, 48), a.Wall()
	for _, symbol := range []byte(layouts[a.Type()]) {
		switch symbol {
		case 'Y':
			text = appendPadded(text, wall.Year(), 4)
		case 'M':
			text = appendPadded(text, int(wall.Month()), 2)
		case 'D':
			text = appendPadded(text, wall.Day(), 2)
		case 'h':
			text = appendPadded(text, wall.Hour(), 2)
		case 'm':
			text = appendPadded(text, wall.Minute(), 2)
		case 's':
			text = appendFraction(appendPadded(text, wall.Second(), 2), wall.Nanosecond())
		default:
			text = append(text, symbol)
		}
	}
	if zone := a.Zone(); zone.Present {
		text = wall.In(time.FixedZone("", zone.Minutes*60)).AppendFormat(text, "Z07:00")
	}
	return string(text)
}
