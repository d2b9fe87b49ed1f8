package xmlscan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The causes that an Error may wrap.
var (
	ErrTruncated = errors.New("the XML ends too early")
	ErrTooDeep   = errors.New("the XML is nested too deep")
)

// Error says where and why the input is not well-formed.
type Error struct {
	Offset       int
	Line, Column int // from 1; the column counts characters
	Text         string
	cause        error
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Text)
}

// Unwrap returns ErrTruncated, ErrTooDeep or nil.
func (e *Error) Unwrap() error { return e.cause }

func (s *Scanner) fail(offset int, format string, args ...any) Kind {
	before := s.src[:offset]
	s.err = &Error{
		Offset: offset,
		Line:   s.Line(offset),
		Column: utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:]) + 1,
		Text:   fmt.Sprintf(format, args...),
	}
	return Done
}

func (s *Scanner) truncated(inside string) Kind {
	s.fail(len(s.src), "the XML ends inside %s", inside)
	s.err.cause = ErrTruncated
	return Done
}

// expected reports what should have stood at offset i, within a construct.
func (s *Scanner) expected(i int, what, inside string) Kind {
	if i >= len(s.src) || !utf8.FullRuneInString(s.src[i:]) {
		return s.truncated(inside)
	}
	_, size := utf8.DecodeRuneInString(s.src[i:])
	return s.fail(i, "expected %s in %s, but found %q", what, inside, s.src[i:i+size])
}

func (s *Scanner) badChar(i int) Kind {
	if !utf8.FullRuneInString(s.src[i:]) {
		return s.truncated("a character")
	}
	r, size := utf8.DecodeRuneInString(s.src[i:])
	if r == utf8.RuneError && size == 1 {
		return s.fail(i, "the byte 0x%02X is not UTF-8; declare the encoding, or convert the text", s.src[i])
	}
	return s.fail(i, "XML cannot carry the character U+%04X", r)
}

// excerpt shortens a piece of the input for an error's text.
func excerpt(s string) string {
	n := 60
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}
