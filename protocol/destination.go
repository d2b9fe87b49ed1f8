package protocol

import (
	"slices"
	"strings"
	"unicode"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// Kind is a kind of destination.
type Kind uint8

// The kinds of destination.
const (
	Queue Kind = iota + 1
	Topic
	TempQueue
	TempTopic
	Subscription // a durable subscription's backlog: NAME or CLIENT-ID/NAME
)

// Destination is one queue or topic, or a wildcard pattern over them.
type Destination struct {
	Kind Kind
	Name string
}

var schemes = [...]string{
	Queue:        "queue://",
	Topic:        "topic://",
	TempQueue:    "temp-queue://",
	TempTopic:    "temp-topic://",
	Subscription: "subscription://",
}

var paths = [...]struct {
	prefix string
	kind   Kind
}{
	{"/queue/", Queue}, {"/queues/", Queue}, {"/topic/", Topic}, {"/topics/", Topic},
	{"/temp-queue/", TempQueue}, {"/temp-topic/", TempTopic},
}

const deadPrefix = "DLQ."

// String returns the form that the server writes, as in queue://NAME.
func (d Destination) String() string { return schemes[d.Kind] + d.Name }

// ParseDestinations appends the destination that s names, or each distinct
// member of a composite. Wildcards are allowed, and so is a temporary
// destination with no name.
func ParseDestinations(dst []Destination, s string, limits *Limits) ([]Destination, *Error) {
	s = trim(s)
	if name, ok := cutPrefixFold(s, schemes[Subscription]); ok {
		if name == "" {
			return dst, Errorf(BadDestination, "%s has no name", quote(s))
		}
		return append(dst, Destination{Subscription, name}), checkCharacters(name)
	}
	if members := strings.Count(s, ",") + 1; members > limits.MaxComposite && members > 1 {
		return dst, Errorf(TooLarge, "the composite has %d members; max-composite is %d", members, limits.MaxComposite)
	}
	first := len(dst)
	for rest, more := s, true; more; {
		var member string
		member, rest, more = strings.Cut(rest, ",")
		d, err := parseDestination(trim(member), limits)
		if err != nil {
			return dst[:first], err
		}
		if !slices.Contains(dst[first:], d) {
			dst = append(dst, d)
		}
	}
	return dst, nil
}

func parseDestination(s string, limits *Limits) (Destination, *Error) {
	d, ok := cutKind(s)
	switch {
	case !ok:
		return d, Errorf(BadDestination, "%s is no queue or topic: write NAME, queue://NAME, topic://NAME, /queue/NAME or /topic/NAME", quote(s))
	case d.Kind == Subscription:
		return d, Errorf(BadDestination, "%s cannot be a member of a composite", quote(s))
	case d.Name == "" && (d.Kind == TempQueue || d.Kind == TempTopic):
		return d, nil
	case d.Name == "":
		return d, Errorf(BadDestination, "the destination %s has no name", quote(s))
	}
	if size := len(strings.TrimPrefix(d.Name, deadPrefix)); size > limits.MaxNameBytes {
		return d, Errorf(TooLarge, "the name %s has %d bytes; max-name is %d", quote(d.Name), size, limits.MaxNameBytes)
	}
	for rest, more := d.Name, true; more; {
		var part string
		part, rest, more = strings.Cut(rest, ".")
		switch {
		case part == "":
			return d, Errorf(BadDestination, "%s has an empty part: a dot stands only between two parts", quote(s))
		case part == ">" && more:
			return d, Errorf(BadDestination, `in %s, ">" is not the last part; "*" matches one part anywhere`, quote(s))
		}
	}
	return d, checkCharacters(d.Name)
}

// cutKind splits any spelling of one destination into its kind and its name.
func cutKind(s string) (d Destination, ok bool) {
	if name, ok := strings.CutPrefix(s, "queue://"); ok {
		return Destination{Queue, name}, true
	}
	slash := strings.IndexByte(s, '/')
	if slash != 0 {
		if slash < 0 || !strings.HasPrefix(s[slash-1:], "://") {
			return Destination{Queue, s}, true
		}
		for kind := Queue; kind <= Subscription; kind++ {
			if name, ok := cutPrefixFold(s, schemes[kind]); ok {
				return Destination{kind, name}, true
			}
		}
		s = s[slash+len("//"):]
		s = s[max(0, strings.IndexByte(s, '/')):]
	}
	for _, path := range paths {
		if name, ok := cutPrefixFold(s, path.prefix); ok {
			return Destination{path.kind, name}, true
		}
	}
	return d, false
}

func checkCharacters(name string) *Error {
	for i := range len(name) {
		if c := name[i]; c < ' ' || c > '~' {
			if !xmlscan.IsText(name) || strings.ContainsFunc(name, unicode.IsControl) {
				return Errorf(BadDestination, "the name %s holds a control character, or is not UTF-8", quote(name))
			}
			break
		}
	}
	return nil
}

// IsPattern reports whether d holds a wildcard.
func (d Destination) IsPattern() bool {
	if d.Kind != Queue && d.Kind != Topic || strings.IndexByte(d.Name, '*') < 0 && !strings.HasSuffix(d.Name, ">") {
		return false
	}
	for part := range strings.SplitSeq(d.Name, ".") {
		if part == "*" || part == ">" {
			return true
		}
	}
	return false
}

// Matches reports whether name is d, or fits d's wildcards. They match a name
// under "DLQ." only when written with that prefix, and no temporary destination.
func (d Destination) Matches(name Destination) bool {
	if d.Kind != name.Kind || d.Kind != Queue && d.Kind != Topic {
		return d == name
	}
	if strings.HasPrefix(name.Name, deadPrefix) && !strings.HasPrefix(d.Name, deadPrefix) {
		return false
	}
	for pattern, rest := d.Name, name.Name; pattern != ">"; {
		var want, got string
		want, pattern, _ = strings.Cut(pattern, ".")
		got, rest, _ = strings.Cut(rest, ".")
		if want == "" || got == "" {
			return want == got
		}
		if want != "*" && want != got {
			return false
		}
	}
	return true
}
