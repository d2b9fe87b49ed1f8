package xslt_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// heapGrowth runs content, and returns the most by which the live heap has grown at any xsl:message.
// The variable $big is a string of 250 KB, and p:part() is a few characters of a new string as long.
func heapGrowth(t *testing.T, content string, maxBytes int64) (growth int64, err error) {
	t.Helper()
	source := `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:p="urn:p"
		xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
		xmlns:array="http://www.w3.org/2005/xpath-functions/array">
		<xsl:variable name="big" select="string(/)"/>
		<xsl:key name="part" match="a" use="substring('a' || @n || $big, 1, 6)"/>
		<xsl:key name="whole" match="a" use="@n || $big" collation="` + caseless + `"/>
		<xsl:function name="p:part"><xsl:param name="n"/><xsl:sequence select="substring('a' || $n || $big, 1, 6)"/></xsl:function>
		<xsl:function name="p:cached" cache="yes"><xsl:param name="s"/><xsl:sequence select="1"/></xsl:function>` +
		root(content) + `</xsl:stylesheet>`
	var document strings.Builder
	for n := range 100 {
		fmt.Fprintf(&document, `<a n="%02d"/>`, n)
	}
	growth = math.MinInt64
	before := liveHeap()
	_, err = transform(t, source, "<r>"+document.String()+strings.Repeat("a", 250_000)+"</r>", xslt.Options{
		MaxBytes: maxBytes, Message: func(string) { growth = max(growth, liveHeap()-before) },
	})
	if err == nil && growth == math.MinInt64 {
		t.Fatalf("%s\nwrote no message", content)
	}
	return growth, err
}

const caseless = "http://www.w3.org/2005/xpath-functions/collation/html-ascii-case-insensitive"

// whileHeld writes a message while the value of an expression is in use.
func whileHeld(expression string) string {
	return `<xsl:variable name="v" select="` + expression + `"/><xsl:message/>` + valueOf("count($v)")
}

func hundredTimes(content string) string {
	return `<xsl:for-each select="1 to 100">` + content + `</xsl:for-each>`
}

// itemsWhileHeld writes a message while the output of a hundred runs of content is in use.
func itemsWhileHeld(content string) string {
	return `<xsl:variable name="v" as="item()*">` + hundredTimes(content) + `</xsl:variable><xsl:message/>` + valueOf("count($v)")
}

func TestASmallPartOfAValueDoesNotKeepTheWholeAlive(t *testing.T) {
	const maxBytes = 4 << 20
	const part, last = "substring('a' || . || $big, 1, 6)", `<xsl:if test="position() = last()"><xsl:message/></xsl:if>`
	contents := []string{
		whileHeld("fold-left(1 to 100, (), function($all, $n) { $all, substring($n || $big, 1, 6) })"),
		whileHeld("fold-left(1 to 100, [], function($all, $n) { array:append($all, substring($n || $big, 1, 6)) })"),
		whileHeld("(1 to 100) ! p:cached(" + part + ")"),
		whileHeld("key('part', 'a00aaa')"),
		hundredTimes(valueOf("substring(' ' || $big, 1, 1)")) + `<xsl:message/>`,
		hundredTimes(`<xsl:comment select="`+part+`"/><xsl:processing-instruction name="a" select="`+part+`"/>`) + `<xsl:message/>`,
		itemsWhileHeld(`<xsl:value-of select="` + part + `"/>`),
		itemsWhileHeld(`<xsl:element name="{` + part + `}"/>`),
		itemsWhileHeld(`<a><xsl:namespace name="n" select="` + part + `"/></a>`),
		itemsWhileHeld(`<a><xsl:processing-instruction name="{` + part + `}"/></a>`),
		`<a>` + hundredTimes(`<xsl:attribute name="a{.}" select="`+part+`"/>`) + `<xsl:message/></a>`,
		`<xsl:for-each-group select="1 to 100" group-by="` + part + `">` + last + `</xsl:for-each-group>`,
		`<xsl:for-each select="1 to 100"><xsl:sort><xsl:sequence select="` + part + `"/>` + last + `</xsl:sort></xsl:for-each>`,
		`<xsl:merge><xsl:merge-source select="1 to 100" sort-before-merge="yes"><xsl:merge-key select="` + part + `"/></xsl:merge-source>` +
			`<xsl:merge-action>` + last + `</xsl:merge-action></xsl:merge>`,
		`<xsl:iterate select="1 to 100"><xsl:param name="all" select="()"/><xsl:on-completion><xsl:message/></xsl:on-completion>` +
			`<xsl:next-iteration><xsl:with-param name="all" select="$all, ` + part + `"/></xsl:next-iteration></xsl:iterate>`,
	}
	for _, item := range []string{
		part, "p:part(.)", "substring-before(. || '|' || $big, '|')", "substring-before('|' || $big, '|')",
		"tokenize(. || ' ' || $big)[1]", "xs:QName(" + part + ")", "parse-xml(substring('&lt;a/>' || $big, 1, 4))",
		"[" + part + "]", "map { " + part + ": 1 }", "map { 1: " + part + " }", "[subsequence(reverse(1 to 10000), 1, 2)]",
		"(let $s := " + part + " return function() { $s })", "concat(" + part + ", ?)",
		"(let $m := map { 0: 0 } return ($m, map:put($m, 1, . || $big))[1])",
	} {
		contents = append(contents, whileHeld("(1 to 100) ! ("+item+")"))
	}
	for _, content := range contents {
		if growth, err := heapGrowth(t, content, maxBytes); err != nil || growth > 2*maxBytes {
			t.Errorf("%s\nholds %d bytes under a limit of %d (error: %v)", content, growth, maxBytes, err)
		}
	}
}

