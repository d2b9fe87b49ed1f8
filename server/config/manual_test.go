package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const manual = "../../docs/configuration.md"

// documentedAttributes returns the rows under an element's heading, as names and defaults.
func documentedAttributes(text, element string) map[string]string {
	_, section, _ := strings.Cut(text, "### `<"+element+">`\n")
	section, _, _ = strings.Cut(section, "\n#")
	rows := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| `?([^|`]*)").FindAllStringSubmatch(section, -1) {
		rows[row[1]] = strings.TrimSpace(row[2])
	}
	return rows
}

func TestTheManualListsExactlyTheElementsAndAttributes(t *testing.T) {
	text, known := readFile(t, manual), map[string]bool{}
	var check func(f schema)
	check = func(f schema) {
		for name, c := range f.children {
			known[name] = true
			f, rows := c.open(), documentedAttributes(text, name)
			if got, want := slices.Sorted(maps.Keys(rows)), slices.Sorted(maps.Keys(f.attributes)); !slices.Equal(got, want) {
				t.Errorf("<%s> is documented with %v, but takes %v", name, got, want)
			}
			for attribute, fallback := range rows {
				if (fallback == "required") != slices.Contains(f.required, attribute) {
					t.Errorf("%s of <%s> is documented as %s", attribute, name, fallback)
				}
			}
			check(f)
		}
	}
	check((&reader{config: Default()}).configSchema())

	documented := map[string]bool{}
	for _, mention := range regexp.MustCompile("`<([a-z-]+)>`").FindAllStringSubmatch(text, -1) {
		documented[mention[1]] = true
	}
	if !maps.Equal(documented, known) {
		t.Errorf("documented: %v\nknown: %v", documented, known)
	}
}

func TestTheManualsDefaultsAreTheDefaults(t *testing.T) {
	text := readFile(t, manual)
	attributes := func(element string) (written string) {
		for name, fallback := range documentedAttributes(text, element) {
			written += fmt.Sprintf(" %s=%q", name, fallback)
		}
		return written
	}
	elements := "<limits" + attributes("limits") + "/><queues" + attributes("queues") + "><queue" + attributes("queue") + "/></queues>"
	for _, row := range regexp.MustCompile("(?m)^\\| `--.*?` \\| `<(.*?)>` \\| `(.*?)`").FindAllStringSubmatch(text, -1) {
		elements += fmt.Sprintf("<%s>%s</%[1]s>", row[1], row[2])
	}
	got, want := parse(t, elements), Default()
	if q := got.Queues[0].Pattern; got.Policy(q) != want.Policy(q) {
		t.Errorf("the manual gives %+v, the code %+v", got.Policy(q), want.Policy(q))
	}
	got.Queues, got.Data, got.Rules = nil, "./"+got.Data, "./"+got.Rules
	want.Limits.MaxTransitBytes = want.Limits.TransitBytes()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the manual gives %+v\nthe code gives   %+v", got, want)
	}
}
