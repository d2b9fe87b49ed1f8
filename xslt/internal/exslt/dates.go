package exslt

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var dates = module{
	"date-time": function(0, 0, func([]*expr.Expr) *expr.Expr {
		return expr.OfString(func(*expr.Context, dom.Node) string { return now().text(hasDate | hasTime) })
	}),
	"date":               dateText(hasDate, func(m moment) string { return m.text(hasDate) }),
	"time":               dateText(hasTime, func(m moment) string { return m.text(hasTime) }),
	"month-name":         dateText(hasMonth, func(m moment) string { return m.Format("January") }),
	"month-abbreviation": dateText(hasMonth, func(m moment) string { return m.Format("Jan") }),
	"day-name":           dateText(hasDate, func(m moment) string { return m.Format("Monday") }),
	"day-abbreviation":   dateText(hasDate, func(m moment) string { return m.Format("Mon") }),

	"year":                 dateNumber(hasYear, moment.schemaYear),
	"month-in-year":        dateNumber(hasMonth, func(m moment) int { return int(m.Month()) }),
	"week-in-year":         dateNumber(hasDate, weekInYear),
	"week-in-month":        dateNumber(hasDate, weekInMonth),
	"day-in-year":          dateNumber(hasDate, moment.YearDay),
	"day-in-month":         dateNumber(hasDay, moment.Day),
	"day-of-week-in-month": dateNumber(hasDate, weekdayInMonth),
	"day-in-week":          dateNumber(hasDate, func(m moment) int { return int(m.Weekday()) + 1 }),
	"hour-in-day":          dateNumber(hasTime, moment.Hour),
	"minute-in-hour":       dateNumber(hasTime, moment.Minute),
	"second-in-minute": ofMoment(hasTime, notANumber, func(m moment) expr.Value {
		return number(float64(m.Second()*1e9+m.Nanosecond()) / 1e9)
	}),
	"leap-year": ofMoment(hasYear, notANumber, func(m moment) expr.Value {
		return expr.Value{Type: expr.Boolean, Truth: time.Date(m.Year(), 12, 31, 0, 0, 0, 0, time.UTC).YearDay() == 366}
	}),

	"add":          ofTwoStrings(add),
	"add-duration": ofTwoStrings(addDurations),
	"difference":   ofTwoStrings(difference),
	"format-date":  ofTwoStrings(formatDate),
	"sum":          function(1, 1, sumDurations),
	"seconds":      function(0, 1, seconds),
	"duration": function(0, 1, func(args []*expr.Expr) *expr.Expr {
		if len(args) == 0 {
			args = []*expr.Expr{seconds(nil)}
		}
		seconds := args[0].Number()
		return expr.OfString(func(c *expr.Context, n dom.Node) string { return duration{seconds: seconds(c, n)}.String() })
	}),
}

var notANumber = number(math.NaN())

func number(f float64) expr.Value { return expr.Value{Type: expr.Number, Num: f} }

func weekInYear(m moment) int     { _, week := m.ISOWeek(); return week }
func weekdayInMonth(m moment) int { return (m.Day()-1)/7 + 1 }

// weekInMonth counts weeks that start on a Monday, from the one with the first day.
func weekInMonth(m moment) int { return (m.Day() + 12 - (int(m.Weekday())+6)%7) / 7 }

// textOrNow compiles an optional date.
func textOrNow(args []*expr.Expr) expr.StringFunc {
	if len(args) > 0 {
		return args[0].Text()
	}
	return func(*expr.Context, dom.Node) string { return now().text(hasDate | hasTime) }
}

// ofMoment returns a function of an optional date that must have certain parts.
func ofMoment(needs parts, otherwise expr.Value, f func(moment) expr.Value) *expr.Function {
	return function(0, 1, func(args []*expr.Expr) *expr.Expr {
		text := textOrNow(args)
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
			if m, ok := parseMoment(text(c, n)); ok && m.parts&needs == needs {
				return f(m)
			}
			return otherwise
		})
	})
}

func dateText(needs parts, f func(moment) string) *expr.Function {
	return ofMoment(needs, expr.Value{Type: expr.String}, func(m moment) expr.Value { return expr.Value{Type: expr.String, Str: f(m)} })
}

func dateNumber(needs parts, f func(moment) int) *expr.Function {
	return ofMoment(needs, notANumber, func(m moment) expr.Value { return number(float64(f(m))) })
}

func ofTwoStrings(f func(a, b string) string) *expr.Function {
	const growth = 8 // the most that format-date makes of one byte of its pattern
	return function(2, 2, func(args []*expr.Expr) *expr.Expr {
		first, second := args[0].Text(), args[1].Text()
		return expr.OfString(func(c *expr.Context, n dom.Node) string {
			a, b := first(c, n), second(c, n)
			c.Tick()
			c.Charge(growth * len(b))
			return f(a, b)
		})
	})
}