func TestEveryNewStringCountsAgainstMaxBytes(t *testing.T) {
	for _, content := range []string{
		whileHeld("let $picture := '[Y]' || $big return (1 to 100) ! format-date(xs:date('2001-02-03'), $picture)"),
		whileHeld("let $octets := xs:hexBinary($big) return (1 to 100) ! string($octets)"),
		whileHeld("key('whole', 'a')"),
		whileHeld("let $name := QName($big, 'a') return (1 to 100) ! map { $name: 1 }"),
		itemsWhileHeld(`<xsl:element name="{$big}{.}"/>`),
		itemsWhileHeld(`<xsl:element name="a" namespace="{$big}{.}"/>`),
		itemsWhileHeld(`<xsl:attribute name="{$big}{.}"/>`),
		itemsWhileHeld(`<xsl:processing-instruction name="{$big}{.}"/>`),
		itemsWhileHeld(`<a><xsl:namespace name="n" select=". || $big"/></a>`),
		`<xsl:for-each-group select="1 to 100" group-by=". || $big" collation="` + caseless + `"><xsl:message/></xsl:for-each-group>`,
		`<xsl:for-each-group select="10 to 99" group-by="xs:hexBinary(. || $big)"><xsl:message/></xsl:for-each-group>`,
	} {
		if growth, err := heapGrowth(t, content, 4<<20); !errors.Is(err, xslt.ErrMaxBytes) {
			t.Errorf("%s\nholds %d bytes, and the error is %v", content, growth, err)
		}
	}
}

func TestResolvingAURIFromADocumentIsBounded(t *testing.T) {
	long := `<a href="` + strings.Repeat("/", 100_000) + `"/>`
	deep := nested(`<a xml:base="../`+strings.Repeat("b", 1000)+`/">`, "", "</a>", 5000)
	for _, c := range [][2]string{
		{"doc-available(a/@href)", long}, {"unparsed-text-available(a/@href)", long}, {"base-uri((//a)[last()])", deep},
	} {
		if _, err := transform(t, version3(root(valueOf(c[0]))), c[1], xslt.Options{Name: "in.xml"}); !errors.Is(err, xslt.ErrLimit) {
			t.Errorf("%s: the error is %.200v, want a limit", c[0], err)
		}
	}
}

func TestNestedInstructionsLeaveTheStackFarFromItsLimit(t *testing.T) {
	const maxStackBytes = 256 << 20 // Go ends the process at 1 GB
	for _, tags := range [][2]string{
		{`<xsl:try>`, `<xsl:catch/></xsl:try>`},
		{`<xsl:variable name="v">`, `</xsl:variable>`},
		{`<xsl:message>`, `</xsl:message>`},
		{`<xsl:perform-sort><xsl:sort select="1"/>`, `</xsl:perform-sort>`},
	} {
		runtime.GC()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		done := make(chan error)
		go func() { // on a new stack
			_, err := transform(t, version3(root(nested(tags[0], `<xsl:apply-templates select="/"/>`, tags[1], 200))), "<r/>", xslt.Options{MaxBytes: math.MaxInt64})
			runtime.ReadMemStats(&after)
			done <- err
		}()
		err := <-done
		if grown := int64(after.StackInuse) - int64(before.StackInuse); !errors.Is(err, xslt.ErrLimit) || grown > maxStackBytes*3/2 {
			t.Errorf("%s: the stack grew by %d MiB, and the error is %v", tags[0], grown>>20, err)
		}
	}
}
