package xslt_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt"
)

// recursion calls a template twice over, sixty deep, which never ends.
func recursion(content, next string) string {
	call := `<xsl:call-template name="t"><xsl:with-param name="n" select="$n + 1"/><xsl:with-param name="s" select="` + next + `"/></xsl:call-template>`
	return `<xsl:template match="/" name="t"><xsl:param name="n" select="0"/><xsl:param name="s" select="'x'"/>` + content +
		`<xsl:if test="$n &lt; 60">` + call + call + `</xsl:if></xsl:template>`
}

func nested(open, inner, end string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
}

func TestRunawaysEndAtTheirLimit(t *testing.T) {
	within := func(open, end string) string {
		return strings.Replace(recursion("<a>words</a>", "$s"), `match="/" `, "", 1) + root(open+`<xsl:call-template name="t"/>`+end)
	}
	for limit, stylesheets := range map[error][]string{
		xslt.ErrMaxDepth: {
			root(`<xsl:apply-templates select="."/>`),
			root(`<xsl:variable name="v"><a><xsl:apply-templates select="."/></a></xsl:variable>`),
			`<func:function name="p:f"><func:result select="1 + p:f()"/></func:function>` + root(valueOf("p:f()")),
			`<xsl:attribute-set name="s"><xsl:attribute name="a"><b xsl:use-attribute-sets="s"/></xsl:attribute></xsl:attribute-set>` + root(`<a xsl:use-attribute-sets="s"/>`),
		},
		xslt.ErrMaxBytes: {
			recursion("words", "$s"),
			recursion("", "concat($s, $s)"),
			recursion("", "str:replace($s, 'x', 'xxxx')"),
			recursion("<xsl:comment>c</xsl:comment>", "$s"),
			`<xsl:output indent="yes"/>` + within("<a>", "</a>"),
			within(`<xsl:variable name="v">`, `</xsl:variable>`),
			within(`<a><xsl:attribute name="b">`, `</xsl:attribute></a>`),
			within(`<xsl:message>`, `</xsl:message>`),
			root(valueOf("str:padding(1000000000000)")),
			root(valueOf("count(str:tokenize(str:padding(100000), ''))")),
		},
		xslt.ErrMaxTime: {
			recursion("", "$s"),
			root(valueOf(nested("count(//*[", "1", "]) > 0", 12))),
			root(nested(`<xsl:for-each select="//*">`, "", `</xsl:for-each>`, 12)),
			`<xsl:template match="*[` + nested("count(//*[", "1", "]) > 0", 12) + `]"/>`,
		},
		xslt.ErrLimit: {
			root(valueOf(nested("(", "1", ")", 100_000))),
			root(valueOf(strings.Repeat("1+", 10_000) + "1")),
			root(nested("<a>", "", "</a>", 2000)),
			`<xsl:template match="` + strings.Repeat("a/", 10_000) + `a"/>`,
		},
	} {
		for _, declarations := range stylesheets {
			options := xslt.Options{MaxBytes: 1 << 20}
			if errors.Is(limit, xslt.ErrMaxTime) {
				options.MaxTime = time.Millisecond
			}
			_, err := transform(t, stylesheet(declarations), "<r>"+strings.Repeat("<a/>", 50)+"</r>", options)
			if !errors.Is(err, limit) || !errors.Is(err, xslt.ErrLimit) {
				t.Errorf("%.300s\nthe error is %.300v, want %v", declarations, err, limit)
			}
		}
	}
}

func TestTheStackIsSafeWhateverTheDepthLimit(t *testing.T) {
	for _, declarations := range []string{
		root(`<xsl:apply-templates select="."/>`),
		`<func:function name="p:f"><func:result select="` + nested("concat(1, ", "p:f()", ")", 400) + `"/></func:function>` + root(valueOf("p:f()")),
		root(`<xsl:variable name="s" select="'dyn:evaluate($s)'"/>` + valueOf("dyn:evaluate($s)")),
	} {
		_, err := transform(t, stylesheet(declarations), "<r/>", xslt.Options{MaxDepth: math.MaxInt, MaxBytes: math.MaxInt64})
		if !errors.Is(err, xslt.ErrLimit) {
			t.Errorf("%.200s\nthe error is %v", declarations, err)
		}
	}
}

