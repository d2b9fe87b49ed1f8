package config

import (
	"errors"
	"fmt"
	"math"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/password"
	"github.com/wompmq/womp/server/selector"
)

// configSchema lists the elements of <config>. A new element needs a line here, a schema of its own, and a row in
// docs/configuration.md.
func (r *reader) configSchema() schema {
	c := r.config
	listenGiven := false
	listen := func(parse func(string) (string, error)) child {
		return leaf(func(text string) error {
			if listenGiven {
				return errors.New("give <port> or <listen>, not both")
			}
			listenGiven = true
			return into(&c.Listen, parse)(text)
		})
	}
	queues, composites, users := firstLines{}, firstLines{}, firstLines{}
	children := map[string]child{
		"port":          listen(parseLoopbackPort),
		"listen":        listen(parseAddress),
		"logging":       leaf(into(&c.Logging, parseFlag)),
		"delivery-mode": leaf(into(&c.DeliveryMode, parseDeliveryMode)),
		"limits":        {open: r.limitsSchema, early: true},
		"queues":        {open: func() schema { return r.queuesSchema(queues) }},
		"composite":     {open: func() schema { return r.compositeSchema(composites) }, repeats: true},
		"virtual-topic": {open: r.virtualTopicSchema, repeats: true},
		"route":         {open: r.routeSchema, repeats: true},
		"validate":      {open: r.validateSchema, repeats: true},
		"forward":       {open: r.forwardSchema, repeats: true},
		"import":        {open: r.importSchema, repeats: true},
		"tls":           {open: r.tlsSchema},
		"user":          {open: func() schema { return r.userSchema(users) }, repeats: true},
	}
	for name, set := range r.flags() {
		if children[name].open == nil {
			children[name] = leaf(set)
		}
	}
	return schema{children: children}
}

// firstLines tells where each name of one kind was defined.
type firstLines map[string]int

func (f firstLines) define(name string, line int) error {
	if first, taken := f[name]; taken {
		return fmt.Errorf("%q is already defined on line %d", name, first)
	}
	f[name] = line
	return nil
}

func (r *reader) limitsSchema() schema {
	l := &r.config.Limits
	count, size := countIn(1, math.MaxInt32), sizeIn[int64](1, math.MaxInt64)
	// A depth limits recursion, so its maximum must fit in a goroutine's stack.
	depth := countIn(1, 100_000)
	return schema{attributes: map[string]setter{
		"max-frame":             into(&l.MaxFrameBytes, sizeIn(1<<10, 1<<30)),
		"max-header-bytes":      into(&l.MaxHeaderBytes, sizeIn(1, 16<<20)),
		"max-x-headers":         into(&l.MaxXHeaders, count),
		"max-depth":             into(&l.MaxDepth, depth),
		"max-name":              into(&l.MaxNameBytes, sizeIn(1, 16<<10)),
		"max-composite":         into(&l.MaxComposite, count),
		"max-selector":          into(&l.MaxSelectorBytes, sizeIn(1, 1<<20)),
		"max-selector-depth":    into(&l.MaxSelectorDepth, depth),
		"max-transaction-ops":   into(&l.MaxTransactionOps, count),
		"max-transaction-bytes": into(&l.MaxTransactionBytes, sizeIn[int64](1, 1<<30)),
		"max-backlog":           into(&l.MaxBacklogBytes, size),
		"xa-timeout":            into(&l.XATimeout, parsePositiveDuration),
		"duplicate-window":      into(&l.DuplicateWindow, parsePositiveDuration),
		"max-duplicate-ids":     into(&l.MaxDuplicateIDs, count),
		"rule-time":             into(&l.RuleTime, parsePositiveDuration),
		"rule-bytes":            into(&l.RuleBytes, size),
		"rule-depth":            into(&l.RuleDepth, depth),
		"max-transit-bytes":     into(&l.MaxTransitBytes, sizeIn[int64](1<<20, math.MaxInt64)),
		"max-connections":       into(&l.MaxConnections, count),
		"max-subscriptions":     into(&l.MaxSubscriptions, count),
		"max-destinations":      into(&l.MaxDestinations, count),
		"max-groups":            into(&l.MaxGroups, count),
		"max-schedules":         into(&l.MaxSchedules, count),
		"max-producers":         into(&l.MaxProducers, count),
	}}
}

func (r *reader) queuesSchema(defined firstLines) schema {
	return schema{
		attributes: map[string]setter{"auto-create": into(&r.config.AutoCreate, parseFlag)},
		children:   map[string]child{"queue": {open: func() schema { return r.queueSchema(defined) }, repeats: true}},
	}
}

