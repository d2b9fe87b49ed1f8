package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

type tokenKind uint8

const (
	endToken      tokenKind = iota
	symbolToken             // punctuation
	nameToken               // a name or a keyword, which only the parser can tell apart
	wildcardToken           // prefix:*, *:name or Q{uri}*
	stringToken
	numberToken
)

type token struct {
	kind tokenKind
	text string
	at   int
}

type lexer struct {
	grammar Grammar
	source  string
	offset  int
	token
}

func (l *lexer) skipSpace() {
	for l.offset < len(l.source) {
		switch rest := l.source[l.offset:]; {
		case dom.IsSpace(rest[0]):
			l.offset++
		case l.grammar == XPath31 && strings.HasPrefix(rest, "(:"):
			l.offset += commentLength(rest)
		default:
			return
		}
	}
}

func commentLength(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "(:":
			depth++
			i++
		case ":)":
			depth--
			i++
		}
		if depth == 0 {
			return i + 1
		}
	}
	budget.Fail(`the comment %s has no closing ":)"`, dom.Excerpt(s))
	return 0
}

func (l *lexer) next() {
	l.skipSpace()
	l.at = l.offset
	rest := l.source[l.offset:]
	switch {
	case rest == "":
		l.take(endToken, 0)
	case rest[0] == '"' || rest[0] == '\'':
		l.stringLiteral(rest)
	case isDigit(rest, 0) || rest[0] == '.' && isDigit(rest, 1):
		l.numberLiteral(rest)
	case l.grammar != XPath1 && strings.HasPrefix(rest, "Q{"):
		l.bracedName(rest)
	case l.grammar != XPath1 && strings.HasPrefix(rest, "*:") && dom.NCNameLength(rest[2:]) > 0:
		l.take(wildcardToken, 2+dom.NCNameLength(rest[2:]))
	case dom.NCNameLength(rest) > 0:
		l.name(rest)
	default:
		l.symbol(rest)
	}
}

// take makes a token of the next bytes. A token can be taken again, shorter.
func (l *lexer) take(kind tokenKind, length int) {
	l.offset = l.at + length
	l.kind, l.text = kind, l.source[l.at:l.offset]
}

func (l *lexer) symbol(rest string) {
	length := symbolLength(rest, l.grammar == XPath31)
	if length == 0 {
		r, _ := utf8.DecodeRuneInString(rest)
		budget.Fail("unexpected character %q", r)
	}
	l.take(symbolToken, length)
}

// symbolLength returns the length of the longest symbol that s starts with, or 0.
func symbolLength(s string, xpath31 bool) int {
	switch s[:min(2, len(s))] {
	case "//", "..", "::", "!=", "<=", ">=":
		return 2
	case "||", "<<", ">>", "=>", ":=":
		if xpath31 {
			return 2
		}
	}
	switch s[0] {
	case '/', '.', '(', ')', '[', ']', '@', ',', '|', '+', '-', '=', '<', '>', '*', '$':
		return 1
	case '!', '?', '#', '{', '}', ':':
		if xpath31 {
			return 1
		}
	}
	return 0
}

func (l *lexer) stringLiteral(rest string) {
	quote, end := rest[:1], 0
	for {
		length := strings.Index(rest[end+1:], quote)
		if length < 0 {
			budget.Fail("the string %s has no closing quote", dom.Excerpt(rest))
		}
		end += length + 2
		if l.grammar != XPath31 || !strings.HasPrefix(rest[end:], quote) {
			break
		}
	}
	l.take(stringToken, end)
	l.text = strings.ReplaceAll(rest[1:end-1], quote+quote, quote)
}

func isDigit(s string, i int) bool { return i < len(s) && s[i] >= '0' && s[i] <= '9' }

func skipDigits(s string, i int) int {
	for isDigit(s, i) {
		i++
	}
	return i
}

func (l *lexer) numberLiteral(rest string) {
	end := skipDigits(rest, 0)
	if strings.HasPrefix(rest[end:], ".") {
		end = skipDigits(rest, end+1)
	}
	if l.grammar == XPath31 {
		end += exponentLength(rest[end:])
		if dom.NCNameLength(rest[end:]) > 0 {
			budget.Fail("a space must follow the number %s", dom.Excerpt(rest[:end]))
		}
	}
	l.take(numberToken, end)
}

func exponentLength(s string) int {
	if len(s) < 2 || s[0] != 'e' && s[0] != 'E' {
		return 0
	}
	digits := 1
	if s[1] == '+' || s[1] == '-' {
		digits++
	}
	if !isDigit(s, digits) {
		return 0
	}
	return skipDigits(s, digits)
}

func (l *lexer) name(rest string) {
	length := dom.NCNameLength(rest)
	local, prefixed := strings.CutPrefix(rest[length:], ":")
	switch {
	case prefixed && strings.HasPrefix(local, "*"):
		l.take(wildcardToken, length+2)
	case prefixed && dom.NCNameLength(local) > 0:
		l.take(nameToken, length+1+dom.NCNameLength(local))
	default:
		l.take(nameToken, length)
	}
}

func (l *lexer) bracedName(rest string) {
	end := 2 + strings.IndexAny(rest[2:], "{}")
	switch local := rest[end+1:]; {
	case rest[end] != '}':
		budget.Fail(`the namespace in %s has no closing "}"`, dom.Excerpt(rest))
	case strings.HasPrefix(local, "*"):
		l.take(wildcardToken, end+2)
	case dom.NCNameLength(local) > 0:
		l.take(nameToken, end+1+dom.NCNameLength(local))
	default:
		budget.Fail(`a name or "*" must follow %s`, dom.Excerpt(rest[:end+1]))
	}
}

// precedes reports whether the next token starts with a symbol.
func (l *lexer) precedes(symbol string) bool {
	ahead := lexer{grammar: l.grammar, source: l.source, offset: l.offset}
	ahead.skipSpace()
	return strings.HasPrefix(l.source[ahead.offset:], symbol)
}

func (l *lexer) is(symbol string) bool { return l.kind == symbolToken && l.text == symbol }

func (l *lexer) isWord(word string) bool { return l.kind == nameToken && l.text == word }

// accept moves past a symbol or a keyword, and reports whether it was there.
func (l *lexer) accept(text string) bool {
	found := l.text == text && (l.kind == symbolToken || l.kind == nameToken)
	if found {
		l.next()
	}
	return found
}

func (l *lexer) expect(text string) {
	if !l.accept(text) {
		l.unexpected(`"` + text + `"`)
	}
}

func (l *lexer) expectName() string {
	if l.kind != nameToken {
		l.unexpected("a name")
	}
	name := l.text
	l.next()
	return name
}

func (l *lexer) expectEnd(otherwise string) {
	if l.kind != endToken {
		l.unexpected(otherwise)
	}
}

func (l *lexer) unexpected(wanted string) {
	if l.kind == endToken {
		budget.Fail("expected %s, but the expression ends", wanted)
	}
	budget.Fail("expected %s, but found %q", wanted, dom.Excerpt(l.source[l.at:]))
}
