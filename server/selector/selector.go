// Package selector compiles and evaluates JMS message selectors.
//
// The language is that of JMS 1.1, with the % operator, header names in double
// quotes ("order-id"), the condition XPATH '…' on the body, and the names, functions
// and prefixes of other brokers that docs/selectors.md lists. Exact numbers are
// always 64 bits wide, so 2000000 * 2000000 does not wrap as Java's int would.
//
// It is not a public API.
package selector

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A selector's cost counts passes over a message's headers.
const (
	cheapCost  = 64
	lookupCost = 1
	searchCost = 4 // a LIKE that looks for plain text anywhere in a value
	heavyCost  = cheapCost + 1

	cheapTokens = 4096
)

// Selector is a compiled condition on messages. It is safe for concurrent use.
type Selector struct {
	source    string
	root      *node
	lookups   *[]Lookup       // a pointer, so that a Selector is comparable
	flaw      *protocol.Error // why Compile refuses the selector
	warning   *protocol.Error // a likely mistake that Compile accepts
	cheap     bool
	readsBody bool
}

// Compile parses a selector of at most maxBytes, nested at most maxDepth deep.
// The error is bad-selector or too-large. A blank selector matches everything.
func Compile(source string, maxBytes, maxDepth int) (*Selector, *protocol.Error) {
	s, err := CompileAccepted(source, maxBytes, maxDepth)
	if err == nil && s.flaw != nil {
		return nil, s.flaw
	}
	return s, err
}

// CompileAccepted is Compile for a selector that an earlier version may have
// accepted, such as a stored subscription's. It admits a selector whatever its Flaw.
func CompileAccepted(source string, maxBytes, maxDepth int) (*Selector, *protocol.Error) {
	if len(source) > maxBytes {
		return nil, protocol.Errorf(protocol.TooLarge,
			"the selector has %d bytes; max-selector is %d", len(source), maxBytes)
	}
	// The source may be a slice of a large frame, which the selector would outlive.
	p := parser{source: strings.Clone(source), maxDepth: maxDepth}
	root, err := p.parse()
	if err != nil {
		return nil, err
	}
	return &Selector{
		source: p.source, root: root, lookups: new(lookupsOf(root)), flaw: p.flaw, warning: p.warning,
		cheap: p.cost <= cheapCost && p.tokenCount <= cheapTokens, readsBody: p.readsBody,
	}, nil
}

// NotVia returns a selector of the messages that have not been forwarded by any of these brokers.
func NotVia(brokers ...string) *Selector {
	n := &node{op: opNotVia, members: map[string]bool{}}
	for _, name := range brokers {
		n.members[name] = true
	}
	return &Selector{root: n, cheap: true}
}

// Source returns what s was compiled from, and "" for nil.
func (s *Selector) Source() string {
	if s == nil {
		return ""
	}
	return s.source
}

// Flaw returns a mistake for the log: why Compile refuses a selector that CompileAccepted has admitted, or else that
// the selector names a property that only other brokers set. It returns nil if there is none, and for a nil s.
func (s *Selector) Flaw() *protocol.Error {
	if s == nil {
		return nil
	}
	return cmp.Or(s.flaw, s.warning)
}

// Evaluate reports whether the selector is true of m: not false, and not unknown. It fails with too-large if the
// answer depends on an XPATH condition or a regular expression that reached a limit. It allocates only for those two.
func (s *Selector) Evaluate(m *protocol.Message) (bool, *protocol.Error) {
	return s.EvaluatePartial(m, 0)
}

// EvaluatePartial is Evaluate for a message whose body lacks that many bytes. It must lack none if the selector ReadsBody.
func (s *Selector) EvaluatePartial(m *protocol.Message, unreadBytes int) (bool, *protocol.Error) {
	return s.evaluate(m, evaluation{bodyBytes: len(m.Body) + unreadBytes, timeLimit: xpathTime})
}

func (s *Selector) evaluate(m *protocol.Message, e evaluation) (bool, *protocol.Error) {
	result := s.root.test(m, &e)
	if result == unknown && e.limitErr != nil {
		return false, protocol.Errorf(protocol.TooLarge, "the selector's %v", e.limitErr)
	}
	return result == yes, nil
}

// Match is Evaluate for a selector that is Cheap, and so cannot reach a limit.
// For any other selector, it reports false at a limit.
func (s *Selector) Match(m *protocol.Message) bool {
	matched, _ := s.Evaluate(m)
	return matched
}

// Cheap reports whether Match needs no body and is quick on any message, so
// that it may run under the broker's lock.
func (s *Selector) Cheap() bool { return s.cheap }

// ReadsBody reports whether the selector has an XPATH condition. Any other selector needs only a message's headers.
func (s *Selector) ReadsBody() bool { return s.readsBody }
