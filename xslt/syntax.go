package xslt

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// elementSyntax lists the attributes of one of XSLT's elements. A name that ends
// in "!" is required, and one that ends in "?" is yes or no.
type elementSyntax struct{ xslt1, xslt3 string }

// notInXSLT1 stands for the attributes of an element that XSLT 1.0 does not have.
const notInXSLT1 = "-"

const (
	decimalFormatAttributes = "name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit digit pattern-separator"
	numberAttributes        = "level count from value format lang letter-value grouping-separator grouping-size"
	outputAttributes        = "method encoding omit-xml-declaration standalone doctype-public doctype-system cdata-section-elements indent media-type"
	serializationAttributes = outputAttributes + " allow-duplicate-names build-tree byte-order-mark escape-uri-attributes html-version" +
		" include-content-type item-separator json-node-output-method normalization-form parameter-document suppress-indentation" +
		" undeclare-prefixes use-character-maps"
)

var syntax = map[string]elementSyntax{
	"accumulator":            {notInXSLT1, "name! initial-value! as streamable?"},
	"accumulator-rule":       {notInXSLT1, "match! phase select"},
	"analyze-string":         {notInXSLT1, "select! regex! flags"},
	"apply-imports":          {"", ""},
	"apply-templates":        {"select mode", "select mode"},
	"assert":                 {notInXSLT1, "test! select error-code"},
	"attribute":              {"name! namespace", "name! namespace select separator type validation"},
	"attribute-set":          {"name! use-attribute-sets", "name! use-attribute-sets visibility streamable?"},
	"break":                  {notInXSLT1, "select"},
	"call-template":          {"name!", "name!"},
	"catch":                  {notInXSLT1, "errors select"},
	"character-map":          {notInXSLT1, "name! use-character-maps"},
	"choose":                 {"", ""},
	"comment":                {"", "select"},
	"context-item":           {notInXSLT1, "as use"},
	"copy":                   {"use-attribute-sets", "select copy-namespaces? inherit-namespaces? use-attribute-sets type validation"},
	"copy-of":                {"select!", "select! copy-accumulators? copy-namespaces? type validation"},
	"decimal-format":         {decimalFormatAttributes, decimalFormatAttributes + " exponent-separator"},
	"document":               {notInXSLT1, "type validation"},
	"element":                {"name! namespace use-attribute-sets", "name! namespace inherit-namespaces? use-attribute-sets type validation"},
	"fallback":               {"", ""},
	"for-each":               {"select!", "select!"},
	"for-each-group":         {notInXSLT1, "select! group-by group-adjacent group-starting-with group-ending-with composite? collation"},
	"fork":                   {notInXSLT1, ""},
	"function":               {notInXSLT1, "name! as visibility streamability override-extension-function? override? new-each-time cache?"},
	"global-context-item":    {notInXSLT1, "as use"},
	"if":                     {"test!", "test!"},
	"import":                 {"href!", "href!"},
	"include":                {"href!", "href!"},
	"iterate":                {notInXSLT1, "select!"},
	"key":                    {"name! match! use!", "name! match! use composite? collation"},
	"map":                    {notInXSLT1, ""},
	"map-entry":              {notInXSLT1, "key! select"},
	"matching-substring":     {notInXSLT1, ""},
	"merge":                  {notInXSLT1, ""},
	"merge-action":           {notInXSLT1, ""},
	"merge-key":              {notInXSLT1, "select lang order collation case-order data-type"},
	"merge-source":           {notInXSLT1, "name for-each-item for-each-source select! streamable? use-accumulators sort-before-merge? type validation"},
	"message":                {"terminate", "select terminate error-code"},
	"mode":                   {notInXSLT1, "name streamable? use-accumulators on-no-match on-multiple-match warning-on-no-match? warning-on-multiple-match? typed visibility"},
	"namespace":              {notInXSLT1, "name! select"},
	"namespace-alias":        {"stylesheet-prefix! result-prefix!", "stylesheet-prefix! result-prefix!"},
	"next-iteration":         {notInXSLT1, ""},
	"next-match":             {notInXSLT1, ""},
	"non-matching-substring": {notInXSLT1, ""},
	"number":                 {numberAttributes, numberAttributes + " select ordinal start-at"},
	"on-completion":          {notInXSLT1, "select"},
	"on-empty":               {notInXSLT1, "select"},
	"on-non-empty":           {notInXSLT1, "select"},
	"otherwise":              {"", ""},
	"output":                 {outputAttributes + " version", serializationAttributes + " name version"},
	"output-character":       {notInXSLT1, "character! string!"},
	"param":                  {"name! select", "name! select as required? tunnel? static?"},
	"perform-sort":           {notInXSLT1, "select"},
	"preserve-space":         {"elements!", "elements!"},
	"processing-instruction": {"name!", "name! select"},
	"result-document":        {notInXSLT1, serializationAttributes + " format href output-version type validation"},
	"sequence":               {notInXSLT1, "select"},
	"sort":                   {"select lang data-type order case-order", "select lang data-type order case-order collation stable"},
	"source-document":        {notInXSLT1, "href! streamable? use-accumulators type validation"},
	"strip-space":            {"elements!", "elements!"},
	"stylesheet":             {"version! id extension-element-prefixes exclude-result-prefixes", "version! id input-type-annotations"},
	"template":               {"match name priority mode", "match name priority mode as visibility"},
	"text":                   {"disable-output-escaping", "disable-output-escaping?"},
	"transform":              {"version! id extension-element-prefixes exclude-result-prefixes", "version! id input-type-annotations"},
	"try":                    {notInXSLT1, "select rollback-output?"},
	"value-of":               {"select! disable-output-escaping", "select separator disable-output-escaping?"},
	"variable":               {"name! select", "name! select as static? visibility"},
	"when":                   {"test!", "test!"},
	"where-populated":        {notInXSLT1, ""},
	"with-param":             {"name! select", "name! select as tunnel?"},
}

