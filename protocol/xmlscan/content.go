package xmlscan

import (
	"strings"
	"unicode/utf8"
)

// startTag reads the tag whose name begins at i.
func (s *Scanner) startTag(i int, outside bool) Kind {
	src := s.src
	end := skipName(src, i)
	if end == i {
		return s.expected(i, "a name (write &lt; for a plain <)", "a tag")
	}
	s.Name, s.Attrs = src[i:end], s.Attrs[:0]
	if end >= len(src) || src[end] != '>' {
		end = s.attributes(end)
		if s.err != nil {
			return Done
		}
	}
	if outside && s.seenRoot {
		return s.fail(s.Start, "<%s> is a second root element", excerpt(s.Name))
	}
	if limit := s.options.MaxDepth; limit > 0 && len(s.open) >= limit {
		s.fail(s.Start, "elements are nested more than %d deep", limit)
		s.err.cause = ErrTooDeep
		return Done
	}
	s.open = append(s.open, s.Name)
	s.seenRoot, s.End = true, end+1
	return StartTag
}

// attributes reads the rest of a start tag, and returns the offset of its '>'.
func (s *Scanner) attributes(i int) int {
	src := s.src
	for {
		at := skipSpace(src, i)
		if at < len(src) && src[at] == '>' {
			return at
		}
		if at < len(src) && src[at] == '/' {
			if at+1 == len(src) || src[at+1] != '>' {
				s.expected(at+1, `">" after "/"`, s.tag())
			}
			s.empty = true
			return at + 1
		}
		end := skipName(src, at)
		if end == at {
			s.expected(at, `an attribute or ">"`, s.tag())
			return 0
		}
		if at == i {
			s.expected(at, "a space between attributes", s.tag())
			return 0
		}
		attr := Attr{Name: src[at:end]}
		i = s.attrValue(end, &attr)
		if s.err != nil {
			return 0
		}
		if s.repeats(attr.Name) {
			s.fail(at, "%s has the attribute %q twice", s.tag(), excerpt(attr.Name))
			return 0
		}
		s.Attrs = append(s.Attrs, attr)
	}
}

func (s *Scanner) tag() string { return "the tag <" + excerpt(s.Name) + ">" }

// repeats reports whether the tag already has an attribute of this name.
func (s *Scanner) repeats(name string) bool {
	const few = 16
	if len(s.Attrs) < few {
		for i := range s.Attrs {
			if s.Attrs[i].Name == name {
				return true
			}
		}
		return false
	}
	if len(s.Attrs) == few {
		// Clearing a map takes time in proportion to its capacity, so a map that one huge tag has grown is
		// replaced.
		if s.seen == nil || len(s.seen) > 16*few {
			s.seen = make(map[string]struct{})
		}
		clear(s.seen)
		for i := range s.Attrs {
			s.seen[s.Attrs[i].Name] = struct{}{}
		}
	}
	before := len(s.seen)
	s.seen[name] = struct{}{}
	return len(s.seen) == before
}

// attrValue reads `= "value"`, and returns the offset after it.
func (s *Scanner) attrValue(i int, attr *Attr) int {
	src := s.src
	i = skipSpace(src, i)
	if i >= len(src) || src[i] != '=' {
		s.expected(i, `"=" after `+excerpt(attr.Name), s.tag())
		return 0
	}
	i = skipSpace(src, i+1)
	if i >= len(src) || src[i] != '"' && src[i] != '\'' {
		s.expected(i, "a quoted value for "+excerpt(attr.Name), s.tag())
		return 0
	}
	quote, from := src[i], i+1
	for i = from; s.err == nil; {
		for i < len(src) && class[src[i]]&plainAttr != 0 {
			i++
		}
		if i >= len(src) {
			s.truncated("the attribute " + excerpt(attr.Name))
			break
		}
		switch c := src[i]; c {
		case quote:
			attr.Raw = src[from:i]
			return i + 1
		case '"', '\'':
			i++
		case '\t', '\n', '\r':
			attr.Escaped = true
			i++
		case '&':
			attr.Escaped = true
			i, _ = s.reference(i)
		case '<':
			s.fail(i, `the attribute %s holds a "<": close its quote, or write &lt;`, excerpt(attr.Name))
		default:
			end := skipNonASCII(src, i)
			if end == i {
				s.badChar(i)
			}
			i = end
		}
	}
	return 0
}

// endTag reads the tag whose name begins at i.
func (s *Scanner) endTag(i int) Kind {
	src, top := s.src, len(s.open)-1
	if top >= 0 {
		name := s.open[top]
		if end := i + len(name); end < len(src) && src[i:end] == name {
			end = skipSpace(src, end)
			if end < len(src) && src[end] == '>' {
				s.Name, s.open, s.End = name, s.open[:top], end+1
				return EndTag
			}
		}
	}
	end := skipName(src, i)
	switch name := src[i:end]; {
	case name == "":
		return s.expected(i, "a name", "an end tag")
	case !utf8.FullRuneInString(src[end:]) || top >= 0 && name == s.open[top]:
		return s.expected(skipSpace(src, end), `">"`, "an end tag")
	case top < 0:
		return s.fail(s.Start, "</%s> has no start tag", excerpt(name))
	default:
		return s.fail(s.Start, "</%s> does not match <%s>", excerpt(name), excerpt(s.open[top]))
	}
}

// text reads character data up to the next markup or entity reference.
func (s *Scanner) text(from int) Kind {
	src, escaped := s.src, false
	i := skipPlain(src, from)
scan:
	for ; i < len(src) && src[i] != '<'; i = skipPlain(src, i) {
		switch src[i] {
		case '\r':
			i++
		case '&':
			end, entity := s.reference(i)
			switch {
			case s.err != nil:
				return Done
			case entity && i > from:
				break scan
			case entity:
				s.Name, s.End = src[i+1:end-1], end
				return EntityRef
			}
			i = end
		case ']':
			return s.fail(i, `text holds "]]>": write ]]&gt;`)
		default:
			return s.badChar(i)
		}
		escaped = true
	}
	s.Raw, s.Escaped, s.End = src[from:i], escaped, i
	return Text
}

// reference checks the reference at i. It returns the offset after it, and
// whether it names an entity that is not predefined.
func (s *Scanner) reference(i int) (end int, entity bool) {
	src := s.src
	if _, size := character(src[i:]); size > 0 {
		return i + size, false
	}
	numeric := strings.HasPrefix(src[i:], "&#")
	if numeric {
		for end = i + 2; end < len(src) && class[src[end]]&nameChar != 0; {
			end++
		}
	} else {
		end = skipName(src, i+1)
	}
	switch {
	case !utf8.FullRuneInString(src[end:]):
		s.truncated("a reference")
	case src[end] != ';' || end == i+1:
		s.fail(i, `an "&" starts no reference: write &amp;`)
	case numeric:
		s.fail(i, "%s is not a character that XML can carry", excerpt(src[i:end+1]))
	case !s.options.Entities:
		s.fail(i, "unknown entity %s (write the character itself, or its number as in &#160;)", excerpt(src[i:end+1]))
	default:
		return end + 1, true
	}
	return 0, false
}
