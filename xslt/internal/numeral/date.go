package numeral

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Moment is a date, a time or both, to be written in English in the Gregorian calendar.
type Moment struct {
	Value xsd.Atomic
	// Calendar is "AD" or "ISO".
	Calendar string
	// ZoneName is a name such as "CET", or "" if none is known.
	ZoneName string
}

const (
	dateComponents = "YMDdFWwE"
	timeComponents = "HhPmsf"
	noMaximum      = math.MaxInt
)

// defaultTokens has a key for each component.
var defaultTokens = map[byte]string{
	'Y': "1", 'M': "1", 'D': "1", 'd': "1", 'F': "Nn", 'W': "1", 'w': "1", 'E': "N", 'C': "N",
	'H': "1", 'h': "1", 'P': "n", 'm': "01", 's': "01", 'f': "1", 'Z': "01:01", 'z': "01:01",
}

var shortWeekdays = [...]string{"Sun", "Mon", "Tues", "Weds", "Thurs", "Fri", "Sat"}

// A marker is what a picture has between brackets.
type marker struct {
	text               string
	component          byte
	token, modifier    string
	hasWidth           bool
	minWidth, maxWidth int
}

func (m *marker) fail(reason string) {
	errcode.Raise("FOFD1340", "the marker [%.40s] of the date picture is wrong: %s", m.text, reason)
}

// Format writes the moment as a picture of format-dateTime() says. It aborts on an error.
func (moment Moment) Format(b *budget.Budget, picture string) string {
	const markerBytes = 256
	b.Charge(len(picture))
	var text strings.Builder
	for {
		b.Tick()
		i := strings.IndexAny(picture, "[]")
		if i < 0 {
			return text.String() + picture
		}
		text.WriteString(picture[:i])
		bracket, rest := picture[i], picture[i+1:]
		if rest != "" && rest[0] == bracket {
			text.WriteByte(bracket)
			picture = rest[1:]
			continue
		}
		inside, rest, closed := strings.Cut(rest, "]")
		if bracket == ']' || !closed {
			errcode.Raise("FOFD1340", "the brackets of the date picture do not pair up; write [[ or ]] for a bracket itself")
		}
		m := parseMarker(inside)
		b.Charge(markerBytes + 16*(len(inside)+m.minWidth))
		text.WriteString(moment.component(m))
		picture = rest
	}
}

func parseMarker(text string) *marker {
	m := &marker{text: text, maxWidth: noMaximum}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' }), "")
	if text == "" || defaultTokens[text[0]] == "" {
		m.fail("it must start with one of the letters Y M D d F W w H h P m s f Z z C E")
	}
	m.component, m.token = text[0], text[1:]
	if comma := strings.LastIndexByte(m.token, ','); comma >= 0 {
		least, most, hasMost := strings.Cut(m.token[comma+1:], "-")
		m.token, m.hasWidth, m.minWidth = m.token[:comma], true, m.width(least, 0)
		if hasMost {
			m.maxWidth = m.width(most, noMaximum)
		}
		if m.maxWidth < m.minWidth {
			m.fail("the maximum width is less than the minimum")
		}
	}
	if last := len(m.token) - 1; last > 0 && strings.Contains("atco", m.token[last:]) || m.token == "o" || m.token == "t" {
		m.token, m.modifier = m.token[:last], m.token[last:]
	}
	m.token = cmp.Or(m.token, defaultTokens[m.component])
	return m
}

func (m *marker) width(text string, unlimited int) int {
	if text == "*" {
		return unlimited
	}
	width, err := strconv.ParseUint(text, 10, 31)
	if err != nil || width == 0 {
		m.fail("a width must be * or a positive number")
	}
	return int(width)
}

func (m *marker) asksForName() bool { return m.token == "n" || m.token == "N" || m.token == "Nn" }

func (moment Moment) component(m *marker) string {
	t, wall := moment.Value.Type(), moment.Value.Wall()
	if t == xsd.Time && strings.IndexByte(dateComponents, m.component) >= 0 || t == xsd.Date && strings.IndexByte(timeComponents, m.component) >= 0 {
		errcode.Raise("FOFD1350", "an %s does not have the component [%c]", t, m.component)
	}
	switch {
	case m.component == 'Z' || m.component == 'z':
		return m.zone(moment.Value.Zone(), moment.ZoneName)
	case m.component == 'f':
		return m.fraction(wall.Nanosecond())
	case m.component == 'C':
		return m.name(moment.Calendar, "")
	case m.component == 'E':
		return m.name(era(wall.Year(), moment.Calendar), "")
	case m.component == 'P' && wall.Hour() < 12:
		return m.name("Am", "")
	case m.component == 'P':
		return m.name("Pm", "")
	case m.component == 'M' && m.asksForName():
		return m.padded(m.name(wall.Month().String(), ""))
	case m.component == 'F' && m.asksForName():
		return m.padded(m.name(wall.Weekday().String(), shortWeekdays[wall.Weekday()]))
	}
	return m.number(field(wall, m.component))
}

