package xslt_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

// version3 wraps declarations in an XSLT 3.0 stylesheet, with text value
// templates on. They start on line 1, and may use the prefixes p, xs, map and err.
func version3(declarations string) string {
	return `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:p="urn:p"` +
		` xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"` +
		` xmlns:err="http://www.w3.org/2005/xqt-errors" exclude-result-prefixes="#all" expand-text="yes">` + declarations + `</xsl:stylesheet>`
}

const orderDocument = `<order><line sku="b" n="2">pen</line><line sku="a" n="10">ink</line><line sku="b" n="3">nib</line></order>`

// expectAll runs each XSLT 3.0 case, declarations and then output, on orderDocument.
func expectAll(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		got, err := transform(t, version3(c[0]), orderDocument, xslt.Options{Embedded: true})
		if err != nil || got != c[1] {
			t.Errorf("%s\n got %s (error: %v)\nwant %s", c[0], got, err, c[1])
		}
	}
}

func expectErrorWith(t *testing.T, source string, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s\nthe error is %v, want %q", source, err, part)
	}
}
