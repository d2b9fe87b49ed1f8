package protocol

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wompmq/womp/internal/spelling"
)

var (
	commandNames = [...]string{
		Put: "PUT", Get: "GET", Del: "DEL", Subscribe: "SUBSCRIBE", Unsubscribe: "UNSUBSCRIBE",
		Ack: "ACK", Nack: "NACK", Touch: "TOUCH", Browse: "BROWSE", Move: "MOVE",
		Begin: "BEGIN", Commit: "COMMIT", Rollback: "ROLLBACK", Create: "CREATE", Connect: "CONNECT",
		Stop: "STOP", Start: "START", Stats: "STATS", Kick: "KICK", Backup: "BACKUP", Ping: "PING", Link: "LINK",
		Cluster: "CLUSTER", Deliver: "DELIVER", XA: "XA", Schedules: "SCHEDULES", Unschedule: "UNSCHEDULE",
	}
	statusNames       = [...]string{StatusOK: "OK", StatusEmpty: "EMPTY", StatusError: "ERROR"}
	deliveryModeNames = [...]string{Persistent: "PERSISTENT", NonPersistent: "NONPERSISTENT"}
	ackModeNames      = [...]string{AckAuto: "auto", AckClient: "client"}
	xHeaderTypes      = [...]string{"", "string", "boolean", "byte", "short", "int", "long", "float", "double"}
)

// String returns the command as the wire writes it, and "" for the zero value.
func (c Command) String() string { return nameOf(commandNames[:], uint8(c)) }

// String returns the status as the wire writes it, and "" for the zero value.
func (s Status) String() string { return nameOf(statusNames[:], uint8(s)) }

// String returns the mode as the wire writes it, and "" for the zero value.
func (m DeliveryMode) String() string { return nameOf(deliveryModeNames[:], uint8(m)) }

// String returns the mode as the wire writes it, and "" for the zero value.
func (m AckMode) String() string { return nameOf(ackModeNames[:], uint8(m)) }

func nameOf(names []string, value uint8) string {
	if int(value) < len(names) {
		return names[value]
	}
	return ""
}

// keyword returns the index of s among names, in any letter case, or 0.
func keyword(names []string, s string) uint8 {
	for i, name := range names {
		if len(name) == len(s) && (name == s || strings.EqualFold(name, s)) {
			return uint8(i)
		}
	}
	return 0
}

// maxDuration leaves room to add a duration to a time, or to double it.
const maxDuration = 36500 * 24 * time.Hour

const durationForms = "milliseconds, or a whole number with a unit (250ms, 30s, 5m, 2h, 7d), up to 36500d"

// ParseDuration reads a number of milliseconds, or a whole number with one of
// the units ms, s, m, h and d.
func ParseDuration(s string) (time.Duration, error) {
	d, ok := parseDuration(trim(s))
	if !ok {
		return 0, fmt.Errorf("%s is not a duration: write %s", quote(s), durationForms)
	}
	return d, nil
}

func parseDuration(s string) (time.Duration, bool) {
	digits := 0
	for digits < len(s) && isDigit(s[digits]) {
		digits++
	}
	var unit time.Duration
	switch strings.ToLower(s[digits:]) {
	case "", "ms":
		unit = time.Millisecond
	case "s":
		unit = time.Second
	case "m":
		unit = time.Minute
	case "h":
		unit = time.Hour
	case "d":
		unit = 24 * time.Hour
	default:
		return 0, false
	}
	n, ok := parseNumber(s[:digits], 0, uint64(maxDuration/unit))
	return time.Duration(n) * unit, ok
}

// parseNumber reads decimal digits whose value lies from least to most.
func parseNumber(s string, least, most uint64) (uint64, bool) {
	const cutoff = math.MaxUint64 / 10
	var n uint64
	for i := range len(s) {
		digit := uint64(s[i] - '0')
		if digit > 9 || n > cutoff || n*10+digit < digit {
			return 0, false
		}
		n = n*10 + digit
	}
	if s == "" || n < least || n > most {
		return 0, false
	}
	return n, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// trim drops what XML calls white space from both ends.
func trim(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func cutPrefixFold(s, prefix string) (after string, found bool) {
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		return s[len(prefix):], true
	}
	return s, false
}

// clip shortens a client's text for an error.
func clip(s string) string {
	n := 80
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}

func quote(s string) string { return strconv.Quote(clip(s)) }

// nearest returns the name that is most like s, whatever the letter case.
func nearest(s string, names []string) string {
	distance := func(word, name string) int { return spelling.InsertionsAndDeletions(word, strings.ToLower(name)) }
	return spelling.Nearest(strings.ToLower(clip(s)), names, distance, math.MaxInt)
}
