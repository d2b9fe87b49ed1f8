package activemqxml

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A finding is one line of the report.
type finding struct {
	at            position
	subject, text string
}

// identifyingAttributes are the only attributes whose values the report shows. Others may hold passwords.
var identifyingAttributes = []string{"name", "id", "class", "queue", "topic", "physicalname", "username"}

const (
	noJMX        = "WOMP has no JMX; it has a console, metrics and womp stats"
	noStore      = "WOMP keeps messages only in its own journal; for a standby broker, set up a cluster"
	noDiscovery  = "WOMP has no discovery; clients and links name their brokers"
	noBlocking   = "WOMP has no memory limit for one destination and blocks no producer; max-messages of <queue> bounds a queue"
	noEquivalent = "WOMP has no such setting"
)

// reasons says why WOMP has no use for some well-known elements and attributes, by their names in lower case.
var reasons = map[string]string{
	"managementcontext":          noJMX,
	"usejmx":                     noJMX,
	"jdbcpersistenceadapter":     noStore,
	"persistencefactory":         noStore,
	"mkahadb":                    noStore,
	"locker":                     noStore,
	"discoveryuri":               noDiscovery,
	"memorylimit":                noBlocking,
	"producerflowcontrol":        noBlocking,
	"mirroredqueue":              "WOMP has no mirrored queues; a <route> with copy=\"true\" copies one queue's messages",
	"subscriptionrecoverypolicy": "WOMP has no retroactive consumers",
	"sslcontext":                 "WOMP reads no Java key store; " + pemAdvice,
	"camelcontext":               "WOMP runs no Camel routes; a <route> can filter and transform messages",
	"bean":                       "WOMP runs no Java classes",
	"persistent":                 "WOMP always stores persistent messages",
	"prioritizedmessages":        "WOMP always delivers the higher priority first",
	"percentofjvmheap":           "WOMP has no JVM; give <memory> a size",
}

func reasonFor(name string) string { return cmp.Or(reasons[strings.ToLower(name)], noEquivalent) }

// noteDifference reports that an element was carried over, but does not behave quite as it did.
func (c *converter) noteDifference(e *element, format string, args ...any) {
	f := finding{e.at, e.tag(false), fmt.Sprintf(format, args...)}
	if !slices.Contains(c.differences, f) {
		c.differences = append(c.differences, f)
	}
}

// tag spells an element's start tag with the attributes that identify it, and optionally the names of the others.
func (e *element) tag(withOtherNames bool) string {
	words := []string{e.name}
	for _, a := range e.attributes {
		if slices.Contains(identifyingAttributes, strings.ToLower(a.name)) {
			words = append(words, fmt.Sprintf("%s=%.120q", a.name, a.value))
		} else if withOtherNames {
			words = append(words, a.name)
		}
	}
	return "<" + strings.Join(words, " ") + ">"
}

// omissions lists what was not carried over of an element and its descendants. The omitted parent is nil if the
// element's parent was carried over.
func (e *element) omissions(omittedParent *element) (found []finding) {
	reason := e.omission
	switch {
	case reason == "" && omittedParent != nil:
		reason = fmt.Sprintf("it is part of <%s>", omittedParent.name)
	case reason == "" && !e.read:
		reason = reasonFor(e.name)
	}
	if reason != "" && e.is("bean", "camelContext") && len(e.children) > 0 {
		return []finding{{e.at, e.tag(true) + " and all that it holds", reason}}
	}
	if reason != "" {
		found, omittedParent = []finding{{e.at, e.tag(true), reason}}, cmp.Or(omittedParent, e)
	} else if strings.TrimSpace(e.text) != "" {
		found = []finding{{e.at, "the text of " + e.tag(false), noEquivalent}}
	}
	for _, a := range e.attributes {
		if a.omission != "" || !a.read && reason == "" {
			found = append(found, finding{a.at, a.name + " of " + e.tag(false), cmp.Or(a.omission, reasonFor(a.name))})
		}
	}
	for _, child := range e.children {
		found = append(found, child.omissions(omittedParent)...)
	}
	return found
}

func (c *converter) report() string {
	var omitted []finding
	for _, root := range c.roots {
		omitted = append(omitted, sortedByLine(root.omissions(nil))...)
	}
	first := "Every element and attribute was carried over.\n"
	if len(omitted) > 0 {
		first = reportSection("Not carried over", omitted)
	}
	return first + "\n" + reportSection("Check these differences", sortedByLine(c.differences))
}

func sortedByLine(findings []finding) []finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.at.file, b.at.file), cmp.Compare(a.at.line, b.at.line))
	})
}

func reportSection(heading string, findings []finding) string {
	var text strings.Builder
	text.WriteString(heading + ":\n")
	for _, f := range findings {
		fmt.Fprintf(&text, "  %s\n", oneLine(fmt.Sprintf("%s: %s: %s", f.at, f.subject, f.text)))
	}
	return text.String()
}

// oneLine writes line breaks and other control characters as escapes, so that a user's text cannot pose as a finding.
func oneLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
