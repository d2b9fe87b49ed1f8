package dom

import (
	"slices"
	"strings"
	"sync"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
)

// Options say how to parse a document.
type Options struct {
	// Base is the document's file name.
	Base string
	// Load reads an external DTD or entity. If it is nil, none is read.
	Load Loader
	// Strip, if set, picks the elements that lose their white-space-only text.
	Strip func(*Name) bool
	// StripIgnorable drops the white space in elements that a DTD allows no text in.
	StripIgnorable bool
	// Lines records the line of each node.
	Lines bool
}

// Parser parses one document after another, and keeps its memory between them.
type Parser struct {
	builder Builder
	scanner xmlscan.Scanner
	options Options
	budget  *budget.Budget
	names   nameTable
	dtd     *dtd
	spaces  []spaceRule // by open element, if there is a Strip
	attrs   []xmlscan.Attr
	scratch []byte
}

type spaceRule struct{ preserve, strip bool }

var parsers = sync.Pool{New: func() any { return new(Parser) }}

// Parse parses a document in UTF-8. It aborts with an *Error.
func Parse(text string, options Options, b *budget.Budget) *Document {
	p := parsers.Get().(*Parser)
	defer parsers.Put(p)
	defer p.Release()
	p.Parse(text, options, b)
	return p.builder.Document()
}

// Parse is the function Parse without a copy: the document lasts until Release.
func (p *Parser) Parse(text string, options Options, b *budget.Budget) *Document {
	p.options, p.budget, p.dtd = options, b, nil
	p.spaces = append(p.spaces[:0], spaceRule{})
	p.names.generation++
	p.builder.Reset()
	d := &p.builder.doc
	d.source, d.Base = text, options.Base
	p.scanner.Reset(text, xmlscan.Options{Entities: true})
	err := budget.Catch(func() {
		if len(text) > maxDocument {
			budget.Exceed("a document has more than %d bytes", maxDocument)
		}
		d.records = slices.Grow(d.records, min(strings.Count(text, "<")*3/2, len(text)/8)) // a guess
		p.content(&p.scanner)
		if err := p.scanner.Err(); err != nil {
			budget.Abort(err)
		}
	})
	if err != nil {
		budget.Abort(Locate(err, options.Base, p.scanner.Line(p.scanner.Start)))
	}
	d.records[0].end = int32(len(d.records))
	return d
}

// Release lets go of the last document.
func (p *Parser) Release() {
	const keptRecords, keptNames = 1 << 19, 1024
	d := &p.builder.doc
	d.extra = nil // strings that alias it may live on
	if cap(d.records) > keptRecords || cap(d.names)+cap(d.links) > keptRecords/8 {
		*d = Document{}
	}
	p.builder.Reset()
	p.scanner.Release()
	if len(p.names.all[0])+len(p.names.all[1]) > keptNames {
		p.names = nameTable{}
	}
	p.options, p.budget, p.dtd, p.attrs, p.scratch = Options{}, nil, nil, nil, nil
}

// content reads the document, or the text of an entity.
func (p *Parser) content(s *xmlscan.Scanner) {
	b := &p.builder
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		p.budget.Tick()
		start := p.scanner.Start
		switch kind {
		case xmlscan.StartTag:
			p.endText()
			p.startTag(s)
		case xmlscan.EndTag:
			p.endTag()
		case xmlscan.Text:
			if s.Escaped || s != &p.scanner || b.lastText() != nil {
				p.copyText(s, kind)
			} else if !p.spaces[len(p.spaces)-1].strip || !p.endsBlank(s) {
				r := b.add(Text, 0)
				r.start, r.length = int32(s.Start), int32(len(s.Raw))
			}
		case xmlscan.CDATA:
			p.copyText(s, kind)
		case xmlscan.Comment:
			p.endText()
			b.Comment(s.Value())
		case xmlscan.ProcInst:
			p.endText()
			b.addText(Instruction, p.target(s.Name), s.Value())
		case xmlscan.Doctype:
			p.doctype(s)
		case xmlscan.EntityRef:
			p.entity(s.Name)
		}
		if p.options.Lines {
			p.noteLines(start)
		}
	}
}

func (p *Parser) target(name string) int32 {
	if strings.Contains(name, ":") {
		return p.builder.addName(&Name{Local: name, Qualified: name})
	}
	return p.names.entry(p, name, attributeName, 1).index
}

func (p *Parser) noteLines(offset int) {
	d := &p.builder.doc
	d.lines = d.lines[:min(len(d.lines), len(d.records))]
	for len(d.lines) < len(d.records) {
		d.lines = append(d.lines, int32(p.scanner.Line(offset)))
	}
}

// endsBlank reports whether the text is white space that a tag follows.
func (p *Parser) endsBlank(s *xmlscan.Scanner) bool {
	rest := p.builder.doc.source[s.End:]
	return len(rest) > 1 && rest[0] == '<' && rest[1] != '!' && IsBlank(s.Raw)
}

func (p *Parser) copyText(s *xmlscan.Scanner, kind xmlscan.Kind) {
	if !s.Escaped {
		p.builder.Text(s.Raw, false)
		return
	}
	if s != &p.scanner && kind == xmlscan.Text {
		// A carriage return in an entity came from a character reference, and stays.
		p.scratch = xmlscan.UnescapeText(p.scratch[:0], strings.ReplaceAll(s.Raw, "\r", "&#13;"))
	} else {
		p.scratch = s.AppendValue(p.scratch[:0])
	}
	p.builder.Text(alias(p.scratch), false)
}

