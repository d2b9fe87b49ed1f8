package route_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/config"
)

func TestNamesFindsWhatAPatternMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var index route.Names[protocol.Destination]
	var names []protocol.Destination
	for range 3000 {
		if i := random.IntN(60); i < len(names) {
			index.Remove(names[i].Name, names[i])
			names = slices.Delete(names, i, i+1)
		} else {
			name := randomTopic(random, "a", "b", "a*", "DLQ")
			index.Add(name.Name, name)
			names = container.Distinct(append(names, name))
		}
		pattern := randomTopic(random, "a", "b", "DLQ", "*", "*", ">")
		found := slices.Collect(index.Candidates(pattern))
		for _, name := range names {
			if pattern.Matches(name) && !slices.Contains(found, name) {
				t.Fatalf("%s did not find %s", pattern, name)
			}
		}
		for i, name := range found {
			if !slices.Contains(names, name) || slices.Contains(found[:i], name) {
				t.Fatalf("%s found %s, which is removed or repeated", pattern, name)
			}
		}
	}
}

func TestNamesVisitsFewOfManyWhereverTheWildcardStands(t *testing.T) {
	var index route.Names[string]
	for i := range 1000 {
		for _, name := range []string{fmt.Sprint("orders.", i, ".new"), fmt.Sprint(i, ".x"), fmt.Sprint("DLQ.", i, ".y.z")} {
			index.Add(name, name)
		}
	}
	for _, pattern := range []string{"other.>", "*.other", "*.*.old", "*.7.>", "orders.7.*", "*", "*.*.*.*.>", "orders.*.*.*", "DLQ.7.>"} {
		if found := slices.Collect(index.Candidates(parse(pattern)[0])); len(found) > 2 {
			t.Errorf("%s visited %d names", pattern, len(found))
		}
	}
}

func TestPoliciesAgreeWithTheConfiguration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	cfg := &config.Config{}
	for i := range 30 {
		cfg.Queues = append(cfg.Queues, config.Queue{Pattern: randomTopic(random, "a", "b", "DLQ", "*", "*"), MaxMessages: protocol.Some(i + 1)})
	}
	policies := route.NewPolicies(cfg)
	for range 1000 {
		d := randomTopic(random, "a", "b", "c", "DLQ", "*", ">")
		if got, want := policies.Of(d), cfg.Policy(d); got != want || policies.Allows(d) != cfg.Allows(d) {
			t.Fatalf("%s: got %+v and %v, want %+v", d, got, policies.Allows(d), want)
		}
	}
}