func add(date, length string) string {
	m, isDate := parseMoment(date)
	d, isDuration := parseDuration(length)
	if !isDate || !isDuration || m.parts&hasYear == 0 {
		return ""
	}
	m = m.plus(d)
	return m.text(m.parts)
}

func addDurations(first, second string) string {
	a, okA := parseDuration(first)
	b, okB := parseDuration(second)
	if !okA || !okB {
		return ""
	}
	return duration{a.months + b.months, a.seconds + b.seconds}.String()
}

// difference is as precise as the less precise of its dates.
func difference(from, to string) string {
	a, okA := parseMoment(from)
	b, okB := parseMoment(to)
	shared := a.parts & b.parts
	switch {
	case !okA || !okB || shared&hasYear == 0:
		return ""
	case shared&hasMonth == 0:
		return duration{months: float64(12 * (b.Year() - a.Year()))}.String()
	case shared&hasDay == 0:
		return duration{months: float64(12*(b.Year()-a.Year()) + int(b.Month()-a.Month()))}.String()
	case shared&hasTime == 0:
		a.Time = time.Date(a.Year(), a.Month(), a.Day(), 0, 0, 0, 0, time.UTC)
		b.Time = time.Date(b.Year(), b.Month(), b.Day(), 0, 0, 0, 0, time.UTC)
	}
	return duration{seconds: float64(b.Unix()-a.Unix()) + float64(b.Nanosecond()-a.Nanosecond())/1e9}.String()
}

func sumDurations(args []*expr.Expr) *expr.Expr {
	nodes := args[0].Argument().Nodes()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		all := nodes(c, n)
		var total duration
		for _, each := range all {
			c.Tick()
			d, ok := parseDuration(c.StringOf(each))
			if !ok {
				return ""
			}
			total = duration{total.months + d.months, total.seconds + d.seconds}
		}
		if len(all) == 0 {
			return ""
		}
		return total.String()
	})
}

func seconds(args []*expr.Expr) *expr.Expr {
	text := textOrNow(args)
	return expr.OfNumber(func(c *expr.Context, n dom.Node) float64 {
		s := text(c, n)
		if m, ok := parseMoment(s); ok && m.parts&hasYear != 0 {
			return m.seconds()
		}
		if d, ok := parseDuration(s); ok && d.months == 0 {
			return d.seconds
		}
		return math.NaN()
	})
}

// formatDate follows the patterns of Java's SimpleDateFormat, in English.
func formatDate(date, pattern string) string {
	m, ok := parseMoment(date)
	if !ok {
		return ""
	}
	var out strings.Builder
	for quoted := false; pattern != ""; {
		c, length := pattern[0], 1
		switch {
		case strings.HasPrefix(pattern, "''"):
			out.WriteByte(c)
			length++
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			out.WriteByte(c)
		default:
			length = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			out.WriteString(m.field(c, length))
		}
		pattern = pattern[length:]
	}
	return out.String()
}

// field returns "" for a field that m does not have.
func (m moment) field(letter byte, width int) string {
	digits := func(needs parts, n int) string {
		if m.parts&needs != needs {
			return ""
		}
		return fmt.Sprintf("%.*d", min(width, longestDate), n)
	}
	word := func(needs parts, short, long string) string {
		switch {
		case m.parts&needs != needs:
			return ""
		case width < 4:
			return m.Format(short)
		}
		return m.Format(long)
	}
	switch letter {
	case 'G':
		if m.Year() <= 0 {
			return word(hasYear, "BC", "BC")
		}
		return word(hasYear, "AD", "AD")
	case 'y':
		if width == 2 {
			return digits(hasYear, m.schemaYear()%100)
		}
		return digits(hasYear, m.schemaYear())
	case 'M':
		if width > 2 {
			return word(hasMonth, "Jan", "January")
		}
		return digits(hasMonth, int(m.Month()))
	case 'd':
		return digits(hasDay, m.Day())
	case 'D':
		return digits(hasDate, m.YearDay())
	case 'E':
		return word(hasDate, "Mon", "Monday")
	case 'F':
		return digits(hasDate, weekdayInMonth(m))
	case 'w':
		return digits(hasDate, weekInYear(m))
	case 'W':
		return digits(hasDate, weekInMonth(m))
	case 'a':
		return word(hasTime, "PM", "PM")
	case 'H':
		return digits(hasTime, m.Hour())
	case 'k':
		return digits(hasTime, (m.Hour()+23)%24+1)
	case 'K':
		return digits(hasTime, m.Hour()%12)
	case 'h':
		return digits(hasTime, (m.Hour()+11)%12+1)
	case 'm':
		return digits(hasTime, m.Minute())
	case 's':
		return digits(hasTime, m.Second())
	case 'S':
		return digits(hasTime, m.Nanosecond()/1e6)
	case 'z':
		return "GMT" + strings.TrimPrefix(m.zone, "Z")
	case 'Z':
		return m.Format("-0700")
	case 'X':
		return m.zone
	}
	return ""
}
