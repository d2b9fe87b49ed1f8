package xslt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestImportsAndIncludes(t *testing.T) {
	rule := func(name string) string {
		return `<xsl:template match="r">` + name + `<xsl:apply-imports/></xsl:template><xsl:variable name="v" select="'` + name + `'"/>`
	}
	modules := files{
		"a.xsl":        stylesheet(rule("a") + `<xsl:template match="/r" priority="9">A<xsl:apply-imports/></xsl:template>`),
		"lib/b.xsl":    stylesheet(`<xsl:import href="c%20d.xsl"/>` + rule("b")),
		"lib/c d.xsl":  stylesheet(rule("c") + `<xsl:output method="text"/>`),
		"lib/up.xsl":   stylesheet(`<xsl:import href="../a.xsl"/>`),
		"embedded.xml": `<doc>` + strings.Replace(stylesheet(rule("e")), " ", ` xml:id="style" `, 1) + `</doc>`,
	}
	for declarations, want := range map[string]string{
		`<xsl:import href="a.xsl"/><xsl:import href="lib/b.xsl"/>`:               "bct b",
		`<xsl:import href="lib/b.xsl"/><xsl:import href="a.xsl"/>`:               "At a",
		`<xsl:import href="a.xsl"/>` + rule("m"):                                 "mAt m",
		`<xsl:include href="lib/b.xsl"/>`:                                        "bct b",
		`<xsl:import href="lib/b.xsl"/><xsl:include href="lib/up.xsl"/>`:         "At a",
		`<xsl:import href="lib/b.xsl"/><xsl:include href="embedded.xml#style"/>`: "ebct e",
	} {
		source := stylesheet(declarations + root(`<xsl:apply-templates/>`+valueOf(`concat(' ', $v)`)))
		if got, err := transform(t, source, "<r>t</r>", xslt.Options{Load: modules.load, Embedded: true}); err != nil || got != want {
			t.Errorf("%s gives %q (error: %v), want %q", declarations, got, err, want)
		}
	}
}

func TestDocument(t *testing.T) {
	options := xslt.Options{Name: "in/order.xml", Embedded: true, Load: files{
		"t.xml": "<t> <i>main</i> </t>", "in/t.xml": "<t><i xml:id='x'>in</i></t>", "latin.xml": "<?xml version='1.0' encoding='latin1'?><t>\xe9</t>",
	}.load}
	for expression, want := range map[string]string{
		`document('t.xml')`: "main", `document(r/@href)`: "in", `document('t.xml', r)`: "in", `document('latin.xml')`: "é",
		`name(document('in/t.xml#x'))`: "i", `document('')/*/p:own`: "own", `count(document('none.xml'))`: "0",
		`count(document('t.xml') | document('./t.xml'))`: "1", `count(/ | document('in/order.xml'))`: "1",
		`document('t.xml')/t[key('k', 'main')]`: "main", `count(key('k', 'main'))`: "0",
	} {
		source := stylesheet(`<p:own>own</p:own><xsl:strip-space elements="t"/><xsl:key name="k" match="i" use="."/>` + root(valueOf(expression)))
		if got, err := transform(t, source, `<r href="t.xml"/>`, options); err != nil || got != want {
			t.Errorf("%s is %q (error: %v), want %q", expression, got, err, want)
		}
	}
}

func TestADocumentsDoctypeReadsFilesOnlyIfAllowed(t *testing.T) {
	const document = `<!DOCTYPE r SYSTEM "dtd/r.dtd"><r>&part;</r>`
	options := xslt.Options{Embedded: true, Load: files{
		"dtd/r.dtd":    `<!ENTITY % on "INCLUDE"><![%on;[<!ENTITY part SYSTEM "part.xml">]]><![IGNORE[<!ATTLIST r a CDATA "no">]]><!ATTLIST r a CDATA "1">`,
		"dtd/part.xml": `<?xml encoding="UTF-8"?><b>2</b>`,
	}.load}
	source := stylesheet(root(`<xsl:copy-of select="."/>`))
	if _, err := transform(t, source, document, options); err == nil || !strings.Contains(err.Error(), "external files are not read") {
		t.Errorf("by default the error is %v", err)
	}
	options.LoadEntities = true
	if got, err := transform(t, source, document, options); err != nil || got != `<r a="1"><b>2</b></r>` {
		t.Errorf("got %s (error: %v)", got, err)
	}
}

func TestParamsAreStringsAndSetOnlyParams(t *testing.T) {
	source := stylesheet(`<xsl:param name="a"/><xsl:param name="p:b"/><xsl:param name="c" select="3"/><xsl:variable name="d" select="4"/>` +
		root(valueOf(`concat($a, $p:b, $c, $d)`)))
	options := xslt.Options{Embedded: true, Params: map[string]string{"a": "1 + '", "{urn:p}b": "2", "d": "no", "e": "no"}}
	if got, err := transform(t, source, "<r/>", options); err != nil || got != "1 + '234" {
		t.Errorf("got %s (error: %v)", got, err)
	}
	options.Params["a"] = "\x00"
	if _, err := transform(t, source, "<r/>", options); err == nil || !strings.Contains(err.Error(), `the param "a"`) {
		t.Errorf("for a value that XML cannot carry the error is %v", err)
	}
}

func TestMessagesAndWarningsReachTheCaller(t *testing.T) {
	var got []string
	_, err := transform(t, stylesheet(root("<xsl:message>at <b>"+valueOf("name(*)")+"</b></xsl:message>\n"+valueOf("document('none.xml')"))), "<r/>", xslt.Options{
		Load:    files{}.load,
		Message: func(text string) { got = append(got, text) },
		Warning: func(err *xslt.Error) { got = append(got, err.Error()) },
	})
	if want := []string{"at r", `main.xsl:2: document() finds no file "none.xml"`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (error: %v), want %q", got, err, want)
	}
}

func TestAStylesheetInAnySpellingIsTheSame(t *testing.T) {
	plain := stylesheet("\n" + root("<a b='1\n2'>é\n</a>"))
	utf16 := "\xff\xfe"
	for _, r := range plain {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	for _, source := range []string{
		"\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), utf16,
		"\n<?xml version='1.0'?>" + plain,
		"<?xml version='1.0' encoding='Windows-1252'?>" + strings.ReplaceAll(plain, "é", "\xe9"),
		"<!DOCTYPE x [<!ENTITY e '&#233;'>]>" + strings.ReplaceAll(plain, "é", "&e;"),
		strings.NewReplacer("xsl:stylesheet", "x:transform", "xsl:", "x:", ":xsl", ":x").Replace(plain),
	} {
		if got, err := transform(t, source, "<r/>", xslt.Options{Embedded: true}); err != nil || got != "<a b=\"1 2\">é\n</a>" {
			t.Errorf("%.60q gives %q (error: %v)", source, got, err)
		}
	}
}