func TestADeepDocumentIsCopiedAndSearched(t *testing.T) {
	document := nested("<a>", "x", "</a>", 50_000)
	got, err := transform(t, stylesheet(root(`<xsl:copy-of select="."/><xsl:apply-templates/>`+valueOf("count(//text()/ancestor::a)"))), document, xslt.Options{Embedded: true})
	if want := document + "x50000"; err != nil || got != want {
		t.Errorf("the output has %d bytes (error: %v), want %d", len(got), err, len(want))
	}
}

func TestOnlyValuesInUseCountAgainstMaxBytes(t *testing.T) {
	source := stylesheet(`<func:function name="p:f"><func:result select="str:padding(5000)"/></func:function>` +
		`<xsl:key name="k" match="b" use="."/>` +
		root(`<xsl:for-each select="r/a[string-length(concat(p:f(), .)) > 0]"><xsl:sort select="string-length(p:f())"/>`+
			`<xsl:variable name="v"><b>`+valueOf("p:f()")+`</b></xsl:variable>`+
			`<xsl:for-each select="exsl:node-set($v)">`+valueOf("count(key('k', b))")+`</xsl:for-each></xsl:for-each>`))
	got, err := transform(t, source, "<r>"+strings.Repeat("<a>1</a>", 1000)+"</r>", xslt.Options{Embedded: true, MaxBytes: 300_000})
	if err != nil || got != strings.Repeat("1", 1000) {
		t.Errorf("got %.20q (error: %v)", got, err)
	}
}

func TestACancelledTransformationStopsWithTheCause(t *testing.T) {
	errEnough := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	sheet, err := xslt.Compile([]byte(stylesheet(recursion("<xsl:message/>", "$s"))), xslt.CompileOptions{})
	if err == nil {
		_, err = sheet.Transform(ctx, io.Discard, "<r/>", xslt.Options{Message: func(string) { cancel(errEnough) }})
	}
	if !errors.Is(err, errEnough) {
		t.Errorf("the error is %v", err)
	}
}

// Transformations reuse each other's memory, that of failed ones too.
func TestConcurrentTransformationsKeepApart(t *testing.T) {
	sheet, err := xslt.Compile([]byte(stylesheet(`<xsl:param name="n"/><xsl:key name="k" match="i" use="@k"/>`+
		`<xsl:variable name="v"><x><xsl:copy-of select="//i[last()]/text()"/></x></xsl:variable>`+
		root(`<o><xsl:for-each select="r/i"><xsl:sort lang="en" order="descending"/><xsl:number level="any"/></xsl:for-each>`+
			`<xsl:if test="r/@fail"><xsl:message terminate="yes"/></xsl:if><xsl:copy-of select="$v"/>`+
			`<xsl:for-each select="document('t.xml')">`+valueOf(`concat(key('k', 1), dyn:evaluate('$n'))`)+`</xsl:for-each></o>`))), xslt.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for round := range 50 {
				n, attribute := fmt.Sprint(worker, "-", round), ""
				fails := round%3 == 0
				if fails {
					attribute = ` fail=""`
				}
				var out strings.Builder
				_, err := sheet.Transform(t.Context(), &out, "<r"+attribute+"><i>a</i><i>b&amp;"+n+"</i></r>", xslt.Options{
					Embedded: true, Params: map[string]string{"n": n}, Load: files{"t.xml": "<t><i k='1'>table</i></t>"}.load,
				})
				if want := "<o>21<x>b&amp;" + n + "</x>table" + n + "</o>"; (err != nil) != fails || !fails && out.String() != want {
					t.Errorf("got %s (error: %v), want %s", &out, err, want)
				}
			}
		})
	}
	workers.Wait()
}
