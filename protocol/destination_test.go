package protocol

import (
	"fmt"
	"strings"
	"testing"
)

func TestEverySpellingOfADestination(t *testing.T) {
	limits := DefaultLimits()
	for s, want := range map[string]string{
		"orders":                           "[queue://orders]",
		" /queue/orders ":                  "[queue://orders]",
		"/queues/a/b":                      "[queue://a/b]",
		"QUEUE://Orders":                   "[queue://Orders]",
		"queue://host/queue/a":             "[queue://host/queue/a]",
		"http://any.host:80/queue/orders":  "[queue://orders]",
		"womp:///topics/prices":            "[topic://prices]",
		"/topic/café.注文":                   "[topic://café.注文]",
		"/temp-queue/x, temp-topic://":     "[temp-queue://x temp-topic://]",
		"a, topic://a,\n/queue/a, BG.*.>":  "[queue://a topic://a queue://BG.*.>]",
		"subscription://me/topic://a, b..": "[subscription://me/topic://a, b..]",
		"DLQ." + strings.Repeat("n", 255):  "[queue://DLQ." + strings.Repeat("n", 255) + "]",
	} {
		if got, err := ParseDestinations(nil, s, &limits); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
}

func TestABadDestinationIsExplained(t *testing.T) {
	limits := DefaultLimits()
	for s, want := range map[string]string{
		"":                              "bad-destination: the destination \"\" has no name",
		"queue://":                      "has no name",
		"/topic/":                       "has no name",
		"subscription://":               "has no name",
		"a,":                            "has no name",
		"a..b":                          "empty part",
		".a":                            "empty part",
		"a.":                            "empty part",
		"a.>.b":                         "not the last part",
		"a\tb":                          "control character",
		"a\u0085":                       "control character",
		"a\xff":                         "not UTF-8",
		"/queu/orders":                  "no queue or topic",
		"http://host":                   "no queue or topic",
		"a, subscription://b":           "member of a composite",
		strings.Repeat("é", 128):        "has 256 bytes; max-name is 255",
		strings.Repeat("a,", 100) + "a": "too-large: the composite has 101 members; max-composite is 100",
	} {
		if _, err := ParseDestinations(nil, s, &limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", s, err, want)
		}
	}
}

func TestWildcards(t *testing.T) {
	for _, c := range []struct {
		pattern, name    string
		isPattern, match bool
	}{
		{"a.b", "a.b", false, true},
		{"a.b", "a.b.c", false, false},
		{"a.b", "a", false, false},
		{"a*", "ab", false, false},
		{"a>", "ab", false, false},
		{"a.*", "a.b", true, true},
		{"a.*", "a", true, false},
		{"a.*", "a.b.c", true, false},
		{"*.b.*", "a.b.c", true, true},
		{"BG.>", "BG", true, true},
		{"BG.>", "BG.a.b", true, true},
		{"BG.>", "BGX", true, false},
		{"a.*.>", "a", true, false},
		{">", "a.b", true, true},
		{">", "DLQ", true, true},
		{">", "DLQ.a", true, false},
		{"*.a", "DLQ.a", true, false},
		{"DLQ.>", "DLQ.a.b", true, true},
	} {
		d := Destination{Queue, c.pattern}
		if d.IsPattern() != c.isPattern || d.Matches(Destination{Queue, c.name}) != c.match || d.Matches(Destination{Topic, c.name}) {
			t.Errorf("%+v", c)
		}
	}
	temporary := Destination{TempQueue, "a"}
	if (Destination{Queue, ">"}).Matches(temporary) || (Destination{TempQueue, ">"}).Matches(temporary) || !temporary.Matches(temporary) {
		t.Error("only its own name matches a temporary destination")
	}
}
