package fn

import (
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	for name, t := range map[string]xsd.Type{"dateTime": xsd.DateTime, "date": xsd.Date, "time": xsd.Time} {
		defineCalendarFunctions(name, t)
	}
	expr.Define("fn:implicit-timezone() as xs:dayTimeDuration", func(expr.Args) expr.Value {
		return expr.AtomicValue(xsd.NewDayTimeDuration(0))
	})
	expr.Define("fn:dateTime($date as xs:date?, $time as xs:time?) as xs:dateTime?", dateTime)

	defineOptional("fn:years-from-duration($d as xs:duration?) as xs:integer?", func(_ expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.NewInteger(d.Months() / 12)
	})
	defineOptional("fn:months-from-duration($d as xs:duration?) as xs:integer?", func(_ expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.NewInteger(d.Months() % 12)
	})
	defineOptional("fn:days-from-duration($d as xs:duration?) as xs:integer?", func(a expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.NewInteger(wholeSeconds(&a.Budget, d) / 86400)
	})
	defineOptional("fn:hours-from-duration($d as xs:duration?) as xs:integer?", func(a expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.NewInteger(wholeSeconds(&a.Budget, d) / 3600 % 24)
	})
	defineOptional("fn:minutes-from-duration($d as xs:duration?) as xs:integer?", func(a expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.NewInteger(wholeSeconds(&a.Budget, d) / 60 % 60)
	})
	defineOptional("fn:seconds-from-duration($d as xs:duration?) as xs:decimal?", func(a expr.Args, d xsd.Atomic) xsd.Atomic {
		return xsd.Arithmetic(&a.Budget, xsd.Modulo, d.Seconds(), integer(60))
	})
}

func wholeSeconds(b *budget.Budget, duration xsd.Atomic) int64 {
	seconds, _ := xsd.Cast(b, duration.Seconds(), xsd.Integer).Int64()
	return seconds
}

// defineCalendarFunctions defines the functions for one calendar type.
func defineCalendarFunctions(typeName string, t xsd.Type) {
	parameter := "($value as " + t.String() + "?"
	field := func(name string, get func(time.Time) int) {
		defineOptional("fn:"+name+"-from-"+typeName+parameter+") as xs:integer?", func(_ expr.Args, value xsd.Atomic) xsd.Atomic {
			return integer(get(value.Wall()))
		})
	}
	if t != xsd.Time {
		field("year", time.Time.Year)
		field("month", func(wall time.Time) int { return int(wall.Month()) })
		field("day", time.Time.Day)
	}
	if t != xsd.Date {
		field("hours", time.Time.Hour)
		field("minutes", time.Time.Minute)
		defineOptional("fn:seconds-from-"+typeName+parameter+") as xs:decimal?", func(_ expr.Args, value xsd.Atomic) xsd.Atomic {
			return xsd.NewDecimal(int64(value.Wall().Second())*1e9+int64(value.Wall().Nanosecond()), 9)
		})
	}
	defineOptional("fn:timezone-from-"+typeName+parameter+") as xs:dayTimeDuration?", func(_ expr.Args, value xsd.Atomic) xsd.Atomic {
		if !value.Zone().Present {
			return xsd.Atomic{}
		}
		return xsd.NewDayTimeDuration(int64(value.Zone().Minutes) * 60)
	})
	defineOptional("fn:adjust-"+typeName+"-to-timezone"+parameter+", $zone as xs:dayTimeDuration? := implicit-timezone()) as "+t.String()+"?",
		func(a expr.Args, value xsd.Atomic) xsd.Atomic {
			if a.IsEmpty(1) {
				return value.InZone(xsd.Zone{})
			}
			return value.InZone(xsd.ZoneOf(a.Atomic(1)))
		})
	current := t
	if t == xsd.DateTime {
		current = xsd.DateTimeStamp
	}
	expr.Define("fn:current-"+typeName+"() as "+current.String(), func(a expr.Args) expr.Value {
		return expr.AtomicValue(xsd.NewCalendar(current, a.Now().UTC().Truncate(time.Millisecond), xsd.Zone{Present: true}))
	})
}

func dateTime(a expr.Args) expr.Value {
	if a.IsEmpty(0) || a.IsEmpty(1) {
		return expr.Empty
	}
	date, clock := a.Atomic(0), a.Atomic(1)
	zone := date.Zone()
	if !zone.Present {
		zone = clock.Zone()
	} else if clock.Zone().Present && clock.Zone() != zone {
		errcode.Raise("FORG0008", "the date %s and the time %s have different timezones", date, clock)
	}
	sinceMidnight := clock.Wall().Sub(clock.Wall().Truncate(24 * time.Hour))
	return expr.AtomicValue(xsd.NewCalendar(xsd.DateTime, date.Wall().Add(sinceMidnight), zone))
}
