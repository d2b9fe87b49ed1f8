package rest_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/rest"
)

type description struct {
	Paths      map[string]map[string]json.RawMessage
	Components map[string]map[string]json.RawMessage
}

type operation struct {
	Parameters []struct {
		Ref string `json:"$ref"`
	}
}

func describe(c caller) (d description, operations map[string]operation) {
	c.do(200, "GET /openapi.json", "").decode(&d)
	operations = map[string]operation{}
	for path, item := range d.Paths {
		for method, raw := range item {
			if method != "parameters" {
				var o operation
				check(c.t, json.Unmarshal(raw, &o))
				operations[strings.ToUpper(method)+" "+path] = o
			}
		}
	}
	return d, operations
}

func sameSet(t *testing.T, what string, described, actual []string) {
	t.Helper()
	slices.Sort(described)
	slices.Sort(actual)
	if !slices.Equal(described, actual) {
		t.Errorf("%s:\ndescribed %q\n   actual %q", what, described, actual)
	}
}

func TestTheDescriptionListsEveryRouteAndNoOther(t *testing.T) {
	c := start(t, "")
	d, operations := describe(c)
	sameSet(t, "routes", slices.Collect(maps.Keys(operations)), rest.Operations())
	for _, ref := range regexp.MustCompile(`"\$ref": "#/components/(\w+)/([^"]+)"`).FindAllStringSubmatch(c.do(200, "GET /openapi.json", "").body, -1) {
		if d.Components[ref[1]][ref[2]] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
}

// A route that is given an unknown field names the ones that it takes.
func TestTheDescriptionListsTheFieldsThatEachRouteTakes(t *testing.T) {
	c := start(t, "")
	d, operations := describe(c)
	for route, o := range operations {
		var described, taken []string
		for _, p := range o.Parameters {
			var parameter struct{ Name, In string }
			check(t, json.Unmarshal(d.Components["parameters"][strings.TrimPrefix(p.Ref, "#/components/parameters/")], &parameter))
			if parameter.In == "query" {
				described = append(described, parameter.Name)
			}
		}
		refusal := c.try(strings.NewReplacer("{", "", "}", "").Replace(route)+"?unheard-of=1", "")
		if list := regexp.MustCompile(`"detail":.*which takes ([^"]+)"`).FindStringSubmatch(refusal.body); list != nil {
			taken = strings.Split(list[1], ", ")
		}
		sameSet(t, route, described, taken)
	}
}

func TestTheDescriptionListsTheMembersOfEachAnswer(t *testing.T) {
	c := start(t, "")
	d, _ := describe(c)
	c.do(201, "POST /queues/q?key=k&group=g&correlation-id=c&reply-to=r&duplicate-id=d&x.a=b&time-to-live=1h&delay=1ms&content-type=a/b", "\xff")
	var page struct{ Messages []map[string]any }
	c.do(200, "GET /queues/q/messages", "").decode(&page)
	var destination, problem map[string]any
	c.do(200, "GET /queues/q", "").decode(&destination)
	c.do(404, "GET /absent", "").decode(&problem)

	for name, members := range map[string]map[string]any{"Message": page.Messages[0], "Destination": destination, "Problem": problem} {
		var schema struct {
			Required   []string
			Properties map[string]any
		}
		check(t, json.Unmarshal(d.Components["schemas"][name], &schema))
		for member := range members {
			if schema.Properties[member] == nil {
				t.Errorf("%s.%s is not described", name, member)
			}
		}
		for _, member := range schema.Required {
			if members[member] == nil {
				t.Errorf("%s.%s is required, and missing", name, member)
			}
		}
	}
}
