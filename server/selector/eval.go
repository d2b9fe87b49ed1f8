package selector

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt/xpath"
)

type operator uint8

const (
	opLiteral operator = iota

	opXHeader
	opPriority
	opTimestamp
	opDeliveryCount
	opCorrelationID
	opMessageID
	opDeliveryMode
	opGroup
	opType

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
	opLike
	opXPath
	opNotVia
)

// node is an expression. It is one struct and a switch, not an interface, so
// that the compiler can see that evaluation keeps nothing, and Match allocates nothing.
type node struct {
	op         operator
	staticType staticType
	at         int // the offset in the source
	operands   []*node

	literal value
	name    string          // opXHeader
	members map[string]bool // opIn, opNotVia
	pattern *pattern        // opLike
	path    *xpath.Expr     // opXPath
}

// test evaluates n as a condition.
func (n *node) test(m *protocol.Message, b *body) truth {
	switch n.op {
	case opOr:
		result := no
		for i := 0; i < len(n.operands) && result != yes; i++ {
			result = max(result, n.operands[i].test(m, b))
		}
		return result
	case opAnd:
		result := yes
		for i := 0; i < len(n.operands) && result != no; i++ {
			result = min(result, n.operands[i].test(m, b))
		}
		return result
	case opNot:
		return yes - n.operands[0].test(m, b)
	case opEqual, opUnequal, opLess, opAtMost, opGreater, opAtLeast:
		return compare(n.op, n.operands[0].evaluate(m, b), n.operands[1].evaluate(m, b))
	case opIsNull:
		return truthOf(n.operands[0].evaluate(m, b).kind == null)
	case opIn, opLike:
		return n.testText(n.operands[0].evaluate(m, b))
	case opNotVia:
		for broker := range strings.SplitSeq(m.Via, ",") {
			if n.members[broker] {
				return no
			}
		}
		return yes
	case opXPath:
		return b.test(n.path, m)
	default:
		if v := n.evaluate(m, b).asBoolean(); v.kind == boolean {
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
	case n.op == opIn:
		return truthOf(n.members[v.text])
	default:
		return truthOf(n.pattern.matches(v.text) || v.kind == messageID && n.pattern.matches(messageIDPrefix+v.text))
	}
}

// evaluate returns n's value.
func (n *node) evaluate(m *protocol.Message, b *body) value {
	switch n.op {
	case opLiteral:
		return n.literal
	case opXHeader:
		return xHeader(m, n.name)
	case opPriority:
		return exactValue(int64(m.Priority.Or(protocol.DefaultPriority)))
	case opTimestamp:
		return exactValue(m.Timestamp)
	case opDeliveryCount:
		return exactValue(int64(m.DeliveryCount))
	case opCorrelationID:
		return optional(text, m.CorrelationID)
	case opMessageID:
		return optional(messageID, m.MessageID)
	case opGroup:
		return optional(text, m.Group)
	case opDeliveryMode:
		if m.DeliveryMode == protocol.NonPersistent {
			return value{kind: text, text: "NON_PERSISTENT"}
		}
		return value{kind: text, text: "PERSISTENT"}
	case opType:
		if v := xHeader(m, "JMSType"); v.kind != null {
			return v
		}
		return xHeader(m, "type") // its name in ActiveMQ's STOMP
	case opAdd, opSubtract, opMultiply, opDivide, opRemainder:
		return calculate(n.op, n.operands[0].evaluate(m, b), n.operands[1].evaluate(m, b))
	default:
		return n.test(m, b).value()
	}
}

func optional(k kind, s string) value {
	if s == "" {
		return value{}
	}
	return value{kind: k, text: s}
}

// xHeader returns the value of the first x-header with that name.
func xHeader(m *protocol.Message, name string) value {
	for i := range m.XHeaders {
		if h := &m.XHeaders[i]; h.Name == name {
			return typedValue(h.Type, h.Value)
		}
	}
	return value{}
}
