package xslt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/output"
)

// outputs is what the declarations of an XSLT 3.0 stylesheet say about serialization.
type outputs struct {
	// sites has the xsl:output elements of each output definition, in rising precedence.
	sites         map[name][]*site
	settings      map[name]*output.Settings
	characterMaps map[name]*characterMap
}

// outputParameters are the attributes of xsl:output that output.Settings reads by itself.
var outputParameters = append(slices.Clone(output.Parameters), "build-tree")

func (s *site) declareOutput() func() {
	s.mustBeEmpty()
	if !s.modern() {
		s.declareXSLT1Output()
		return nil
	}
	var n name
	what := "the unnamed output definition"
	if s.has("name") {
		n = s.declaredName()
		what = fmt.Sprintf("the output definition %q", n)
	}
	for _, parameter := range outputParameters {
		if s.has(parameter) && !output.IsNameList(parameter) {
			var alone output.Settings
			s.try("", func() { s.setParameter(&alone, parameter, s.attribute(parameter), "XTSE0020") })
			s.defineAs("XTSE1560", parameter+" of "+what, canonicalParameter(parameter, s.attribute(parameter)))
		}
	}
	if s.outputs.sites == nil {
		s.outputs.sites = map[name][]*site{}
	}
	s.outputs.sites[n] = append(s.outputs.sites[n], s)
	return nil
}

// canonicalParameter gives the same string for all ways to write a parameter's value.
func canonicalParameter(parameter, value string) string {
	if yes, known := booleans[dom.Trim(value)]; known && (output.IsBoolean(parameter) || parameter == "standalone") {
		return fmt.Sprint(yes)
	}
	if parameter == "item-separator" {
		return value
	}
	return dom.Trim(value)
}

// setParameter sets a parameter from an attribute of s. A faulty value aborts with code.
func (s *site) setParameter(settings *output.Settings, parameter, value, code string) {
	if parameter == "item-separator" && value == "#absent" {
		settings.ItemSeparator = nil
		return
	}
	if parameter == "method" && s.is("output") {
		code = "XTSE1570"
	}
	settings.Set(parameter, value, func(qualified string) *dom.Name { return output.ElementName(qualified, s.node, code) }, code)
}

// finishOutputs merges the xsl:output elements of each name, once all character maps are declared.
func (c *compiler) finishOutputs() {
	if !c.modern() {
		c.sheet.output.XSLT1 = true
		return
	}
	c.finishCharacterMaps()
	c.outputs.settings = map[name]*output.Settings{{}: &c.sheet.output}
	byName := func(a, b name) int { return strings.Compare(a.String(), b.String()) }
	for _, n := range slices.SortedFunc(maps.Keys(c.outputs.sites), byName) {
		settings, sites := cmp.Or(c.outputs.settings[n], new(output.Settings)), c.outputs.sites[n]
		for _, s := range sites {
			s.try("", func() { s.mergeOutput(settings) })
		}
		if n == (name{}) && settings.Method != "" {
			sites[len(sites)-1].try("", func() { settings.Check(settings.Method) })
		}
		c.outputs.settings[n] = settings
	}
}

func (s *site) mergeOutput(settings *output.Settings) {
	for _, parameter := range outputParameters {
		if s.has(parameter) {
			s.setParameter(settings, parameter, s.attribute(parameter), "XTSE0020")
		}
	}
	settings.CharacterMap = mergeCharacters(settings.CharacterMap, s.usedCharacters())
	if s.has("parameter-document") {
		s.readParameterDocument(settings, s.loadParameterDocument())
	}
}

func (s *site) loadParameterDocument() dom.Node {
	href := s.attribute("parameter-document")
	file, err := dom.ResolveFile(dom.ResolveURI(dom.Trim(href), s.baseURI), "")
	var data []byte
	if err == nil {
		if err = errNoLoader; s.load != nil {
			data, err = s.load(file)
		}
	}
	if err != nil {
		s.fail("%s cannot read the parameter-document %q: %w", s.tag(), href, err)
	}
	return s.parse(file, data).Root()
}

func (s *site) readParameterDocument(settings *output.Settings, root dom.Node) {
	element := documentElement(root.Document())
	if !output.IsParameterElement(element) {
		s.sheet.raise("SEPM0017", "the parameter-document holds <%s>; it must hold serialization-parameters in the namespace %s",
			element.Name().Qualified, output.ParameterSpace)
	}
	settings.Read(element)
}

// declareXSLT1Output lets a later attribute replace an earlier one, and an unknown encoding stand for UTF-8.
func (s *site) declareXSLT1Output() {
	o := &s.sheet.output
	o.Method = cmp.Or(s.xslt1Method(), o.Method)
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
}

// xslt1Method takes xhtml, and any other processor's own method, for xml.
func (s *site) xslt1Method() string {
	switch method := strings.ToLower(dom.Trim(s.attribute("method"))); {
	case method == output.XML || method == output.HTML || method == output.Text:
		return method
	case method == output.XHTML:
		return output.XML
	case strings.Contains(method, ":"):
		s.name("method")
		return output.XML
	}
	return s.choice("method", output.XML, output.HTML, output.Text)
}