// endText drops the text just read, now that it is whole, if it is to be stripped.
func (p *Parser) endText() {
	if p.options.Strip != nil && p.spaces[len(p.spaces)-1].strip {
		p.dropBlank()
	}
}

func (p *Parser) dropBlank() {
	d := &p.builder.doc
	if last := p.builder.lastText(); last != nil && IsBlank(d.text(last)) {
		d.records = d.records[:len(d.records)-1]
	}
}

func (p *Parser) endTag() {
	if p.options.Strip != nil {
		p.endText()
		p.spaces = p.spaces[:len(p.spaces)-1]
	}
	p.builder.End()
}

func (p *Parser) startTag(s *xmlscan.Scanner) {
	b := &p.builder
	attrs, scope := s.Attrs, b.doc.records[b.open].start
	var declared *attributeList
	if p.dtd != nil {
		if declared = p.dtd.attributes[s.Name]; declared != nil {
			attrs = p.withDefaults(attrs, declared)
		}
	}
	for i := range attrs {
		if prefix, ok := xmlscan.DeclaredPrefix(attrs[i].Name); ok {
			scope = p.declare(scope, prefix, strings.Clone(p.attributeValue(&attrs[i], declared)))
		}
	}
	name := p.names.entry(p, s.Name, elementName, scope)
	b.openElement(name.index, scope)
	if len(attrs) > 0 {
		p.attributes(s, attrs, declared, scope)
	}
	b.endAttributes()
	if p.options.Strip != nil {
		p.pushSpaceRule(name.strip, p.dtd != nil && p.dtd.elementOnly[s.Name], len(attrs) > 0)
	}
	if s != &p.scanner {
		return
	}
	start := s.End
	if text, ok := s.Leaf(); ok {
		if text != "" {
			r := b.add(Text, 0)
			r.start, r.length = int32(start), int32(len(text))
		}
		p.endTag()
	}
}

func (p *Parser) pushSpaceRule(strip, ignorable, hasAttributes bool) {
	preserve := p.spaces[len(p.spaces)-1].preserve
	if hasAttributes {
		if value, found := (Node{doc: &p.builder.doc, index: p.builder.open}).Attribute(XMLSpace, "space"); found {
			preserve = value == "preserve" || preserve && value != "default"
		}
	}
	p.spaces = append(p.spaces, spaceRule{preserve, strip && !preserve || ignorable})
}

func (p *Parser) declare(scope int32, prefix, uri string) int32 {
	switch {
	case prefix != "" && !IsNCName(prefix):
		budget.Fail("%q is not a valid prefix", Excerpt(prefix))
	case prefix == "xmlns" || uri == XMLNSSpace || (prefix == "xml") != (uri == XMLSpace):
		budget.Fail("the prefix %q cannot be bound to %q: one of them is reserved", Excerpt(prefix), Excerpt(uri))
	case prefix != "" && uri == "":
		budget.Fail("the prefix %q cannot be bound to an empty namespace", Excerpt(prefix))
	}
	if p.budget.Tick(); p.builder.doc.lookup(scope, prefix) == uri {
		return scope
	}
	return p.builder.bind(scope, Binding{prefix, uri})
}

func (p *Parser) attributes(s *xmlscan.Scanner, attrs []xmlscan.Attr, declared *attributeList, scope int32) {
	b := &p.builder
	prefixed := 0
	for i := range attrs {
		a := &attrs[i]
		if _, ok := xmlscan.DeclaredPrefix(a.Name); ok {
			continue
		}
		name := p.names.entry(p, a.Name, attributeName, scope)
		var r *record
		if start, ok := offsetIn(b.doc.source, a.Raw); ok && !a.Escaped && declared == nil {
			r = b.add(Attribute, name.index)
			r.start, r.length = int32(start), int32(len(a.Raw))
		} else {
			r = b.addText(Attribute, name.index, p.attributeValue(a, declared))
		}
		if name.name.Prefix != "" {
			prefixed++
		}
		if a.Name == "xml:id" {
			r.role = idRole
		} else if declared != nil {
			r.role = declared.byName[a.Name].role
		}
		if r.role == idRole {
			b.noteID(Trim(b.doc.text(r)))
		}
	}
	if prefixed > 1 {
		p.refuseTwins(s.Name)
	}
}

// refuseTwins looks for two attributes whose prefixes stand for one namespace.
func (p *Parser) refuseTwins(element string) {
	d := &p.builder.doc
	seen := map[[2]string]bool{}
	for _, r := range d.records[p.builder.open+1:] {
		name := d.names[r.name]
		if seen[[2]string{name.Space, name.Local}] {
			budget.Fail("<%s> has the attribute %s twice, under different prefixes", Excerpt(element), Excerpt(name.Local))
		}
		seen[[2]string{name.Space, name.Local}] = true
	}
}

// attributeValue returns a string that is valid until the next call.
func (p *Parser) attributeValue(a *xmlscan.Attr, declared *attributeList) string {
	value := a.Raw
	if a.Escaped {
		p.scratch = p.expandAttribute(p.scratch[:0], a.Raw)
		value = alias(p.scratch)
	}
	if declared != nil && declared.byName[a.Name].tokens && strings.Contains(value, " ") {
		value = strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r == ' ' }), " ")
	}
	return value
}
