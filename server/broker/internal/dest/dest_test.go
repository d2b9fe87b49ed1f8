package dest_test

import (
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

func TestEachKindOfDestination(t *testing.T) {
	for _, c := range []struct {
		name                                       string
		topic, temporary, queuePattern, deadLetter bool
		deadLetterQueue                            string
	}{
		{name: "queue://a", deadLetterQueue: "queue://DLQ.a"},
		{name: "queue://a.*", queuePattern: true},
		{name: "queue://DLQ.a", deadLetter: true},
		{name: "queue://DLQa"},
		{name: "topic://a", topic: true, deadLetterQueue: "queue://DLQ.a"},
		{name: "topic://DLQ.*", topic: true},
		{name: "temp-queue://secret", temporary: true, deadLetterQueue: "queue://DLQ.temporary"},
		{name: "temp-topic://secret", topic: true, temporary: true, deadLetterQueue: "queue://DLQ.temporary"},
		{name: "subscription://client/name"},
		{name: "queue://no longer, valid..\x01"},
	} {
		d := dest.ParseStored(c.name)
		if d.String() != c.name {
			t.Errorf("%q is read as %q", c.name, d)
		}
		got := [...]bool{dest.IsTopic(d), dest.IsTemporary(d), dest.IsQueuePattern(d), dest.IsDeadLetterQueue(d)}
		if got != [...]bool{c.topic, c.temporary, c.queuePattern, c.deadLetter} {
			t.Errorf("%+v: got %v", c, got)
		}
		if got := dest.DeadLetterQueue(d).String(); c.deadLetterQueue != "" && got != c.deadLetterQueue {
			t.Errorf("the dead letters of %s go to %s, want %s", d, got, c.deadLetterQueue)
		}
	}
}

func TestListsOfDestinations(t *testing.T) {
	type list = []protocol.Destination
	a, b, pattern := dest.ParseStored("queue://a"), dest.ParseStored("topic://b"), dest.ParseStored("topic://*")
	if !dest.MatchesAny(list{a, pattern}, b) || dest.MatchesAny(list{b, pattern}, a) {
		t.Error("topic://* must match topic://b, and not queue://a")
	}
	if !dest.SameMembers(list{a, b}, list{b, a}) || dest.SameMembers(list{a}, list{a, b}) || dest.SameMembers(list{a, b}, list{a, pattern}) {
		t.Error("SameMembers must ignore the order, and nothing else")
	}
}

func TestTargetsAreParsedAlikeWithAndWithoutTheCache(t *testing.T) {
	usual, strict := protocol.DefaultLimits(), protocol.DefaultLimits()
	strict.MaxComposite = 1
	cases := []struct {
		text    string
		limits  *protocol.Limits
		want    string
		refusal protocol.Code
	}{
		{text: "a", limits: &usual, want: "queue://a"},
		{text: "b, /topic/a, queue://b", limits: &usual, want: "queue://b, topic://a"},
		{text: "b, /topic/a, queue://b", limits: &strict, refusal: protocol.TooLarge},
		{text: "c, a.*", limits: &usual, refusal: protocol.BadDestination},
		{text: "subscription://s", limits: &usual, refusal: protocol.BadDestination},
		{text: "temp-queue://", limits: &usual, refusal: protocol.BadDestination},
		{text: "", limits: &usual, refusal: protocol.BadDestination},
	}
	var cache dest.TargetCache
	for _, first := range cases {
		for _, second := range cases {
			for _, c := range append(cases[:0:0], first, second, first) {
				cached, cachedErr := cache.Parse(c.text, c.limits)
				parsed, err := dest.ParseTargets(nil, c.text, c.limits)
				if dest.Join(parsed) != c.want || (err == nil) != (c.want != "") || err != nil && err.Code != c.refusal {
					t.Fatalf("%q: got %v, %v", c.text, parsed, err)
				}
				if dest.Join(cached) != c.want || (cachedErr == nil) != (err == nil) {
					t.Fatalf("%q, among %q and %q: the cache gave %v, %v", c.text, first.text, second.text, cached, cachedErr)
				}
			}
		}
	}
}

func TestParseNamesTakesASubscriptionAndAddsNoRepeats(t *testing.T) {
	limits := protocol.DefaultLimits()
	var names []protocol.Destination
	for _, text := range []string{"a", "subscription://s", "b, a"} {
		var err *protocol.Error
		names, err = dest.ParseNames(names, text, &limits)
		if err != nil {
			t.Fatal(err)
		}
	}
	if got := dest.Join(names); got != "queue://a, subscription://s, queue://b" {
		t.Errorf("got %s", got)
	}
}
