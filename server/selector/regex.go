package selector

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

const (
	// These bound all of a selector's regular expressions together, because the broker compiles them under its lock.
	maxRegexBytes   = 1024
	maxRegexSize    = 2000
	maxLargeClasses = 16

	// maxRegexSteps bounds their work on one message. A search is charged its worst case: the expression's size for each byte.
	maxRegexSteps = 200_000_000
	// maxReplacedBytes bounds the result of a REPLACE.
	maxReplacedBytes = 1 << 20
)

// A regex is a regular expression of REGEX, REPLACE or SPLIT.
type regex struct {
	*regexp.Regexp
	stepsPerByte int
	replacement  []replacementPart
}

// A replacementPart is some text, or else the number of a group.
type replacementPart struct {
	text  string
	group int
}

var (
	// regexElement finds the escapes, the flags and the character classes in a regular expression.
	regexElement = regexp.MustCompile(`(?s)\\Q.*?(\\E|$)|\\.|\(\?[a-zA-Z-]+|\[\^?\]?(\\.|[^\]\\])*`)
	escaped      = regexp.MustCompile(`(?s)\\.`)
	ignoresCase  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	// wideRange is a range that may end beyond the alphabets. To ignore case in one, Go visits each of its characters.
	wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x{7FF}])`)

	// Each of these takes Go up to half a millisecond to compile; the range does so only when it ignores case.
	unicodeClass     = regexp.MustCompile(`\\[pP]`)
	rangeBeyondASCII = regexp.MustCompile(`-([^\x00-\x7F]|\\[x0-7])`)

	replacementElement = regexp.MustCompile(`(?s)\\.|\$\d+|\$\{\w+\}|[^\\$]+|.`)
)

func (p *parser) regex() *regex {
	if p.token.kind != stringToken {
		p.expected("a regular expression in single quotes")
	}
	source := p.next()
	p.cost += heavyCost
	p.regexBytes += len(source.text)
	if p.regexBytes > maxRegexBytes {
		p.fail(source.start, "a selector's regular expressions may have %d bytes in all", maxRegexBytes)
	}
	p.checkRegexElements(source)
	parsed, err := syntax.Parse(source.text, syntax.Perl)
	if err != nil {
		p.fail(source.start, "%v; the syntax is RE2's, which has no back references, lookaround or possessive quantifiers", err)
	}
	size := sizeOf(parsed)
	p.regexSize += size
	if p.regexSize > maxRegexSize {
		p.fail(source.start, "a selector's regular expressions may have %d elements in all, with each repetition written out", maxRegexSize)
	}
	compiled, err := regexp.Compile(source.text)
	if err != nil {
		p.fail(source.start, "%v", err)
	}
	// A step copies the places of the groups.
	return &regex{Regexp: compiled, stepsPerByte: size * (1 + compiled.NumSubexp()/8)}
}

// checkRegexElements refuses what Java and Go both accept but read differently, and what is slow to compile.
func (p *parser) checkRegexElements(source token) {
	folds := ignoresCase.MatchString(source.text)
	p.largeClasses += len(unicodeClass.FindAllStringIndex(source.text, -1))
	if folds {
		p.largeClasses += len(rangeBeyondASCII.FindAllStringIndex(source.text, -1))
	}
	if p.largeClasses > maxLargeClasses {
		p.fail(source.start, `a selector may have %d \p classes in all, counting the ranges beyond ASCII under the flag i`, maxLargeClasses)
	}
	for _, element := range regexElement.FindAllString(source.text, -1) {
		isClass, plain := element[0] == '[', escaped.ReplaceAllString(element[1:], "_")
		switch {
		case isClass && (strings.Contains(plain, "[") || strings.Contains(plain, "&&")):
			p.fail(source.start, `a character class cannot hold another class or &&; write a bracket in it as \[`)
		case element[0] == '(' && strings.Contains(element, "U"):
			p.fail(source.start, `the flag U is not supported; write \p{L} for the letters of every script`)
		case isClass && wideRange.MatchString(element) && folds:
			p.fail(source.start, `with the flag i, a range must end in a character below U+0800, written as itself`)
		}
	}
}

// sizeOf counts the elements of an expression with each repetition written out.
func sizeOf(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += sizeOf(sub) * max(re.Min, re.Max, 1)
	}
	return size
}

// replacement reads the third argument of REPLACE as Java does: $1 and ${name} are groups, and a backslash escapes.
func (p *parser) replacement(r *regex, source token) (parts []replacementPart) {
	for _, element := range replacementElement.FindAllString(source.text, -1) {
		switch {
		case element == "$", element == `\`:
			p.fail(source.start, `the replacement has a lone %s, which is written \%[1]s`, element)
		case element[0] != '$':
			parts = append(parts, replacementPart{text: strings.TrimPrefix(element, `\`)})
		default:
			group, rest := r.groupOf(element[1:])
			if group < 0 {
				p.fail(source.start, "the replacement names %s, but the regular expression has no such group", excerpt(element))
			}
			parts = append(parts, replacementPart{group: group})
			if rest != "" {
				parts = append(parts, replacementPart{text: rest})
			}
		}
	}
	return parts
}

// groupOf returns the group that {name} or the longest possible start of some digits names, or -1. The rest is the digits left over.
func (r *regex) groupOf(reference string) (group int, rest string) {
	if reference[0] == '{' {
		return r.SubexpIndex(strings.Trim(reference, "{}")), ""
	}
	const maxDigits = 3
	for digits := min(len(reference), maxDigits); digits > 0; digits-- {
		if group, _ := strconv.Atoi(reference[:digits]); group <= r.NumSubexp() {
			return group, reference[digits:]
		}
	}
	return -1, ""
}

// chargeRegex reports whether the evaluation can afford that many more steps.
func (e *evaluation) chargeRegex(steps int64) (afforded bool) {
	e.regexSteps += steps
	if e.regexSteps > maxRegexSteps {
		e.limitErr = cmp.Or(e.limitErr, fmt.Errorf("regular expressions need more than the limit of %d steps", maxRegexSteps))
	}
	return e.regexSteps <= maxRegexSteps
}

func (r *regex) searchSteps(s string) int64 { return int64(r.stepsPerByte) * int64(len(s)+1) }

func (r *regex) find(s string, e *evaluation) truth {
	if afforded := e.chargeRegex(r.searchSteps(s)); !afforded {
		return unknown
	}
	return truthOf(r.MatchString(s))
}

// findAll returns the places of every match and its groups. The search for each match may read all of s, and is charged so.
func (r *regex) findAll(s string, e *evaluation) (matches [][]int, ok bool) {
	steps := r.searchSteps(s)
	affordable := max(maxRegexSteps-e.regexSteps, 0) / steps
	matches = r.FindAllStringSubmatchIndex(s, int(affordable))
	return matches, e.chargeRegex(int64(len(matches)+1) * steps)
}

func (r *regex) replaceAll(s string, e *evaluation) (replaced string, ok bool) {
	matches, ok := r.findAll(s, e)
	if !ok || !e.chargeRegex(int64(len(matches))*int64(len(r.replacement))) {
		return "", false
	}
	var result strings.Builder
	end := 0
	for _, match := range matches {
		result.WriteString(s[end:match[0]])
		end = match[1]
		for _, part := range r.replacement {
			if part.text != "" {
				result.WriteString(part.text)
			} else if start := match[2*part.group]; start >= 0 {
				result.WriteString(s[start:match[2*part.group+1]])
			}
			if result.Len()+len(s)-end > maxReplacedBytes {
				e.limitErr = cmp.Or(e.limitErr, fmt.Errorf("REPLACE makes more than the limit of %d bytes", maxReplacedBytes))
				return "", false
			}
		}
	}
	result.WriteString(s[end:])
	return result.String(), e.chargeRegex(int64(result.Len()))
}

// split is Java's String.split. A limit above 0 is the most parts, and with a limit of 0 the empty parts at the end are dropped.
func (r *regex) split(s string, limit int64, e *evaluation) (parts []string, ok bool) {
	matches, ok := r.findAll(s, e)
	end := 0
	for _, match := range matches {
		if match[1] > 0 && (limit <= 0 || int64(len(parts)) < limit-1) {
			parts, end = append(parts, s[end:match[0]]), match[1]
		}
	}
	parts = append(parts, s[end:])
	for limit == 0 && s != "" && len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return parts, ok
}
