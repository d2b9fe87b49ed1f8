package fn

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	defineOptional("fn:parse-ietf-date($s as xs:string?) as xs:dateTime?", parseIETFDate)
}

const monthNames = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

var zoneHours = map[string]int{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

// ietfForms are the form of email and the form of C's asctime. They match text
// in lower case whose whitespace is collapsed.
var ietfForms = sync.OnceValue(func() [2]*regexp.Regexp {
	const (
		weekday   = `^(?:(?:mon|tue|wed|thu|fri|sat|sun|monday|tuesday|wednesday|thursday|friday|saturday|sunday),? )?`
		separator = `(?: | ?- ?)`
		day       = `(?P<day>\d\d?)`
		month     = `(?P<month>` + monthNames + `)`
		year      = `(?P<year>\d\d|\d{4})`
		zoneName  = `utc?|gmt|[ecmp][sd]t`
		offset    = `(?P<sign>[-+])(?P<zoneHour>\d\d?):?(?P<zoneMinute>\d\d)?(?: ?\( ?(?:` + zoneName + `) ?\))?`
		clock     = `(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?(?: ?(?:(?P<zone>` + zoneName + `)|` + offset + `))?`
	)
	return [2]*regexp.Regexp{
		regexp.MustCompile(weekday + day + separator + month + separator + year + " " + clock + "$"),
		regexp.MustCompile(weekday + month + separator + day + " " + clock + " " + year + "$"),
	}
})

func parseIETFDate(a expr.Args, s xsd.Atomic) xsd.Atomic {
	const longestDate = 1024
	text := xsd.Collapse(&a.Budget, s.Text())
	for _, form := range ietfForms() {
		match := form.FindStringSubmatch(strings.ToLower(text[:min(len(text), longestDate)]))
		if match == nil || len(text) > longestDate {
			continue
		}
		part := func(name string) string { return match[form.SubexpIndex(name)] }
		zone := fmt.Sprintf("%+03d:00", zoneHours[part("zone")])
		if part("sign") != "" {
			zone = fmt.Sprintf("%s%02s:%02s", part("sign"), part("zoneHour"), part("zoneMinute"))
		}
		year := part("year")
		if len(year) == 2 {
			year = "19" + year
		}
		lexical := fmt.Sprintf("%s-%02d-%02sT%02s:%s:%s%s", year, strings.Index(monthNames, part("month"))/4+1, part("day"),
			part("hour"), part("minute"), cmp.Or(part("second"), "00"), zone)
		if moment, valid := xsd.TryCast(&a.Budget, xsd.NewString(lexical), xsd.DateTime); valid {
			return moment
		}
	}
	errcode.Raise("FORG0010", `%.100q is not a date such as "Fri, 06 Jun 2025 14:30:00 GMT"`, text)
	return xsd.Atomic{}
}
