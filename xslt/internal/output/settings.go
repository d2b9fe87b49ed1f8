package output

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// The output methods.
const (
	XML      = "xml"
	XHTML    = "xhtml"
	HTML     = "html"
	Text     = "text"
	JSON     = "json"
	Adaptive = "adaptive"
)

const maxMediaTypeBytes = 1024

// Settings are the serialization parameters. An empty string is an absent
// parameter, and a boolean one is otherwise "yes" or "no".
type Settings struct {
	// XSLT1 keeps the choices that this engine makes for XSLT 1.0: HTML 4, decimal
	// character references, a line end after the declaration and at the end, and
	// recovery from what Serialization 3.1 calls an error.
	XSLT1 bool

	Method, MediaType            string
	Version, HTMLVersion         string
	Charset                      Charset
	ByteOrderMark                string
	OmitDeclaration, Standalone  string
	UndeclarePrefixes            string
	Indent                       string
	DoctypePublic, DoctypeSystem string
	CDATA, SuppressIndentation   []*dom.Name
	EscapeURIAttributes          string
	IncludeContentType           string
	NormalizationForm            string
	CharacterMap                 map[rune]string
	ItemSeparator                *string
	BuildTree                    string
	AllowDuplicateNames          string
	JSONNodeMethod               string
}

// Parameters names the serialization parameters that Set takes.
var Parameters = strings.Fields(`allow-duplicate-names byte-order-mark cdata-section-elements doctype-public doctype-system
	encoding escape-uri-attributes html-version include-content-type indent item-separator json-node-output-method media-type
	method normalization-form omit-xml-declaration standalone suppress-indentation undeclare-prefixes version`)

// IsBoolean reports whether a parameter is always "yes" or "no".
func IsBoolean(parameter string) bool { return new(Settings).boolean(parameter) != nil }

// IsNameList reports whether a parameter is a list of element names.
func IsNameList(parameter string) bool { return new(Settings).nameList(parameter) != nil }

func (o *Settings) boolean(parameter string) *string {
	switch parameter {
	case "allow-duplicate-names":
		return &o.AllowDuplicateNames
	case "build-tree":
		return &o.BuildTree
	case "byte-order-mark":
		return &o.ByteOrderMark
	case "escape-uri-attributes":
		return &o.EscapeURIAttributes
	case "include-content-type":
		return &o.IncludeContentType
	case "indent":
		return &o.Indent
	case "omit-xml-declaration":
		return &o.OmitDeclaration
	case "undeclare-prefixes":
		return &o.UndeclarePrefixes
	}
	return nil
}

func (o *Settings) nameList(parameter string) *[]*dom.Name {
	switch parameter {
	case "cdata-section-elements":
		return &o.CDATA
	case "suppress-indentation":
		return &o.SuppressIndentation
	}
	return nil
}

// AddName adds to a parameter that is a list of element names. The list may be
// shared with a copy of the settings, which does not change.
func (o *Settings) AddName(parameter string, name *dom.Name) {
	list := o.nameList(parameter)
	*list = append(slices.Clip(*list), name)
}

var booleans = map[string]string{"yes": "yes", "true": "yes", "1": "yes", "no": "no", "false": "no", "0": "no"}