// standardAttributes may be on any element of an XSLT 3.0 stylesheet.
var standardAttributes = []string{
	"default-collation", "default-mode", "default-validation", "exclude-result-prefixes", "expand-text",
	"extension-element-prefixes", "use-when", "version", "xpath-default-namespace",
}

// literalAttributes are the other attributes in XSLT's namespace that a literal result element may have.
var literalAttributes = []string{"inherit-namespaces", "use-attribute-sets", "type", "validation"}

// omitted names the part of XSLT 3.0 that each element left out of this processor belongs to.
var omitted = map[string]string{
	"import-schema": "schema awareness", "evaluate": "dynamic evaluation",
	"package": "packages", "use-package": "packages", "expose": "packages", "accept": "packages", "override": "packages",
}

// misplaced says where the elements that are neither instructions nor declarations belong.
var misplaced = map[string]string{
	"accumulator-rule":       "in xsl:accumulator",
	"catch":                  "last in xsl:try",
	"context-item":           "first in xsl:template",
	"import":                 "at the top level",
	"include":                "at the top level",
	"matching-substring":     "in xsl:analyze-string",
	"merge-action":           "in xsl:merge",
	"merge-key":              "in xsl:merge-source",
	"merge-source":           "in xsl:merge",
	"non-matching-substring": "in xsl:analyze-string",
	"on-completion":          "in xsl:iterate, after the params",
	"otherwise":              "in xsl:choose",
	"output-character":       "in xsl:character-map",
	"param":                  "at the top level, or first in xsl:template",
	"sort":                   "in xsl:apply-templates, or first in xsl:for-each",
	"stylesheet":             "at the root of a file",
	"transform":              "at the root of a file",
	"when":                   "in xsl:choose",
	"with-param":             "in xsl:apply-templates or xsl:call-template",
}

// hasElement reports whether the stylesheet's version of XSLT has an element.
func (c *compiler) hasElement(local string) bool {
	element, found := syntax[local]
	return found && (c.modern() || element.xslt1 != notInXSLT1)
}

// suggestElement suggests one of the elements in a table of compilers.
func suggestElement[T any](s *site, compilers map[string]T, more ...string) string {
	known := slices.DeleteFunc(slices.Collect(maps.Keys(compilers)), func(local string) bool { return !s.hasElement(local) })
	return expr.Suggest(s.node.Name().Local, append(known, more...))
}

