package selector

import (
	"context"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

type operator uint8

const (
	opLiteral operator = iota

	opHeader

	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder

	opOr
	opAnd
	opNot
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opIsNull
	opIn
	opNotIn
	opLike
	opXPath
	opNotVia

	opRegex
	opReplace
	opInList
	opMakeList
	opSplit
)

// node is an expression. It is one struct and a switch, not an interface, so
// that the compiler can see that evaluation keeps nothing, and Match allocates nothing.
type node struct {
	op         operator
	staticType staticType
	at         int // the offset in the source
	operands   []*node

	literal  value
	header   header          // opHeader
	textKind kind            // opHeader: the kind that a prefix gives every string, or null
	members  map[string]bool // opIn, opNotIn, opNotVia
	pattern  *pattern        // opLike
	path     *xpath.Expr     // opXPath
	regex    *regex          // opRegex, opReplace, opSplit
}

// An evaluation is the state of one selector's work on one message.
type evaluation struct {
	bodyBytes int
	timeLimit time.Duration // for all XPATH conditions
	limitErr  error         // the first limit that was reached

	regexSteps int64 // that regular expressions have been charged

	// The body is parsed when the first XPATH condition needs it.
	ctx      context.Context
	root     tree.Node
	parseErr error
}

// testMissing returns the result of a condition whose operand is null. That is the
// usual result, unless the operand may be null only because it reached a limit.
func (e *evaluation) testMissing(operand *node, usual truth) truth {
	if e.limitErr != nil && operand.op != opHeader {
		return unknown
	}
	return usual
}

// test evaluates n as a condition.
func (n *node) test(m *protocol.Message, e *evaluation) truth {
	switch n.op {
	case opOr:
		result := no
		for i := 0; i < len(n.operands) && result != yes; i++ {
			result = max(result, n.operands[i].test(m, e))
		}
		return result
	case opAnd:
		result := yes
		for i := 0; i < len(n.operands) && result != no; i++ {
			result = min(result, n.operands[i].test(m, e))
		}
		return result
	case opNot:
		return yes - n.operands[0].test(m, e)
	case opEqual, opUnequal, opLess, opAtMost, opGreater, opAtLeast:
		return compare(n.op, n.operands[0].evaluate(m, e), n.operands[1].evaluate(m, e))
	case opIsNull:
		if n.operands[0].evaluate(m, e).kind == null {
			return e.testMissing(n.operands[0], yes)
		}
		return no
	case opRegex:
		return n.testRegex(m, e)
	case opInList:
		return n.testInList(m, e)
	case opIn, opNotIn, opLike:
		return n.testText(n.operands[0].evaluate(m, e))
	case opNotVia:
		for broker := range strings.SplitSeq(m.Via, ",") {
			if n.members[broker] {
				return no
			}
		}
		return yes
	case opXPath:
		return e.testXPath(n.path, m)
	default:
		if v := n.evaluate(m, e).asBoolean(); v.kind == boolean {
			return truthOf(v.exact != 0)
		}
		return unknown
	}
}

func (n *node) testText(v value) truth {
	switch {
	case v.kind == null:
		return unknown
	case !v.isText():
		return no
	case n.op == opIn, n.op == opNotIn:
		return truthOf(n.members[v.text] == (n.op == opIn))
	default:
		return truthOf(n.pattern.matches(v.text) || v.kind == messageID && n.pattern.matches(messageIDPrefix+v.text))
	}
}

// evaluate returns n's value.
func (n *node) evaluate(m *protocol.Message, e *evaluation) value {
	switch n.op {
	case opLiteral:
		return n.literal
	case opHeader:
		v := n.header.value(m, e.bodyBytes)
		if n.textKind != null && (v.kind == text || v.kind == untyped) {
			v.kind = n.textKind
		}
		return v
	case opReplace:
		return n.replace(m, e)
	case opAdd, opSubtract, opMultiply, opDivide, opRemainder:
		return calculate(n.op, n.operands[0].evaluate(m, e), n.operands[1].evaluate(m, e))
	default:
		return n.test(m, e).value()
	}
}