// Set sets a parameter from the text of an attribute, or adds to it if it is a
// list of names, which resolve expands. A value that the parameter cannot have
// aborts with the error code given.
func (o *Settings) Set(parameter, text string, resolve func(string) *dom.Name, code string) {
	value := dom.Trim(text)
	require := func(valid bool, expected string) {
		if !valid {
			errcode.Raise(code, "%s is %q; it must be %s", parameter, dom.Excerpt(text), expected)
		}
	}
	if field := o.boolean(parameter); field != nil {
		require(booleans[value] != "", "yes or no")
		*field = booleans[value]
		return
	}
	switch parameter {
	case "cdata-section-elements", "suppress-indentation":
		for word := range dom.Words(value) {
			o.AddName(parameter, resolve(word))
		}
	case "method":
		o.Method = strings.TrimPrefix(value, "Q{}")
		require(slices.Contains([]string{XML, XHTML, HTML, Text, JSON, Adaptive}, o.Method), "xml, xhtml, html, text, json or adaptive")
	case "json-node-output-method":
		o.JSONNodeMethod = strings.TrimPrefix(value, "Q{}")
		require(slices.Contains([]string{XML, XHTML, HTML, Text}, o.JSONNodeMethod), "xml, xhtml, html or text")
	case "standalone":
		require(booleans[value] != "" || value == "omit", "yes, no or omit")
		o.Standalone = booleans[value]
	case "doctype-public":
		require(!strings.ContainsFunc(text, notInPublicID), "a public identifier, in ASCII and without any of \"&<>[\\]^`{|}~")
		o.DoctypePublic = text
	case "doctype-system":
		require(!strings.Contains(text, `"`) || !strings.Contains(text, "'"), "without one of the two kinds of quotation mark")
		o.DoctypeSystem = text
	case "encoding":
		var known bool
		o.Charset, known = LookUpCharset(value)
		if !known {
			errcode.Raise("SESU0007", "the output encoding %q is not known; UTF-8 always is", dom.Excerpt(value))
		}
	case "html-version":
		require(isDecimal(value), "a decimal number, such as 5.0")
		o.HTMLVersion = value
	case "normalization-form":
		if _, known := normalizationForms[value]; !known && value != "none" {
			errcode.Raise("SESU0011", "normalization-form is %q; it must be NFC, NFD, NFKC, NFKD or none", dom.Excerpt(value))
		}
		o.NormalizationForm = strings.TrimPrefix(value, "none")
	case "item-separator":
		o.ItemSeparator = &text
	case "media-type":
		// A stylesheet may compute it from its input, and a host may put it in a header.
		require(len(value) <= maxMediaTypeBytes && !strings.ContainsFunc(value, unicode.IsControl), "a media type, on one short line")
		o.MediaType = value
	case "version":
		o.Version = value
	default:
		errcode.Raise(code, "there is no serialization parameter %q", parameter)
	}
}

func notInPublicID(r rune) bool {
	return r > '~' || r < ' ' && r != '\r' && r != '\n' || strings.ContainsRune("\"&<>[\\]^`{|}~", r)
}

func isDecimal(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil && strings.Trim(s, "+-.0123456789") == ""
}

// TakesItems reports whether the result is serialized as a sequence of items,
// rather than built as a tree.
func (o *Settings) TakesItems() bool {
	if o.Streams() {
		return false
	}
	return o.BuildTree != "yes" || o.Method != JSON && o.Method != Adaptive
}

// Streams reports whether the result can be serialized event by event, as it is made.
func (o *Settings) Streams() bool {
	return o.Method != JSON && o.Method != Adaptive && o.ItemSeparator == nil && o.BuildTree != "no"
}

// Check aborts if the parameters contradict each other under an output method.
func (o *Settings) Check(method string) {
	switch method {
	case HTML, XHTML:
		if version := o.htmlVersion(method); version != 5 && (version < 1 || version > 4.01) {
			errcode.Raise("SESU0013", "the HTML version is %v; it must be 4.0, 4.01 or 5.0", version)
		}
	}
	if method != XML && method != XHTML {
		return
	}
	omitted := o.OmitDeclaration == "yes"
	switch version := o.xmlVersion(method); {
	case version != "1.0" && version != "1.1":
		errcode.Raise("SESU0013", "the XML version is %q; it must be 1.0 or 1.1", dom.Excerpt(version))
	case omitted && o.Standalone != "":
		errcode.Raise("SEPM0009", "standalone needs the XML declaration, which omit-xml-declaration leaves out")
	case omitted && version != "1.0" && o.DoctypeSystem != "":
		errcode.Raise("SEPM0009", "XML %s with a DOCTYPE needs the XML declaration, which omit-xml-declaration leaves out", version)
	case o.UndeclarePrefixes == "yes" && version == "1.0":
		errcode.Raise("SEPM0010", "undeclare-prefixes needs version 1.1 of XML")
	}
}

// xmlVersion allows for stylesheets that give the version of HTML as that of the xhtml method.
func (o *Settings) xmlVersion(method string) string {
	if o.Version == "" || method == XHTML && o.htmlVersion(HTML) == 5 && strings.HasPrefix(o.Version, "5") {
		return "1.0"
	}
	return o.Version
}

// htmlVersion returns 0 for a version that is not a number.
func (o *Settings) htmlVersion(method string) float64 {
	text := o.HTMLVersion
	if text == "" && method == HTML {
		text = o.Version
	}
	switch {
	case o.XSLT1 || text == "" && method == XHTML:
		return 4
	case text == "":
		return 5
	}
	version, _ := strconv.ParseFloat(text, 64)
	return version
}
