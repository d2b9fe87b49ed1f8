package broker

import (
	"fmt"
	"math"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/server/selector"
)

// A router applies the configured validations, aliases and routes, which hold no cycle. It
// does not change, so a job may use it.
type router struct {
	aliases     map[protocol.Destination][]protocol.Destination
	routes      []route
	validations []config.Validation
}

type route struct {
	config.Route
	when *selector.Selector
}

// errNeedsJob says that routing met a rule or a slow selector under the lock.
var errNeedsJob = &protocol.Error{}

func newRouter(cfg *config.Config) (*router, error) {
	r := &router{aliases: map[protocol.Destination][]protocol.Destination{}, validations: cfg.Validations}
	for _, alias := range cfg.Composites {
		r.aliases[alias.Name] = alias.To
	}
	for _, configured := range cfg.Routes {
		when, err := compileAccepted(configured.When)
		if err != nil {
			return nil, fmt.Errorf("the route from %s: %w", configured.From, err)
		}
		r.routes = append(r.routes, route{configured, when})
	}
	return r, nil
}

// compileAccepted compiles a selector that has passed the limits once; they may be lower now.
func compileAccepted(source string) (*selector.Selector, error) {
	if source == "" {
		return nil, nil
	}
	s, err := selector.Compile(source, math.MaxInt32, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (r *router) idle() bool {
	return len(r.aliases) == 0 && len(r.routes) == 0 && len(r.validations) == 0
}

// route returns what becomes of a message's one parcel. With no env, it fails only with errNeedsJob.
func (r *router) route(env Env, m *message, prefix string) ([]parcel, *protocol.Error) {
	if !slices.ContainsFunc(m.parcels[0].to, r.concerns) {
		return m.parcels, nil
	}
	trip := routing{router: r, env: env, prefix: prefix, message: *m}
	trip.message.parcels = []parcel{{content: m.parcels[0].content}}
	err := trip.send(0, m.parcels[0].to)
	return trip.message.parcels, err
}

func (r *router) concerns(d protocol.Destination) bool {
	return r.aliases[d] != nil || slices.ContainsFunc(r.routes, func(rt route) bool { return rt.From.Matches(d) }) ||
		slices.ContainsFunc(r.validations, func(v config.Validation) bool { return v.From.Matches(d) })
}

// A routing is one message's way through a router.
type routing struct {
	*router
	env     Env
	prefix  string
	message message
	view    protocol.Message
	passed  []passedRule // so that a rule runs once, however many of a parcel's destinations name it
}

type passedRule struct {
	parcel int
	rule   string
}

func (t *routing) send(p int, to []protocol.Destination) *protocol.Error {
	for _, d := range to {
		if err := t.validate(p, d); err != nil {
			return err
		}
		rt, err := t.match(p, d)
		if err == nil && rt != nil {
			err = t.follow(p, rt)
		}
		switch {
		case err != nil:
			return err
		case rt != nil && !rt.Copy:
		case t.aliases[d] != nil:
			if err := t.send(p, t.aliases[d]); err != nil {
				return err
			}
		case !slices.Contains(t.message.parcels[p].to, d):
			t.message.parcels[p].to = append(t.message.parcels[p].to, d)
		}
	}
	return nil
}

// Validator is the part of an Env that runs a rule to accept or refuse a message.
type Validator interface {
	Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error
}

// validate runs every validation of a destination on a parcel.
func (t *routing) validate(p int, d protocol.Destination) *protocol.Error {
	for _, v := range t.validations {
		if !v.From.Matches(d) || slices.Contains(t.passed, passedRule{p, v.Rule}) {
			continue
		}
		if t.env == nil {
			return errNeedsJob
		}
		rule, err := t.env.Rule(v.Rule)
		if err == nil {
			t.message.show(p, &t.view, t.prefix)
			err = t.env.(Validator).Validate(rule, &t.view)
		}
		if err != nil {
			return protocol.Errorf(err.Code, "%s validates messages with the rule %s: %s", d, v.Rule, err.Text)
		}
		t.passed = append(t.passed, passedRule{p, v.Rule})
	}
	return nil
}

func (t *routing) match(p int, d protocol.Destination) (*route, *protocol.Error) {
	for i := range t.routes {
		rt := &t.routes[i]
		if !rt.From.Matches(d) {
			continue
		}
		if rt.when == nil {
			return rt, nil
		}
		if t.env == nil && !rt.when.Cheap() {
			return nil, errNeedsJob
		}
		t.message.show(p, &t.view, t.prefix)
		matched, err := rt.when.Evaluate(&t.view)
		if err != nil {
			return nil, protocol.Errorf(err.Code, "the route from %s: %s", rt.From, err.Text)
		}
		if matched {
			return rt, nil
		}
	}
	return nil, nil
}

func (t *routing) follow(p int, rt *route) *protocol.Error {
	if rt.Rule == "" {
		return t.send(p, rt.To)
	}
	if t.env == nil {
		return errNeedsJob
	}
	var m protocol.Message
	(&likeness{content: t.message.parcels[p].content, expires: t.message.expires}).show(&m)
	rule, err := t.env.Rule(rt.Rule)
	if err == nil {
		err = t.env.Apply(rule, &m, nil)
	}
	if err != nil {
		return protocol.Errorf(err.Code, "the route from %s: %s", rt.From, err.Text)
	}
	t.message.parcels = append(t.message.parcels, parcel{content: encodeContent(&m)})
	return t.send(len(t.message.parcels)-1, rt.To)
}
