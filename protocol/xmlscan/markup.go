package xmlscan

import (
	"slices"
	"strings"
)

// markupDeclaration reads the comment, CDATA section or DOCTYPE that starts with "<!" at i.
func (s *Scanner) markupDeclaration(i int, outside bool) Kind {
	const comment, cdata, doctype = "<!--", "<![CDATA[", "<!DOCTYPE"
	switch rest := s.src[i:]; {
	case strings.HasPrefix(rest, comment):
		return s.comment(i + len(comment))
	case strings.HasPrefix(rest, cdata):
		if outside {
			return s.fail(i, "CDATA outside the root element")
		}
		return s.until(i+len(cdata), "]]>", CDATA, "a CDATA section")
	case strings.HasPrefix(rest, doctype):
		if !outside || s.seenRoot || s.doctype {
			return s.fail(i, "a DOCTYPE may stand only once, before the document's root element")
		}
		return s.doctypeDecl(i + len(doctype))
	case strings.HasPrefix(comment, rest), strings.HasPrefix(cdata, rest), strings.HasPrefix(doctype, rest):
		return s.truncated("a tag")
	}
	return s.fail(i, `"<!" starts no comment, CDATA section or DOCTYPE`)
}

// until reads any legal characters from i up to a delimiter.
func (s *Scanner) until(i int, delimiter string, kind Kind, inside string) Kind {
	n := strings.Index(s.src[i:], delimiter)
	if n < 0 {
		return s.truncated(inside)
	}
	raw := s.src[i : i+n]
	if legal := skipLegal(raw, 0); legal < n {
		return s.badChar(i + legal)
	}
	s.Raw, s.Escaped, s.End = raw, strings.IndexByte(raw, '\r') >= 0, i+n+len(delimiter)
	return kind
}

func (s *Scanner) comment(i int) Kind {
	switch {
	case s.until(i, "--", Comment, "a comment") == Done:
		return Done
	case s.End == len(s.src):
		return s.truncated("a comment")
	case s.src[s.End] != '>':
		return s.fail(s.End-2, `a comment holds "--"`)
	}
	s.End++
	return Comment
}

// procInst reads the processing instruction whose target begins at i.
func (s *Scanner) procInst(i int) Kind {
	const inside = "a processing instruction"
	src := s.src
	end := skipName(src, i)
	if end == i || end == len(src) {
		return s.expected(end, "a name", inside)
	}
	s.Name = src[i:end]
	data := skipSpace(src, end)
	if data == end && !strings.HasPrefix(src[end:], "?>") && src[end:] != "?" {
		return s.expected(end, `a space or "?>"`, inside)
	}
	if !strings.EqualFold(s.Name, "xml") {
		return s.until(data, "?>", ProcInst, inside)
	}
	if before := src[:i-len("<?")]; s.Name != "xml" || s.options.Fragment || before != "" && before != bom {
		return s.fail(i-len("<?"), "an XML declaration may stand only at the very start of a document, as <?xml")
	}
	return s.declaration(end)
}

var declarationAttrs = []string{"version", "encoding", "standalone"}

func (s *Scanner) declaration(i int) Kind {
	const inside = "the XML declaration"
	src, allowed := s.src, declarationAttrs[:1]
	s.Attrs = s.Attrs[:0]
	for {
		at := skipSpace(src, i)
		if len(s.Attrs) > 0 && strings.HasPrefix(src[at:], "?>") {
			s.End = at + len("?>")
			return Declaration
		}
		end := skipName(src, at)
		if end == len(src) || src[at:] == "?" {
			return s.truncated(inside)
		}
		attr := Attr{Name: src[at:end]}
		if at == i || !slices.Contains(allowed, attr.Name) {
			return s.fail(at, "%s takes version, then perhaps encoding and standalone, parted by spaces", inside)
		}
		i = s.attrValue(end, &attr)
		if s.err != nil {
			return Done
		}
		if !declarable(attr) {
			return s.fail(at, "%s has a bad %s: %q", inside, attr.Name, excerpt(attr.Raw))
		}
		s.Attrs = append(s.Attrs, attr)
		allowed = declarationAttrs[slices.Index(declarationAttrs, attr.Name)+1:]
	}
}

const (
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
)

func declarable(attr Attr) bool {
	switch value := attr.Raw; attr.Name {
	case "version":
		minor, ok := strings.CutPrefix(value, "1.")
		return ok && minor != "" && strings.Trim(minor, digits) == ""
	case "encoding":
		return value != "" && strings.Contains(letters, value[:1]) && strings.Trim(value, letters+digits+"._-") == ""
	default:
		return value == "yes" || value == "no"
	}
}

const insideDoctype = "the DOCTYPE"

// doctypeDecl reads what follows "<!DOCTYPE".
func (s *Scanner) doctypeDecl(i int) Kind {
	src := s.src
	at := skipSpace(src, i)
	end := skipName(src, at)
	if at == i || end == at {
		return s.expected(at, "a space and a name", insideDoctype)
	}
	name, subset := src[at:end], ""
	s.Attrs = s.Attrs[:0]
	at = skipSpace(src, end)
	end = skipName(src, at)
	switch src[at:end] {
	case "PUBLIC":
		end = s.externalID(end, "PUBLIC")
		if s.err != nil {
			return Done
		}
		fallthrough
	case "SYSTEM":
		end = s.externalID(end, "SYSTEM")
		if s.err != nil {
			return Done
		}
		at = skipSpace(src, end)
	}
	if at < len(src) && src[at] == '[' {
		end = s.subset(at + 1)
		if s.err != nil {
			return Done
		}
		subset, at = src[at+1:end], skipSpace(src, end+1)
	}
	if end == len(src) {
		return s.truncated(insideDoctype)
	}
	if at >= len(src) || src[at] != '>' {
		return s.expected(at, `">"`, insideDoctype)
	}
	if legal := skipLegal(src[:at], i); legal < at {
		return s.badChar(legal)
	}
	s.Name, s.Raw, s.Escaped = name, subset, strings.IndexByte(subset, '\r') >= 0
	s.doctype, s.End = true, at+1
	return Doctype
}

func (s *Scanner) externalID(i int, name string) (end int) {
	at := skipSpace(s.src, i)
	if at == i || at >= len(s.src) || s.src[at] != '"' && s.src[at] != '\'' {
		s.expected(at, "a space and a quoted identifier", insideDoctype)
		return 0
	}
	if s.until(at+1, s.src[at:at+1], Doctype, insideDoctype) == Doctype {
		s.Attrs = append(s.Attrs, Attr{Name: name, Raw: s.Raw})
	}
	return s.End
}

// subset returns the offset of the "]" that ends the internal subset.
func (s *Scanner) subset(i int) int {
	for s.err == nil {
		n := strings.IndexAny(s.src[i:], `]<"'`)
		if n < 0 {
			s.truncated(insideDoctype)
			break
		}
		i += n
		switch rest := s.src[i:]; {
		case rest[0] == ']':
			return i
		case rest[0] != '<':
			s.until(i+1, rest[:1], Doctype, insideDoctype)
		case strings.HasPrefix(rest, "<!--"):
			s.comment(i + len("<!--"))
		case strings.HasPrefix(rest, "<?"):
			s.procInst(i + len("<?"))
		default:
			s.End = i + 1
		}
		i = s.End
	}
	return 0
}
