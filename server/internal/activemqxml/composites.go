package activemqxml

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/selector"
)

// maxRoutes bounds the routes that one composite's filters become.
const maxRoutes = 255

// equality matches a selector that compares one property with one string.
var equality = regexp.MustCompile(`^([A-Za-z_]\w*)\s*=\s*'([^']*)'$`)

// A filter is the <filteredDestination> elements that have one selector.
type filter struct {
	selector string
	to       destinations
}

// A composite is a <compositeQueue> or a <compositeTopic>.
type composite struct {
	name          protocol.Destination
	always        destinations
	filters       []filter
	keepMatched   bool // the composite's own name also gets a message that was forwarded
	keepUnmatched bool // it gets a message that was forwarded nowhere
}

// convertComposite returns the names of the composites so far, with that of the element.
func (c *converter) convertComposite(e *element, earlier destinations) (destinations, error) {
	k, err := readComposite(e)
	if err != nil {
		return earlier, err
	}
	if both := earlier.within(k.name); both != nil {
		return earlier, fmt.Errorf("an earlier composite also matches %s, and WOMP would apply only one of them", both)
	}
	nodes, err := k.nodes()
	if err == nil {
		err = c.output.routes.add(nodes...)
	}
	if err != nil {
		return earlier, err
	}
	if len(k.always) == 0 && !k.keepUnmatched {
		c.noteDifference(e, "a message that matches no filter goes to %s itself, whereas ActiveMQ discarded it", k.name)
	}
	return append(earlier, k.name), nil
}

func readComposite(e *element) (composite, error) {
	kind := protocol.Queue
	if e.is("compositeTopic") {
		kind = protocol.Topic
	}
	names, err := parseNames(kind, e.value("name"))
	if err != nil {
		return composite{}, err
	}
	if len(names) > 1 {
		return composite{}, errors.New("it must name one destination or pattern, and not a list")
	}
	forwardOnly := e.flag("forwardOnly", !e.has("forwardOnly"))
	onlyUnmatched := e.flag("sendWhenNotMatched", false)
	k := composite{name: names[0], keepMatched: !forwardOnly && !onlyUnmatched, keepUnmatched: !forwardOnly || onlyUnmatched}
	for _, member := range e.within("forwardTo") {
		if err := k.addMember(member); err != nil {
			member.omit("%v", err)
			return k, fmt.Errorf("its member on line %d cannot be carried over, so messages stay in %s", member.at.line, k.name)
		}
	}
	if len(k.always)+len(k.filters) == 0 {
		return k, errors.New("it forwards to nothing")
	}
	return k, nil
}

func (k *composite) addMember(member *element) error {
	if !member.is("filteredDestination") {
		to, err := namedDestinations(member)
		k.always = k.always.with(to...)
		return err
	}
	member.read = true
	to, err := entryDestinations(member)
	if err != nil {
		return err
	}
	source, limits := member.value("selector"), config.Default().Limits
	if source == "" {
		return errors.New("it has no selector")
	}
	if _, invalid := selector.Compile(source, limits.MaxSelectorBytes, limits.MaxSelectorDepth); invalid != nil {
		return errors.New(invalid.Text)
	}
	i := slices.IndexFunc(k.filters, func(f filter) bool { return f.selector == source })
	if i < 0 {
		i, k.filters = len(k.filters), append(k.filters, filter{selector: source})
	}
	k.filters[i].to = k.filters[i].to.with(to...)
	return nil
}

// nodes returns the elements of config.xml for a composite. ActiveMQ forwards a message for every filter that it
// matches, whereas WOMP takes the first route. Each combination of filters therefore gets a route, the largest first.
func (k *composite) nodes() ([]node, error) {
	if len(k.filters) == 0 && !k.keepMatched && !k.name.IsPattern() {
		return []node{newNode("composite", "name", k.name.String(), "to", k.always.String())}, nil
	}
	combinations, err := combine(k.filters)
	if err != nil {
		return nil, err
	}
	var routes []node
	for _, filters := range combinations {
		if len(filters)+len(k.always) > 0 {
			routes = append(routes, k.route(filters))
		}
	}
	return routes, nil
}

func (k *composite) route(filters []filter) node {
	to := k.always
	var conditions []string
	for _, f := range filters {
		to, conditions = to.with(f.to...), append(conditions, f.selector)
	}
	attributes := []string{"from", k.name.String()}
	if len(conditions) == 1 {
		attributes = append(attributes, "when", conditions[0])
	} else if len(conditions) > 1 {
		attributes = append(attributes, "when", "("+strings.Join(conditions, ") AND (")+")")
	}
	return newNode("route", append(attributes, "to", to.String(), "copy", strconv.FormatBool(k.keepMatched))...)
}

// combine returns each set of filters that one message could match, the largest sets first.
func combine(filters []filter) ([][]filter, error) {
	combinations := [][]filter{nil}
	for _, f := range filters {
		for _, others := range combinations {
			if !slices.ContainsFunc(others, f.excludes) {
				combinations = append(combinations, append(slices.Clone(others), f))
			}
		}
		if len(combinations)-1 > maxRoutes {
			return nil, fmt.Errorf("its filters can match in more than %d combinations, and each would need a <route>", maxRoutes)
		}
	}
	slices.SortStableFunc(combinations, func(a, b []filter) int { return cmp.Compare(len(b), len(a)) })
	return combinations, nil
}

// excludes reports whether two filters ask for different strings in one property.
func (f filter) excludes(other filter) bool {
	a, b := equality.FindStringSubmatch(f.selector), equality.FindStringSubmatch(other.selector)
	return a != nil && b != nil && a[1] == b[1] && a[2] != b[2]
}
