package xslt

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/output"
)

func (s *site) declareOutput() func() {
	s.takes("method", "version", "encoding", "omit-xml-declaration", "standalone", "doctype-public", "doctype-system",
		"cdata-section-elements", "indent", "media-type")
	s.mustBeEmpty()
	o := &s.sheet.output
	o.Method = cmp.Or(s.outputMethod(), o.Method)
	if s.has("encoding") {
		o.Charset, _ = output.LookUpCharset(dom.Trim(s.attribute("encoding")))
	}
	o.OmitDeclaration = cmp.Or(s.choice("omit-xml-declaration", "yes", "no"), o.OmitDeclaration)
	o.Standalone = cmp.Or(s.choice("standalone", "yes", "no"), o.Standalone)
	o.Indent = cmp.Or(s.choice("indent", "yes", "no"), o.Indent)
	for attribute, setting := range map[string]*string{
		"doctype-public": &o.DoctypePublic, "doctype-system": &o.DoctypeSystem, "media-type": &o.MediaType,
	} {
		if s.has(attribute) {
			*setting = s.attribute(attribute)
		}
	}
	for qualified := range dom.Words(s.attribute("cdata-section-elements")) {
		s.try("cdata-section-elements", func() { o.CDATA = append(o.CDATA, s.elementName(qualified)) })
	}
	return nil
}

// outputMethod takes xhtml, and any other processor's own method, for xml.
func (s *site) outputMethod() string {
	switch method := strings.ToLower(dom.Trim(s.attribute("method"))); {
	case method == output.XML || method == output.HTML || method == output.Text:
		return method
	case method == "xhtml":
		return output.XML
	case strings.Contains(method, ":"):
		s.name("method")
		return output.XML
	}
	return s.choice("method", output.XML, output.HTML, output.Text)
}
