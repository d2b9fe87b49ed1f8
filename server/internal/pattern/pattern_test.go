package pattern

import (
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// allNames returns every queue whose name has up to length of the given parts.
func allNames(length int, parts ...string) (all []protocol.Destination) {
	for names := parts; length > 0; length-- {
		var longer []string
		for _, name := range names {
			all = append(all, protocol.Destination{Kind: protocol.Queue, Name: name})
			for _, part := range parts {
				if !strings.HasSuffix(name, ">") {
					longer = append(longer, name+"."+part)
				}
			}
		}
		names = longer
	}
	return all
}

func TestCommonMatchesExactlyWhatBothMatch(t *testing.T) {
	patterns, names := allNames(3, "a", "DLQ", "*", ">"), allNames(4, "a", "b", "DLQ")
	for _, a := range patterns {
		for _, b := range patterns {
			common := Common([]protocol.Destination{a}, []protocol.Destination{b})
			for _, name := range names {
				got := slices.ContainsFunc(common, func(d protocol.Destination) bool { return d.Matches(name) })
				if want := a.Matches(name) && b.Matches(name); got != want {
					t.Fatalf("%s and %s have %v in common, which is wrong about %s", a, b, common, name)
				}
			}
		}
	}
}

func TestAQueueAndATopicHaveNothingInCommon(t *testing.T) {
	if common := Common(allNames(1, ">"), []protocol.Destination{{Kind: protocol.Topic, Name: ">"}}); common != nil {
		t.Errorf("got %v", common)
	}
}