func era(year int, calendar string) string {
	switch {
	case calendar == "ISO" && year < 0:
		return "-"
	case calendar == "ISO":
		return ""
	case year <= 0:
		return "BC"
	}
	return "AD"
}

// field numbers weeks and days as ISO 8601 does.
func field(wall time.Time, component byte) int {
	weekday := (int(wall.Weekday())+6)%7 + 1
	thursday := wall.AddDate(0, 0, 4-weekday)
	switch component {
	case 'Y':
		return max(wall.Year(), -wall.Year())
	case 'M':
		return int(wall.Month())
	case 'D':
		return wall.Day()
	case 'd':
		return wall.YearDay()
	case 'F':
		return weekday
	case 'W':
		return (thursday.YearDay() + 6) / 7
	case 'w':
		return (thursday.Day() + 6) / 7
	case 'H':
		return wall.Hour()
	case 'h':
		return (wall.Hour()+11)%12 + 1
	case 'm':
		return wall.Minute()
	}
	return wall.Second()
}

// name writes an ASCII name in title case, or its abbreviation if the name is too wide.
func (m *marker) name(full, abbreviation string) string {
	if len(full) > m.maxWidth {
		full = cmp.Or(abbreviation, full)
		full = full[:min(len(full), m.maxWidth)]
	}
	if !m.asksForName() {
		m.token = defaultTokens[m.component]
	}
	return inCase(m.token, full)
}

func (m *marker) padded(text string) string {
	return text + strings.Repeat(" ", max(0, m.minWidth-utf8.RuneCountInString(text)))
}

func (m *marker) number(n int) string {
	if m.asksForName() {
		m.token = defaultTokens[m.component]
	}
	picture, err := newIntegerPicture(m.token, m.modifier)
	if err != nil {
		m.fail(err.Error())
	}
	yearDigits := m.maxWidth
	if digits := picture.digits; digits != nil {
		if !m.hasWidth && digits.signs() > 1 {
			yearDigits = digits.signs()
		}
		digits.mandatory = max(digits.mandatory, m.minWidth)
	}
	if m.component == 'Y' && yearDigits < 10 {
		n %= int(math.Pow10(yearDigits))
	}
	return m.padded(picture.Format(xsd.NewInteger(int64(n))))
}

func (m *marker) fraction(nanoseconds int) string {
	if !strings.ContainsFunc(m.token, unicode.IsDigit) {
		m.token = defaultTokens['f']
	}
	pattern, err := parseDigitPattern(reversed(m.token))
	if err != nil {
		m.fail(err.Error())
	}
	digits := padded(strconv.Itoa(nanoseconds), 9)
	if m.hasWidth {
		digits = digits[:min(len(digits), max(pattern.signs(), m.maxWidth))]
	} else if pattern.signs() > 1 {
		digits = digits[:min(len(digits), pattern.signs())]
	}
	pattern.mandatory = max(pattern.mandatory, m.minWidth)
	return pattern.formatFraction(digits)
}

func (m *marker) zone(zone xsd.Zone, name string) string {
	const military = "YXWVUTSRQPONZABCDEFGHIKLM" // from -12 to +12
	hours, minutes := zone.Minutes/60, zone.Minutes%60
	switch {
	case m.token == "Z" && !zone.Present:
		return "J"
	case !zone.Present:
		return ""
	case m.token == "Z" && minutes == 0 && hours >= -12 && hours <= 12:
		return military[hours+12:][:1]
	case m.asksForName() && name != "":
		return m.padded(inCase(m.token, name))
	case m.modifier == "t" && zone.Minutes == 0:
		return "Z"
	case !strings.ContainsFunc(m.token, unicode.IsDigit):
		m.token = defaultTokens['Z']
	}
	pattern, err := parseDigitPattern(m.token)
	if err != nil {
		m.fail(err.Error())
	}
	sign := "+"
	if zone.Minutes < 0 {
		sign, hours, minutes = "-", -hours, -minutes
	}
	if m.component == 'z' {
		sign = "GMT" + sign
	}
	if pattern.separators != nil || pattern.signs() > 2 {
		return sign + pattern.format(padded(strconv.Itoa(hours*100+minutes), 3))
	}
	text := sign + pattern.format(strconv.Itoa(hours))
	if minutes != 0 {
		text += ":" + pattern.format(padded(strconv.Itoa(minutes), 2))
	}
	return text
}
