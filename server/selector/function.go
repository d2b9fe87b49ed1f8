package selector

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// function parses a call of one of ActiveMQ's functions, from its opening parenthesis on:
//
//	function = REGEX "(" string "," or ")"
//	         | REPLACE "(" or "," string "," string ")"
//	         | INLIST "(" list "," or ")"
//	list     = MAKELIST "(" or { "," or } ")"
//	         | SPLIT "(" or "," string [ "," number ] ")"
func (p *parser) function(name token) *node {
	p.expect("(")
	n := &node{at: name.start, staticType: condition}
	switch strings.ToUpper(name.text) {
	case "REGEX":
		n.op, n.regex = opRegex, p.regex()
		p.expect(",")
		n.operands = []*node{p.or()}
	case "REPLACE":
		n.op, n.staticType, n.operands = opReplace, textual, []*node{p.or()}
		p.expect(",")
		n.regex = p.regex()
		p.expect(",")
		n.regex.replacement = p.replacement(n.regex, p.expectString())
		if len(n.regex.replacement) > 0 {
			p.requireNonEmptyMatches(n)
		}
	case "INLIST":
		list := p.list()
		p.expect(",")
		n.op, n.operands = opInList, []*node{list, p.or()}
	case "MAKELIST", "SPLIT":
		p.fail(name.start, "%s makes a list, which can only be the first argument of INLIST", name.text)
	case "UTC":
		p.fail(name.start, "UTC() is not supported, because a selector is not evaluated again as time passes; write the time as a number")
	default:
		p.fail(name.start, "there is no function %s; there are REGEX, REPLACE, INLIST, MAKELIST and SPLIT", excerpt(name.text))
	}
	p.expect(")")
	return n
}

func (p *parser) list() *node {
	n := &node{at: p.token.start}
	switch name := strings.ToUpper(p.token.text); {
	case p.token.kind == nameToken && name == "MAKELIST":
		n.op = opMakeList
	case p.token.kind == nameToken && name == "SPLIT":
		n.op = opSplit
	default:
		p.expected("MAKELIST or SPLIT")
	}
	p.next()
	p.expect("(")
	n.operands = []*node{p.or()}
	if n.op == opSplit {
		p.splitArguments(n)
	}
	for n.op == opMakeList && p.accept(",") {
		n.operands = append(n.operands, p.or())
	}
	p.expect(")")
	return n
}

// splitArguments parses the separator of a SPLIT, and its limit, which it keeps as the node's literal.
func (p *parser) splitArguments(n *node) {
	p.expect(",")
	n.regex = p.regex()
	p.requireNonEmptyMatches(n)
	if p.accept(",") {
		limit := p.signed()
		if limit.op != opLiteral || limit.literal.kind != exact {
			p.fail(limit.at, "the limit of SPLIT must be a whole number")
		}
		n.literal = limit.literal
	}
}

// requireNonEmptyMatches refuses what Java would answer differently: it finds an empty match straight after another match, and Go does not.
func (p *parser) requireNonEmptyMatches(call *node) {
	if call.regex.MatchString("") {
		p.fail(call.at, "the regular expression %s matches an empty string; write one that takes at least a character", excerpt(call.regex.String()))
	}
}

// testRegex evaluates REGEX. As in ActiveMQ, it is false of a missing header.
func (n *node) testRegex(m *protocol.Message, e *evaluation) truth {
	v := n.operands[0].evaluate(m, e)
	if v.kind == null {
		return e.testMissing(n.operands[0], no)
	}
	result := n.regex.find(v.spelling(), e)
	if v.kind == messageID {
		result = max(result, n.regex.find(v.text, e))
	}
	return result
}

func (n *node) replace(m *protocol.Message, e *evaluation) value {
	if v := n.operands[0].evaluate(m, e); v.kind != null {
		if replaced, ok := n.regex.replaceAll(v.spelling(), e); ok {
			return value{kind: text, text: replaced}
		}
	}
	return value{}
}

// testInList evaluates INLIST. As in ActiveMQ, no list holds a missing header.
func (n *node) testInList(m *protocol.Message, e *evaluation) truth {
	list, wanted := n.operands[0], n.operands[1].evaluate(m, e)
	if wanted.kind == null {
		return e.testMissing(n.operands[1], no)
	}
	if list.op == opSplit {
		return list.testSplit(wanted, m, e)
	}
	result := no
	for i := 0; i < len(list.operands) && result != yes; i++ {
		if member := list.operands[i].evaluate(m, e); member.kind == null {
			result = max(result, e.testMissing(list.operands[i], no))
		} else {
			result = max(result, compare(opEqual, member, wanted))
		}
	}
	return result
}

// testSplit tests whether the result of a SPLIT holds a value.
func (n *node) testSplit(wanted value, m *protocol.Message, e *evaluation) truth {
	whole := n.operands[0].evaluate(m, e)
	if whole.kind == null {
		return unknown
	}
	parts, ok := n.regex.split(whole.spelling(), n.literal.exact, e)
	if !ok {
		return unknown
	}
	return truthOf(slices.ContainsFunc(parts, func(part string) bool { return compare(opEqual, value{kind: text, text: part}, wanted) == yes }))
}
