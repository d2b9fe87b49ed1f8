package dom

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
)

var (
	errNotRead = errors.New("external files are not read for this document")
	errNotText = errors.New("it holds characters that XML cannot carry")
)

// dtd is what a DOCTYPE declares that shows in the tree: entities, default
// attributes and ids. Nothing is validated.
type dtd struct {
	general, parameter map[string]*entity
	attributes         map[string]*attributeList // by element
	elementOnly        map[string]bool           // filled only for Options.StripIgnorable
	// unread says why some of the declarations could not be read.
	unread                   error
	expanded, allowed, depth int
}

type attributeList struct {
	byName   map[string]attributeType
	defaults []xmlscan.Attr
}

type attributeType struct {
	tokens bool
	role   attributeRole
}

var attributeRoles = map[string]attributeRole{"ID": idRole, "IDREF": referenceRole, "IDREFS": referenceRole}

func (p *Parser) doctype(s *xmlscan.Scanner) {
	p.dtd = &dtd{
		general: map[string]*entity{}, parameter: map[string]*entity{}, attributes: map[string]*attributeList{},
		elementOnly: map[string]bool{},
		allowed:     expansionBytes + expansionFactor*len(p.builder.doc.source),
	}
	r := dtdReader{p: p, rest: string(xmlscan.NormalizeLineEnds(nil, s.Raw)), base: p.options.Base}
	r.declarations()
	for _, a := range s.Attrs {
		if a.Name == "SYSTEM" {
			r.push(&entity{name: a.Raw, system: a.Raw, base: p.options.Base, external: true})
			r.declarations()
		}
	}
	if len(p.dtd.elementOnly) > 0 && p.options.Strip == nil {
		p.options.Strip = func(*Name) bool { return false } // turns on the tracking of open elements
	}
}

// dtdReader reads declarations, from a stack of texts: each reference to a
// parameter entity suspends the text that it is in.
type dtdReader struct {
	p          *Parser
	rest, base string
	suspended  []suspension
}

type suspension struct {
	rest, base string
	by         *entity
}

// push goes on in the text of an entity. A DTD that cannot be had is skipped,
// as XML allows: it is a failure only if the document needs an entity from it.
func (r *dtdReader) push(e *entity) {
	if err := r.p.load(e); err != nil {
		r.p.dtd.unread = fmt.Errorf("%q was not read: %w", Excerpt(e.system), err)
		return
	}
	r.p.enter(e)
	r.suspended = append(r.suspended, suspension{r.rest, r.base, e})
	if r.rest = e.text; e.external {
		r.base = e.base
	}
}

// parameter reads a reference after its "%". It returns nil for one that may
// have been declared in a part of the DTD that was not read.
func (r *dtdReader) parameter(text string) (e *entity, rest string) {
	name, rest, found := strings.Cut(text, ";")
	if !found || !xmlscan.IsName(name) {
		budget.Fail(`in the DTD, "%%" starts no reference: %q`, Excerpt(text))
	}
	if e = r.p.dtd.parameter[name]; e == nil && r.p.dtd.unread == nil {
		budget.Fail("the entity %%%s; is not declared", Excerpt(name))
	}
	return e, rest
}

// skip passes white space, and goes into and out of parameter entities.
func (r *dtdReader) skip() {
	for {
		r.p.budget.Tick()
		r.rest = strings.TrimLeft(r.rest, " \t\r\n")
		switch {
		case r.rest == "" && len(r.suspended) > 0:
			last := r.suspended[len(r.suspended)-1]
			r.rest, r.base, r.suspended = last.rest, last.base, r.suspended[:len(r.suspended)-1]
			r.p.leave(last.by)
		case len(r.rest) > 1 && r.rest[0] == '%' && !IsSpace(r.rest[1]):
			var e *entity
			if e, r.rest = r.parameter(r.rest[1:]); e != nil {
				r.push(e)
			}
		default:
			return
		}
	}
}

func (r *dtdReader) accept(prefix string) (found bool) {
	r.skip()
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *dtdReader) expected(what string) {
	budget.Fail("in the DTD, expected %s, but found %q", what, Excerpt(r.rest))
}

func (r *dtdReader) expect(prefix string) {
	if !r.accept(prefix) {
		r.expected(`"` + prefix + `"`)
	}
}

func (r *dtdReader) until(end string) string {
	before, after, found := strings.Cut(r.rest, end)
	if !found {
		budget.Fail("in the DTD, %q is missing after %q", end, Excerpt(r.rest))
	}
	r.rest = after
	return before
}

func (r *dtdReader) name() string {
	r.skip()
	end := strings.IndexFunc(r.rest, func(c rune) bool { return !xmlscan.IsNameChar(c) })
	if end < 0 {
		end = len(r.rest)
	}
	name := r.rest[:end]
	if !xmlscan.IsName(name) {
		r.expected("a name")
	}
	r.rest = r.rest[end:]
	return name
}

func (r *dtdReader) quoted() (text string, found bool) {
	for _, quote := range [...]string{`"`, `'`} {
		if r.accept(quote) {
			return r.until(quote), true
		}
	}
	return "", false
}

