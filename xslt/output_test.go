package xslt_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestOutput(t *testing.T) {
	const (
		bare = `omit-xml-declaration="yes" `
		html = `method="html" indent="no" `
	)
	for _, c := range [][3]string{
		{``, `<a/>`, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<a/>\n"},
		{`standalone="yes" doctype-public="p" doctype-system="s"`, `<a/>`,
			"<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n<!DOCTYPE a PUBLIC \"p\" \"s\">\n<a/>\n"},
		{bare + `doctype-public="p" method="XHTML"`, `<html><br/></html>`, "<html><br/></html>\n"},
		{bare, `<a b="&lt;&amp;&quot;&#9;&#10;&#13;">&lt;&amp;]]&gt;&#13;"</a>`, "<a b=\"&lt;&amp;&quot;&#9;&#10;&#13;\">&lt;&amp;]]&gt;&#13;\"</a>\n"},
		{bare, `<a><xsl:text disable-output-escaping="yes">&amp;nbsp;</xsl:text></a>`, "<a>&nbsp;</a>\n"},
		{bare + `indent="yes"`, `<a><b><c/></b><d><e/>text<e/></d><f xml:space="preserve"><e/></f></a>`,
			"<a>\n  <b>\n    <c/>\n  </b>\n  <d><e/>text<e/></d>\n  <f xml:space=\"preserve\"><e/></f>\n</a>\n"},
		{bare + `cdata-section-elements="a" encoding="US-ASCII"`, `<a>&lt;]<xsl:text>]&gt;é</xsl:text><b>&lt;</b></a>`,
			"<a><![CDATA[<]]]]><![CDATA[>]]>&#233;<b>&lt;</b></a>\n"},
		{`encoding="iso-8859-1"`, `<é>é€</é>`, "<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\n<\xe9>\xe9&#8364;</\xe9>\n"},
		{`method="text" encoding="UTF-16"`, `a€`, "\xfe\xff\x00a\x20\xac"},
		{`method="text" encoding="Shift_JIS"`, `日`, "\x93\xfa"},
		{`method="text"`, `<a b="c">&lt;<xsl:comment>d</xsl:comment>&amp;</a>`, "<&"},

		{`indent="no"`, `<HTML><BR/><p/><p:x/></HTML>`, "<HTML><BR><p></p><p:x xmlns:p=\"urn:p\"/></HTML>\n"},
		{html + `doctype-system="about:legacy-compat"`, `<html/>`, "<!DOCTYPE html SYSTEM \"about:legacy-compat\">\n<html></html>\n"},
		{html, `<head><meta http-equiv="content-type" content="old"/><script>a &lt; b</script></head>`,
			"<head><meta http-equiv=\"Content-Type\" content=\"text/html; charset=UTF-8\"><script>a < b</script></head>\n"},
		{html, `<input checked="CHECKED" value="value" onclick="&amp;{{x}}&amp;"/><a href="é b?c&amp;d"/>`,
			"<input checked value=\"value\" onclick=\"&{x}&amp;\"><a href=\"%C3%A9%20b?c&amp;d\"></a>\n"},
		{html, `<xsl:processing-instruction name="a">b</xsl:processing-instruction>`, "<?a b>\n"},
		{``, `<html><body><p><b>a</b><i>b</i></p><pre><div/><div/></pre></body></html>`,
			"<html><body>\n<p><b>a</b><i>b</i></p>\n<pre><div></div><div></div></pre>\n</body></html>\n"},
	} {
		got, err := transform(t, stylesheet(`<xsl:output `+c[0]+`/>`+root(c[1])), "<r/>", xslt.Options{})
		if err != nil || got != c[2] {
			t.Errorf("%s with %s\n got %q (error: %v)\nwant %q", c[1], c[0], got, err, c[2])
		}
	}
}

func TestOutputLongerThanTheBufferIsWhole(t *testing.T) {
	text := strings.Repeat("é&amp;", 30_000)
	for output, want := range map[string]string{
		`encoding="UTF-8"`:    "<r><a>" + text + "</a><a>" + text + "</a></r>\n",
		`indent="yes"`:        "<r>\n  <a>" + text + "</a>\n  <a>" + text + "</a>\n</r>\n",
		`encoding="US-ASCII"`: strings.ReplaceAll("<r><a>"+text+"</a><a>"+text+"</a></r>\n", "é", "&#233;"),
	} {
		got, err := transform(t, stylesheet(`<xsl:output `+output+`/>`+root(`<r><xsl:copy-of select="a"/><xsl:copy-of select="a"/></r>`)), "<a>"+text+"</a>", xslt.Options{})
		if got = withoutDeclaration(got); err != nil || got != want {
			t.Errorf("with %s the output has %d bytes (error: %v), want %d", output, len(got), err, len(want))
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAWritersErrorIsReturned(t *testing.T) {
	if _, err := compileFile(t, sortRule).Transform(t.Context(), fullDisk{}, orders(2), xslt.Options{}); !errors.Is(err, errFull) {
		t.Errorf("the error is %v", err)
	}
}