func (s *site) refuseOmitted() {
	if feature := omitted[s.node.Name().Local]; feature != "" && s.modern() && s.node.Name().Space == xslSpace {
		s.failCode("XTSE0010", "%s is not supported: this processor has no %s", s.tag(), feature)
	}
}

// attributeList is one of the lists of an elementSyntax, parsed.
type attributeList struct{ known, required, booleans []string }

func parseAttributeList(text string) (list attributeList) {
	for marked := range strings.FieldsSeq(text) {
		attribute := strings.TrimRight(marked, "!?")
		list.known = append(list.known, attribute)
		switch marked[len(marked)-1] {
		case '!':
			list.required = append(list.required, attribute)
		case '?':
			list.booleans = append(list.booleans, attribute)
		}
	}
	return list
}

var attributeLists = sync.OnceValues(func() (xslt1, xslt3 map[string]attributeList) {
	xslt1, xslt3 = map[string]attributeList{}, map[string]attributeList{}
	for local, element := range syntax {
		xslt1[local] = parseAttributeList(element.xslt1)
		xslt3[local] = parseAttributeList(element.xslt3 + " " + strings.Join(standardAttributes, " "))
	}
	return xslt1, xslt3
})

// check checks the attributes of one of XSLT's elements against the table.
func (s *site) check() {
	xslt1, xslt3 := attributeLists()
	if !s.modern() {
		s.checkAgainst(xslt1[s.node.Name().Local])
		return
	}
	s.checkAgainst(xslt3[s.node.Name().Local])
	s.checkValidation("")
	s.choice("visibility", "public", "private", "final", "abstract")
	if dom.Trim(s.attribute("visibility")) == "abstract" {
		s.failCode("XTSE0020", `visibility="abstract" is not supported: this processor has no packages`)
	}
}

// takes checks the attributes of an extension element against a list, which is marked as in elementSyntax.
func (s *site) takes(attributes string) { s.checkAgainst(parseAttributeList(attributes)) }

func (s *site) checkAgainst(list attributeList) {
	for a := s.node.FirstAttribute(); a.Exists() && !s.lenient; a = a.NextAttribute() {
		name := a.Name()
		local := name.Local
		if s.modern() {
			local = strings.TrimPrefix(local, shadowMark)
		}
		if name.Space == "" && !slices.Contains(list.known, local) || name.Space == xslSpace && s.modern() {
			s.failCode("XTSE0090", "%s has no attribute %q%s", s.tag(), name.Qualified, expr.Suggest(name.Qualified, list.known))
		}
	}
	for _, attribute := range list.required {
		if !s.has(attribute) {
			s.fail("%s needs the attribute %q", s.tag(), attribute)
		}
	}
	for _, attribute := range list.booleans {
		s.yes(attribute)
	}
}

// checkLiteral checks the attributes in XSLT's namespace of a literal result element.
func (s *site) checkLiteral() {
	for a := s.node.FirstAttribute(); a.Exists() && !s.lenient; a = a.NextAttribute() {
		name := a.Name()
		if name.Space == xslSpace && !slices.Contains(standardAttributes, name.Local) && !slices.Contains(literalAttributes, name.Local) {
			s.failCode("XTSE0805", "a literal result element has no attribute %s%s", name.Qualified,
				expr.Suggest(name.Local, slices.Concat(standardAttributes, literalAttributes)))
		}
	}
	s.checkValidation(xslSpace)
}

// checkValidation refuses what only a schema-aware processor can do.
func (s *site) checkValidation(space string) {
	_, typed := s.lookUp(space, "type")
	validation, validated := s.lookUp(space, "validation")
	validation = dom.Trim(validation)
	if words := []string{"strict", "lax", "preserve", "strip"}; validated && !slices.Contains(words, validation) {
		s.failCode("XTSE0020", "%s", notOneOf("validation", validation, words))
	}
	if typed || validation == "strict" {
		s.failCode("XTSE1660", `"type" and validation="strict" are not supported: this processor has no schema awareness`)
	}
}
