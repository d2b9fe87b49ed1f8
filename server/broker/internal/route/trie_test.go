package route_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/route"
)

func randomTopic(random *rand.Rand, parts ...string) protocol.Destination {
	var name []string
	for n := 1 + random.IntN(4); len(name) < n && !slices.Contains(name, ">"); {
		name = append(name, parts[random.IntN(len(parts))])
	}
	return protocol.Destination{Kind: protocol.Topic, Name: strings.Join(name, ".")}
}

func TestATrieFindsWhatDestinationMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var trie route.Trie[string]
	var patterns []protocol.Destination
	for range 3000 {
		if i := random.IntN(80); i < len(patterns) {
			trie.Remove(patterns[i], patterns[i].Name)
			patterns = slices.Delete(patterns, i, i+1)
		} else {
			pattern := randomTopic(random, "a", "b", "a*", "DLQ", "*", ">")
			trie.Add(pattern, pattern.Name)
			patterns = container.Distinct(append(patterns, pattern))
		}

		name := randomTopic(random, "a", "b", "a*", "DLQ")
		var matching []string
		for _, pattern := range patterns {
			if pattern.Matches(name) {
				matching = append(matching, pattern.Name)
			}
		}
		found := trie.Candidates(nil, name.Name)
		if strings.HasPrefix(name.Name, "DLQ.") { // only here does a match depend on more than the parts
			found = slices.DeleteFunc(found, func(pattern string) bool { return !strings.HasPrefix(pattern, "DLQ.") })
		}
		slices.Sort(found)
		slices.Sort(matching)
		if !slices.Equal(found, matching) {
			t.Fatalf("%s: got %q, want %q", name, found, matching)
		}
	}
}