func (r *dtdReader) literal() string {
	text, found := r.quoted()
	if !found {
		r.expected("a quoted text")
	}
	return text
}

// skipPast passes everything up to and including the character end.
func (r *dtdReader) skipPast(end string) {
	for !r.accept(end) {
		if _, found := r.quoted(); !found {
			if r.rest == "" {
				r.expected(`"` + end + `"`)
			}
			r.rest = r.rest[1:]
		}
	}
}

func (r *dtdReader) declarations() {
	sections := 0
	for r.skip(); r.rest != ""; r.skip() {
		switch {
		case r.accept("<!--"):
			r.until("-->")
		case r.accept("<?"):
			r.until("?>")
		case r.accept("<!ENTITY"):
			r.entity()
		case r.accept("<!ATTLIST"):
			r.attributeList()
		case r.p.options.StripIgnorable && r.accept("<!ELEMENT"):
			r.element()
		case r.accept("<!ELEMENT"), r.accept("<!NOTATION"):
			r.skipPast(">")
		case r.accept("<!["):
			if r.section() {
				sections++
			}
		case sections > 0 && r.accept("]]>"):
			sections--
		default:
			r.expected("a declaration")
		}
	}
}

// section reads the start of a conditional section, or all of an ignored one.
func (r *dtdReader) section() (included bool) {
	if included = r.accept("INCLUDE"); !included {
		r.accept("IGNORE")
	}
	r.expect("[")
	for depth := 1; !included && depth > 0; depth-- {
		depth += strings.Count(r.until("]]>"), "<![")
	}
	return included
}

func (r *dtdReader) element() {
	const declarationBytes = 64
	name := r.name()
	if r.accept("(") && !r.accept("#PCDATA") {
		r.p.budget.Keep(declarationBytes)
		r.p.dtd.elementOnly[name] = true
	}
	r.skipPast(">")
}

func (r *dtdReader) entity() {
	table := r.p.dtd.general
	if r.accept("%") {
		table = r.p.dtd.parameter
	}
	e := &entity{name: r.name(), base: r.base}
	var publicID string
	switch {
	case r.accept("PUBLIC"):
		publicID = r.literal()
		fallthrough
	case r.accept("SYSTEM"):
		e.system, e.external = r.literal(), true
		if e.unparsed = r.accept("NDATA"); e.unparsed {
			r.name()
		}
	default:
		e.text = string(r.entityValue(nil, r.literal()))
	}
	r.expect(">")
	if table[e.name] != nil {
		return
	}
	if table[e.name] = e; e.unparsed {
		d := &r.p.builder.doc
		if d.unparsed == nil {
			d.unparsed = map[string]UnparsedEntity{}
		}
		unparsed := UnparsedEntity{File: e.system, URI: ResolveURI(e.system, FileURI(e.base)), PublicID: publicID}
		if name, err := ResolveFile(e.system, e.base); err == nil {
			unparsed.File = name
		}
		d.unparsed[e.name] = unparsed
	}
}

// entityValue replaces character references and parameter entities. Other
// references stay, to be replaced where the entity is used.
func (r *dtdReader) entityValue(dst []byte, text string) []byte {
	for {
		i := strings.IndexAny(text, "%&")
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		if text[0] == '%' {
			var e *entity
			if e, text = r.parameter(text[1:]); e != nil && r.p.load(e) == nil {
				r.p.enter(e)
				dst = r.entityValue(dst, e.text)
				r.p.leave(e)
			}
			continue
		}
		reference := text[:strings.IndexByte(text, ';')+1]
		before := len(dst)
		if strings.HasPrefix(reference, "&#") && strings.Count(reference, "&") == 1 {
			dst = xmlscan.UnescapeText(dst, reference)
		} else {
			dst = append(dst, reference...)
		}
		if len(dst)-before == len(reference) && (len(reference) < 3 || !xmlscan.IsName(reference[1:len(reference)-1])) {
			budget.Fail(`in the DTD, "&" starts no valid reference: %q`, Excerpt(text))
		}
		text = text[len(reference):]
	}
}

func (r *dtdReader) attributeList() {
	const declarationBytes = 128
	element := r.name()
	list := r.p.dtd.attributes[element]
	if list == nil {
		list = &attributeList{byName: map[string]attributeType{}}
		r.p.dtd.attributes[element] = list
	}
	for !r.accept(">") {
		r.p.budget.Keep(declarationBytes)
		name, kind := r.name(), attributeType{tokens: true}
		if r.accept("NOTATION"); r.accept("(") {
			r.skipPast(")")
		} else {
			word := r.name()
			kind = attributeType{tokens: word != "CDATA", role: attributeRoles[word]}
		}
		_, repeated := list.byName[name]
		if !repeated {
			list.byName[name] = kind
		}
		if r.accept("#REQUIRED") || r.accept("#IMPLIED") {
			continue
		}
		r.accept("#FIXED")
		if value := r.literal(); !repeated {
			list.defaults = append(list.defaults, xmlscan.Attr{Name: name, Raw: value, Escaped: true})
		}
	}
}
