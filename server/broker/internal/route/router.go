// Package route decides where a message goes: through validations, composites
// and routes, to the queues of a virtual topic, and to the subscribers whose wildcards match.
package route

import (
	"fmt"
	"math"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/server/selector"
)

// A Router applies the configured validations, composites and routes, which hold
// no cycle. It never changes, so it may be used outside the broker's lock.
type Router struct {
	aliases     map[protocol.Destination][]protocol.Destination
	routes      []route
	validations []config.Validation
}

type route struct {
	config.Route
	when *selector.Selector
}

// A Copy is a message's content and the destinations that get it, each once. A route with a rule makes a further copy.
type Copy struct {
	Content string
	To      []protocol.Destination
}

// A Viewer shows a content of the message being routed, with its id and timestamp, as selectors and validations see it at a destination.
type Viewer interface {
	View(content, destination string, m *protocol.Message)
}

// Rules loads and runs rules.
type Rules interface {
	Rule(name string) (*rules.Rule, *protocol.Error)
	Apply(rule *rules.Rule, m *protocol.Message, params []protocol.Param) *protocol.Error
	Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error
}

// ErrSlow means that a message needs a rule or a slow selector, and Route was given no Rules.
var ErrSlow = &protocol.Error{}

// New returns the router of a configuration.
func New(cfg *config.Config) (*Router, error) {
	r := &Router{aliases: map[protocol.Destination][]protocol.Destination{}, validations: cfg.Validations}
	for _, alias := range cfg.Composites {
		r.aliases[alias.Name] = alias.To
	}
	for _, configured := range cfg.Routes {
		when, err := CompileAccepted(configured.When)
		if err != nil {
			return nil, fmt.Errorf("the route from %s: %w", configured.From, err)
		}
		r.routes = append(r.routes, route{configured, when})
	}
	return r, nil
}

// CompileAccepted compiles a selector that has passed the limits once. They may be lower now, so it applies none.
func CompileAccepted(source string) (*selector.Selector, error) {
	if source == "" {
		return nil, nil
	}
	s, err := selector.CompileAccepted(source, math.MaxInt32, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Flaws returns an error for each route whose selector has a mistake.
func (r *Router) Flaws() (flaws []*protocol.Error) {
	for i := range r.routes {
		if flaw := r.routes[i].when.Flaw(); flaw != nil {
			flaws = append(flaws, r.routes[i].explain(flaw))
		}
	}
	return flaws
}

// IsAlias reports whether d is the name of a composite.
func (r *Router) IsAlias(d protocol.Destination) bool { return r.aliases[d] != nil }

// Concerns reports whether Route would do anything with a message sent to these destinations.
func (r *Router) Concerns(to []protocol.Destination) bool {
	return len(r.aliases)+len(r.routes)+len(r.validations) > 0 && slices.ContainsFunc(to, r.concerns)
}

func (r *Router) concerns(d protocol.Destination) bool {
	return r.IsAlias(d) ||
		slices.ContainsFunc(r.routes, func(rt route) bool { return rt.From.Matches(d) }) ||
		slices.ContainsFunc(r.validations, func(v config.Validation) bool { return v.From.Matches(d) })
}

// Route returns the copies that a message becomes. The first has the content that was sent.
// With nil rules it does only quick work, and its only error is ErrSlow.
func (r *Router) Route(sent Copy, viewer Viewer, rules Rules) ([]Copy, *protocol.Error) {
	t := traversal{Router: r, viewer: viewer, rules: rules, copies: []Copy{{Content: sent.Content}}}
	err := t.send(0, sent.To)
	return t.copies, err
}

// A traversal is one message's way through a router. Its methods name a copy by its index.
type traversal struct {
	*Router
	viewer Viewer
	rules  Rules
	copies []Copy
	passed []passedRule // so that a validation runs once, however many of a copy's destinations name its rule
	view   protocol.Message
}

type passedRule struct {
	copyIndex int
	rule      string
}

func (t *traversal) send(i int, to []protocol.Destination) *protocol.Error {
	for _, d := range to {
		if err := t.validate(i, d); err != nil {
			return err
		}
		rt, err := t.match(i, d)
		if err == nil && rt != nil {
			err = t.follow(i, rt)
		}
		switch {
		case err != nil:
			return err
		case rt != nil && !rt.Copy:
		case t.IsAlias(d):
			if err := t.send(i, t.aliases[d]); err != nil {
				return err
			}
		case !slices.Contains(t.copies[i].To, d):
			t.copies[i].To = append(t.copies[i].To, d)
		}
	}
	return nil
}

// validate runs every validation of a destination.
func (t *traversal) validate(i int, d protocol.Destination) *protocol.Error {
	for _, v := range t.validations {
		if !v.From.Matches(d) || slices.Contains(t.passed, passedRule{i, v.Rule}) {
			continue
		}
		if t.rules == nil {
			return ErrSlow
		}
		rule, err := t.rules.Rule(v.Rule)
		if err == nil {
			t.viewer.View(t.copies[i].Content, d.String(), &t.view)
			err = t.rules.Validate(rule, &t.view)
		}
		if err != nil {
			return protocol.Errorf(err.Code, "%s validates messages with the rule %s: %s", d, v.Rule, err.Text)
		}
		t.passed = append(t.passed, passedRule{i, v.Rule})
	}
	return nil
}

// match returns the first route from d that takes the copy, or nil.
func (t *traversal) match(i int, d protocol.Destination) (*route, *protocol.Error) {
	for n := range t.routes {
		rt := &t.routes[n]
		if !rt.From.Matches(d) {
			continue
		}
		if rt.when == nil {
			return rt, nil
		}
		if t.rules == nil && !rt.when.Cheap() {
			return nil, ErrSlow
		}
		t.viewer.View(t.copies[i].Content, d.String(), &t.view)
		matched, err := rt.when.Evaluate(&t.view)
		if err != nil {
			return nil, rt.explain(err)
		}
		if matched {
			return rt, nil
		}
	}
	return nil, nil
}

func (t *traversal) follow(i int, rt *route) *protocol.Error {
	if rt.Rule == "" {
		return t.send(i, rt.To)
	}
	if t.rules == nil {
		return ErrSlow
	}
	rule, err := t.rules.Rule(rt.Rule)
	if err != nil {
		return rt.explain(err)
	}
	content := record.EditContent(t.copies[i].Content, func(m *protocol.Message) { err = t.rules.Apply(rule, m, nil) })
	if err != nil {
		return rt.explain(err)
	}
	t.copies = append(t.copies, Copy{Content: content})
	return t.send(len(t.copies)-1, rt.To)
}

func (rt *route) explain(err *protocol.Error) *protocol.Error {
	return protocol.Errorf(err.Code, "the route from %s: %s", rt.From, err.Text)
}
