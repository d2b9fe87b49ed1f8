package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

type tokenKind uint8

const (
	endToken      tokenKind = iota
	symbolToken             // punctuation, or an operator
	nameToken               // a name test
	callToken               // a name before "("
	axisToken               // a name, with the "::" after it
	variableToken           // a name, with the "$" before it
	literalToken
	numberToken
)

type token struct {
	kind tokenKind
	text string
	at   int
}

type lexer struct {
	source string
	offset int
	token
}

func (l *lexer) skipSpace() {
	for l.offset < len(l.source) && dom.IsSpace(l.source[l.offset]) {
		l.offset++
	}
}

// afterOperand tells "*" and "div" as operators from the same as name tests.
func (l *lexer) afterOperand() bool {
	if l.kind == symbolToken {
		return l.text == ")" || l.text == "]" || l.text == "." || l.text == ".."
	}
	return l.kind == nameToken || l.kind >= variableToken
}

var symbols = [...]string{"//", "..", "!=", "<=", ">=", "/", ".", "(", ")", "[", "]", "@", ",", "|", "+", "-", "=", "<", ">", "*"}

func (l *lexer) next() {
	operator := l.afterOperand()
	l.skipSpace()
	l.at = l.offset
	rest := l.source[l.offset:]
	switch {
	case rest == "":
		l.take(endToken, 0)
	case rest[0] == '"' || rest[0] == '\'':
		length := strings.IndexByte(rest[1:], rest[0])
		if length < 0 {
			budget.Fail("the string %s has no closing quote", dom.Excerpt(rest))
		}
		l.take(literalToken, length+2)
		l.text = rest[1 : length+1]
	case isDigit(rest, 0) || rest[0] == '.' && isDigit(rest, 1):
		l.take(numberToken, numberLength(rest))
	case rest[0] == '$':
		l.offset++
		if l.take(variableToken, qualifiedLength(rest[1:])); l.text == "" {
			budget.Fail(`a variable's name must follow "$"`)
		}
	case rest[0] == '*' && !operator:
		l.take(nameToken, 1)
	case dom.NCNameLength(rest) > 0:
		l.name(rest, operator)
	default:
		for _, symbol := range symbols {
			if strings.HasPrefix(rest, symbol) {
				l.take(symbolToken, len(symbol))
				return
			}
		}
		r, _ := utf8.DecodeRuneInString(rest)
		budget.Fail("unexpected character %q", r)
	}
}

func (l *lexer) take(kind tokenKind, length int) {
	l.kind, l.text = kind, l.source[l.offset:l.offset+length]
	l.offset += length
}

func (l *lexer) name(rest string, operator bool) {
	length := dom.NCNameLength(rest)
	if operator {
		// Nothing else can stand here, so "1 div2" and "a or-b" are read as meant.
		for _, word := range [...]string{"and", "or", "div", "mod"} {
			if strings.HasPrefix(rest, word) && dom.NCNameLength(rest[len(word):]) == 0 {
				l.take(symbolToken, len(word))
				return
			}
		}
	}
	if strings.HasPrefix(rest[length:], ":*") {
		l.take(nameToken, length+2)
		return
	}
	l.take(nameToken, qualifiedLength(rest))
	l.skipSpace()
	switch rest = l.source[l.offset:]; {
	case strings.HasPrefix(rest, "("):
		l.kind = callToken
	case strings.HasPrefix(rest, "::"):
		l.kind = axisToken
		l.offset += 2
	}
}

func isDigit(s string, i int) bool { return i < len(s) && s[i] >= '0' && s[i] <= '9' }

func numberLength(s string) int {
	i := 0
	for isDigit(s, i) {
		i++
	}
	if i < len(s) && s[i] == '.' {
		for i++; isDigit(s, i); {
			i++
		}
	}
	return i
}

func qualifiedLength(s string) int {
	length := dom.NCNameLength(s)
	if length > 0 && strings.HasPrefix(s[length:], ":") {
		if local := dom.NCNameLength(s[length+1:]); local > 0 {
			return length + 1 + local
		}
	}
	return length
}

func (l *lexer) is(symbol string) bool { return l.kind == symbolToken && l.text == symbol }

func (l *lexer) accept(symbol string) bool {
	found := l.is(symbol)
	if found {
		l.next()
	}
	return found
}

func (l *lexer) expect(symbol string) {
	if !l.accept(symbol) {
		l.unexpected(`"` + symbol + `"`)
	}
}

func (l *lexer) unexpected(wanted string) {
	if l.kind == endToken {
		budget.Fail("expected %s, but the expression ends", wanted)
	}
	budget.Fail("expected %s, but found %q", wanted, dom.Excerpt(l.source[l.at:]))
}
