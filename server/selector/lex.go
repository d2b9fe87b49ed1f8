package selector

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // an operator, or a keyword in upper case
	nameToken
	quotedNameToken
	stringToken
	numberToken
)

type token struct {
	kind       tokenKind
	text       string // without quotes
	start, end int
}

var keywords = []string{"AND", "OR", "NOT", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "NULL", "TRUE", "FALSE"}

// foreignOperators maps other languages' operators to JMS's.
var foreignOperators = map[string]string{"==": "=", "!=": "<>", "&&": "AND", "||": "OR"}

// next moves to the following token, and returns the one that it leaves.
func (p *parser) next() token {
	left := p.token
	rest := p.skipSpace(p.source[left.end:])
	start := len(p.source) - len(rest)
	kind, text, size := p.scan(rest, start)
	p.token = token{kind, text, start, start + size}
	p.tokenCount++
	return left
}

// skipSpace returns the rest of the source without the white space and the comments at its start.
func (p *parser) skipSpace(rest string) string {
	for {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		at := len(p.source) - len(rest)
		if strings.HasPrefix(rest, "-- ") && at < p.lastLineBreak {
			p.noteFlaw(at, "-- is two minus signs; a comment is written /* like this */")
		}
		if !strings.HasPrefix(rest, "/*") {
			return rest
		}
		var closed bool
		_, rest, closed = strings.Cut(rest[len("/*"):], "*/")
		if !closed {
			p.fail(at, "the comment is never closed")
		}
	}
}

func (p *parser) scan(s string, at int) (kind tokenKind, text string, size int) {
	if s == "" {
		return endToken, "", 0
	}
	first, _ := utf8.DecodeRuneInString(s)
	pair := s[:min(2, len(s))]
	switch {
	case first == '\'':
		text, size = p.scanQuoted(s, at)
		return stringToken, text, size
	case first == '"':
		text, size = p.scanQuoted(s, at)
		return quotedNameToken, text, size
	case first == '[':
		name, _, closed := strings.Cut(s[1:], "]")
		if !closed {
			p.fail(at, "the bracket [ is never closed")
		}
		return quotedNameToken, name, len(name) + len("[]")
	case isDigit(s[0]), first == '.' && isDigit(pair[len(pair)-1]):
		size = numberSize(s)
		return numberToken, s[:size], size
	case startsName(first):
		size = p.nameSize(s)
		for _, keyword := range keywords {
			if len(keyword) == size && strings.EqualFold(keyword, s[:size]) {
				return symbolToken, keyword, size
			}
		}
		return nameToken, s[:size], size
	case foreignOperators[pair] != "":
		p.fail(at, "%s is written %s", pair, foreignOperators[pair])
	case pair == "<>", pair == "<=", pair == ">=":
		return symbolToken, pair, 2
	case !strings.ContainsRune("=<>+-*/%(),", first):
		p.fail(at, "unexpected %q", first)
	}
	return symbolToken, s[:1], 1
}

// scanQuoted reads up to the quote that s starts with. A doubled quote stands for one.
func (p *parser) scanQuoted(s string, at int) (text string, size int) {
	quote := s[:1]
	for size = 1; ; size++ {
		n := strings.Index(s[size:], quote)
		if n < 0 {
			p.fail(at, "the quote %s is never closed", quote)
		}
		size += n + 1
		if !strings.HasPrefix(s[size:], quote) {
			return strings.ReplaceAll(s[1:size-1], quote+quote, quote), size
		}
	}
}

// nameSize measures the name that s starts with. A dot before a letter is part of it, as in RabbitMQ's properties.subject.
func (p *parser) nameSize(s string) int {
	for i, r := range s {
		if r == '.' {
			r, _ = utf8.DecodeRuneInString(s[i+1:])
			if !startsName(r) {
				return i
			}
		} else if !continuesName(r) && (r != '-' || !p.hyphenated) {
			return i
		}
	}
	return len(s)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// startsName and continuesName follow Java's rules for identifiers.
func startsName(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Sc, unicode.Pc)
}

func continuesName(r rune) bool {
	return startsName(r) || unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc)
}

// numberSize measures all that looks like part of the number that s starts
// with, so that 12abc is one bad number rather than a number and a name.
func numberSize(s string) int {
	exponent := "eE"
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X") {
		exponent = "pP"
	}
	for i, r := range s {
		signed := (r == '+' || r == '-') && strings.IndexByte(exponent, s[i-1]) >= 0
		if !signed && r != '.' && !continuesName(r) {
			return i
		}
	}
	return len(s)
}

// Java's literals, in lower case. D and H are runs of decimal and hexadecimal digits.
var (
	digitRuns      = strings.NewReplacer("D", `\d([\d_]*\d)?`, "H", `[\da-f]([\da-f_]*[\da-f])?`)
	integerLiteral = regexp.MustCompile(digitRuns.Replace(`^(D|0xH|0bD)l?$`))
	floatLiteral   = regexp.MustCompile(digitRuns.Replace(
		`^((D(\.(D)?)?|\.D)(e[+-]?D)?|0x(H(\.(H)?)?|\.H)p[+-]?D)[fd]?$`))
)

// number reads a numeric literal. The sign matters only to the range of a long.
func (p *parser) number(t token, negated bool) value {
	literal := strings.ToLower(t.text)
	digits := strings.ReplaceAll(literal, "_", "")
	switch {
	case integerLiteral.MatchString(literal):
		n, err := strconv.ParseUint(strings.TrimSuffix(digits, "l"), 0, 64)
		// As in Java, only a decimal literal cannot reach into the sign bit.
		overflows := digits[0] != '0' && n > math.MaxInt64 && (!negated || n != 1<<63)
		if err != nil || overflows {
			p.fail(t.start, "%s does not fit a long (a leading 0 makes it octal)", excerpt(t.text))
		}
		return exactValue(int64(n))
	case floatLiteral.MatchString(literal):
		kind, bits := double, 64
		if strings.HasSuffix(digits, "f") {
			kind, bits = float, 32
		}
		f, err := strconv.ParseFloat(strings.TrimRight(digits, "fd"), bits)
		if err != nil {
			p.fail(t.start, "%s is out of range", excerpt(t.text))
		}
		return value{kind: kind, real: f}
	}
	p.fail(t.start, "%s is not a number", excerpt(t.text))
	return value{}
}
