package fn

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"
	_ "time/tzdata" // for a host without the IANA database, such as a bare container

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/numeral"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// bytesPerPictureByte bounds what a picture takes while it is read, and what it adds to the result.
const bytesPerPictureByte = 32

func init() {
	expr.Define("fn:default-language() as xs:language", func(expr.Args) expr.Value {
		return expr.AtomicValue(xsd.NewText(xsd.Language, "en"))
	})
	expr.Define("fn:format-integer($value as xs:integer?, $picture as xs:string, $language as xs:string? := ()) as xs:string", formatInteger)
	expr.DefineCompiled("fn:format-number($value as xs:numeric?, $picture as xs:string, $format as xs:string? := ()) as xs:string", compileFormatNumber)
	for _, name := range [...]string{"dateTime", "date", "time"} {
		start := "fn:format-" + name + "($value as xs:" + name + "?, $picture as xs:string"
		defineOptional(start+") as xs:string?", func(a expr.Args, value xsd.Atomic) xsd.Atomic {
			return xsd.NewString(numeral.Moment{Value: value, Calendar: "AD"}.Format(&a.Budget, a.String(1)))
		})
		defineOptional(start+", $language as xs:string?, $calendar as xs:string?, $place as xs:string?) as xs:string?", formatMoment)
	}
}

func formatInteger(a expr.Args) expr.Value {
	a.Charge(bytesPerPictureByte * len(a.String(1)))
	picture, err := numeral.ParseIntegerPicture(a.String(1))
	if err != nil {
		errcode.Raise("FODF1310", "the picture %.100q of format-integer() is wrong: %v", a.String(1), err)
	}
	if a.IsEmpty(0) {
		return expr.StringValue("")
	}
	return chargedString(a.Context, picture.Format(a.Atomic(0)))
}

func chargedString(c *expr.Context, s string) expr.Value {
	c.Charge(len(s))
	return expr.StringValue(s)
}

// resolveName resolves an EQName, whose default namespace is none. It returns
// nil if the text is not a name, or if the prefix is not declared.
func resolveName(static *expr.Static, text string) *dom.Name {
	text = dom.Trim(text)
	if braced, found := strings.CutPrefix(text, "Q{"); found {
		space, local, _ := strings.Cut(braced, "}")
		if !dom.IsNCName(local) {
			return nil
		}
		return dom.NewName(dom.Trim(space), local)
	}
	name, err := xsd.ParseQName(text, func(prefix string) (string, bool) {
		if prefix == "" {
			return "", true
		}
		space := static.Namespace(prefix)
		return space, space != ""
	})
	if err != nil {
		return nil
	}
	return name.Name()
}

// decimalFormat returns the format that an item names, or the default for no item.
func decimalFormat(static *expr.Static, item expr.Item) (format *numeral.DecimalFormat) {
	var name *dom.Name
	if item.Exists() {
		name = resolveName(static, item.Text())
	}
	if static.DecimalFormat != nil && (name != nil || !item.Exists()) {
		format = static.DecimalFormat(name)
	}
	switch {
	case format != nil:
		return format
	case item.Exists():
		errcode.Raise("FODF1280", "no xsl:decimal-format has the name %.100q", item.Text())
	}
	return &numeral.DefaultDecimalFormat
}

func compileFormatNumber(static *expr.Static, args []*expr.Expr) *expr.Expr {
	type source struct {
		format  *numeral.DecimalFormat
		picture string
	}
	type parsed struct {
		source
		picture *numeral.NumberPicture
	}
	number, pictureText, formatName := args[0].Item(), args[1].Text(), args[2].Item()
	_, pictureIsConstant := args[1].Literal()
	var last atomic.Pointer[parsed]
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		wanted := source{decimalFormat(static, formatName(c, n)), pictureText(c, n)}
		p := last.Load()
		if p == nil || p.source != wanted {
			c.Charge(bytesPerPictureByte * len(wanted.picture))
			picture, err := wanted.format.ParseNumberPicture(wanted.picture)
			if err != nil {
				errcode.Raise("FODF1310", "the picture %.100q of format-number() is wrong: %v", wanted.picture, err)
			}
			p = &parsed{wanted, picture}
			if pictureIsConstant {
				last.Store(p)
			}
		}
		x := number(c, n)
		if !x.Exists() {
			return wanted.format.NaN
		}
		text := p.picture.Format(&c.Budget, x.Atomic)
		c.Charge(len(text))
		return text
	})
}

// calendars are the designators that the recommendation lists.
var calendars = strings.Fields("AD AH AME AM AP AS BE CB CE CL CS EE FE ISO JE KE KY ME MS NS OS RS SE SH SS TE VE VS")

// formatMoment falls back on English and the Gregorian calendar, and then says
// so in the result, as the recommendation asks.
func formatMoment(a expr.Args, value xsd.Atomic) xsd.Atomic {
	moment, notice := numeral.Moment{Value: value, Calendar: "AD"}, ""
	if !a.IsEmpty(3) {
		switch name := resolveName(a.Static, a.String(3)); {
		case name == nil || name.Space == "" && !slices.Contains(calendars, name.Local):
			errcode.Raise("FOFD1340", "%.100q is not the name of a calendar, such as AD or ISO", a.String(3))
		case name.Space == "" && (name.Local == "AD" || name.Local == "ISO"):
			moment.Calendar = name.Local
		default:
			notice = "[Calendar: AD]"
		}
	}
	if language, _, _ := strings.Cut(a.String(2), "-"); language != "" && !strings.EqualFold(language, "en") {
		notice += "[Language: en]"
	}
	if place := location(a.Context, a.String(4)); place != nil && value.Zone().Present {
		instant := value.Wall().Add(-time.Duration(value.Zone().Minutes) * time.Minute)
		if value.Type() == xsd.Time { // a time has no date, so it takes the offset at the end of this year
			instant = instant.AddDate(a.Now().Year()-instant.Year(), 0, 0)
		}
		name, offset := instant.In(place).Zone()
		moment.Value, moment.ZoneName = value.InZone(xsd.Zone{Minutes: offset / 60, Present: true}), name
	}
	return xsd.NewString(notice + moment.Format(&a.Budget, a.String(1)))
}

// location returns the timezone of the IANA database that has a name such as
// Europe/Paris, or nil.
func location(c *expr.Context, name string) *time.Location {
	type key string
	const locationBytes, longestName = 8 << 10, 64
	if !strings.Contains(name, "/") || len(name) > longestName {
		return nil
	}
	return c.Remember(key(name), func() any {
		c.Keep(locationBytes)
		place, _ := time.LoadLocation(name) // the recommendation says to ignore an unknown place
		return place
	}).(*time.Location)
}