func (r *reader) queueSchema(defined firstLines) schema {
	var q Queue
	return schema{
		required: []string{"name"},
		attributes: map[string]setter{
			"name":          into(&q.Pattern, single(r.destinations(anyKind, patterns))),
			"max-failures":  intoOptional(&q.MaxFailures, countIn(1, math.MaxInt32)),
			"retry-delay":   intoOptional(&q.RetryDelay, parseDuration),
			"retry-backoff": intoOptional(&q.RetryBackoff, parseFactor),
			"max-messages":  intoOptional(&q.MaxMessages, orKeyword("none", 0, countIn(0, math.MaxInt))),
			"expired":       intoOptional(&q.DeadLetterExpired, either("drop", "dead-letter")),
			"group-on-dead": intoOptional(&q.HoldGroupOnDead, either("continue", "hold")),
			"duplicate-ids": intoOptional(&q.PerUserDuplicates, either("shared", "per-user")),
		},
		finish: func(line int) error {
			r.config.Queues = append(r.config.Queues, q)
			return defined.define(q.Pattern.String(), line)
		},
	}
}

func (r *reader) compositeSchema(defined firstLines) schema {
	var c Composite
	return schema{
		required: []string{"name", "to"},
		attributes: map[string]setter{
			"name": into(&c.Name, single(r.destinations(anyKind, plainNames))),
			"to":   into(&c.To, r.destinations(anyKind, plainNames)),
		},
		finish: func(line int) error {
			r.config.Composites = append(r.config.Composites, c)
			r.hops = append(r.hops, hop{c.Name, c.To, line})
			return defined.define(c.Name.String(), line)
		},
	}
}

func (r *reader) virtualTopicSchema() schema {
	var v VirtualTopic
	return schema{
		required: []string{"topic", "queues"},
		attributes: map[string]setter{
			"topic":  into(&v.Topic, single(r.destinations(protocol.Topic, patterns))),
			"queues": into(&v.Queues, r.destinations(protocol.Queue, patterns)),
		},
		finish: func(int) error {
			r.config.VirtualTopics = append(r.config.VirtualTopics, v)
			return nil
		},
	}
}

func (r *reader) validateSchema() schema {
	var validation Validation
	return schema{
		required: []string{"from", "rule"},
		attributes: map[string]setter{
			"from": into(&validation.From, single(r.destinations(anyKind, patterns))),
			"rule": func(name string) error {
				if name == "" {
					return errors.New("it must name a rule")
				}
				validation.Rule = name
				return nil
			},
		},
		finish: func(int) error {
			r.config.Validations = append(r.config.Validations, validation)
			return nil
		},
	}
}

func (r *reader) routeSchema() schema {
	var route Route
	return schema{
		required: []string{"from", "to"},
		attributes: map[string]setter{
			"from": into(&route.From, single(r.destinations(anyKind, patterns))),
			"to":   into(&route.To, r.destinations(anyKind, plainNames)),
			"rule": into(&route.Rule, func(name string) (string, error) { return name, nil }),
			"copy": into(&route.Copy, parseFlag),
			"when": func(source string) error {
				route.When = source
				limits := &r.config.Limits
				_, err := selector.CompileAccepted(source, limits.MaxSelectorBytes, limits.MaxSelectorDepth)
				return withoutCode(err)
			},
		},
		finish: func(line int) error {
			r.config.Routes = append(r.config.Routes, route)
			r.hops = append(r.hops, hop{route.From, route.To, line})
			return nil
		},
	}
}

func (r *reader) tlsSchema() schema {
	var t TLS
	address := orKeyword("off", "", parseAddress)
	return schema{
		required: []string{"cert", "key"},
		attributes: map[string]setter{
			"cert":     into(&t.CertFile, r.parsePath),
			"key":      into(&t.KeyFile, r.parsePath),
			"listen":   into(&t.Listen, address),
			"http":     into(&t.HTTP, address),
			"stomp":    into(&t.STOMP, address),
			"openwire": into(&t.OpenWire, address),
		},
		finish: func(int) error {
			if t.Listen == "" && t.HTTP == "" && t.STOMP == "" && t.OpenWire == "" {
				return errors.New("<tls> needs an address in listen, http, stomp or openwire")
			}
			r.config.TLS = &t
			return nil
		},
	}
}

func (r *reader) userSchema(defined firstLines) schema {
	var u User
	allow := schema{attributes: map[string]setter{
		"send":    appendTo(&u.Send, r.parseGrants),
		"receive": appendTo(&u.Receive, r.parseGrants),
		"admin":   appendTo(&u.Admin, r.parseGrants),
	}}
	return schema{
		required: []string{"name", "hash"},
		attributes: map[string]setter{
			"name": into(&u.Name, parseText),
			"hash": func(text string) error {
				u.Hash = text
				_, err := password.Parse(text)
				return err
			},
			"max-connections":  into(&u.Limits.MaxConnections, orNone(countIn(0, math.MaxInt32))),
			"max-store":        into(&u.Limits.MaxStoreBytes, orNone(ParseSize)),
			"max-destinations": into(&u.Limits.MaxDestinations, orNone(countIn(0, math.MaxInt32))),
			"max-schedules":    into(&u.Limits.MaxSchedules, orNone(countIn(0, math.MaxInt32))),
		},
		children: map[string]child{"allow": {open: func() schema { return allow }, repeats: true}},
		finish: func(line int) error {
			r.config.Users = append(r.config.Users, u)
			return defined.define(u.Name, line)
		},
	}
}
