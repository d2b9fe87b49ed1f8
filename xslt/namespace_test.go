package xslt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
	"github.com/wompmq/womp/xslt/tree"
)

// clash makes instructions whose few prefixes stand for other namespaces each
// time, and notes the expanded names that they ask for.
type clash struct {
	*rand.Rand
	names []string
}

func (c *clash) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c *clash) name(local string) (prefix, space string) {
	prefix, space = c.pick("", "a:", "b:", "ns0:"), c.pick("", "urn:1", "urn:2", "urn:3")
	c.names = append(c.names, space+" "+local)
	return prefix, space
}

func (c *clash) element(depth int) string {
	prefix, space := c.name("e")
	start, end := fmt.Sprintf(`<xsl:element name="%se" namespace="%s">`, prefix, space), `</xsl:element>`
	if c.IntN(2) == 0 {
		declaration := "xmlns:" + strings.TrimSuffix(prefix, ":")
		if prefix == "" || space == "" {
			prefix, declaration = "", "xmlns"
		}
		start, end = fmt.Sprintf(`<%se %s="%s">`, prefix, declaration, space), "</"+prefix+"e>"
	}
	content := c.pick("", `<xsl:copy-of select="*/namespace::*"/>`)
	for i := range c.IntN(4) {
		prefix, space := c.name(fmt.Sprint("x", i))
		content += fmt.Sprintf(`<xsl:attribute name="%sx%d" namespace="%s"/>`, prefix, i, space)
	}
	for range min(depth, c.IntN(3)) {
		content += c.element(depth - 1)
	}
	if c.IntN(3) == 0 {
		content += `<xsl:copy-of select="*/*"/>`
		c.names = append(c.names, "urn:2 s", "urn:3 t", "urn:1 u", " v")
	}
	if c.IntN(4) == 0 {
		variable := fmt.Sprint("v", len(c.names), "-", depth)
		return `<xsl:variable name="` + variable + `">` + start + content + end + `</xsl:variable><xsl:copy-of select="$` + variable + `"/>`
	}
	return start + content + end
}

func expandedNames(n tree.Node) (names []string) {
	if n.Kind() != tree.Root {
		names = []string{n.Name().Space + " " + n.Name().Local}
	}
	for _, inner := range slices.AppendSeq(slices.Collect(n.Attributes()), n.Children()) {
		names = append(names, expandedNames(inner)...)
	}
	return names
}

func TestEveryNameKeepsItsNamespaceWhateverThePrefixes(t *testing.T) {
	const document = `<r xmlns="urn:1" xmlns:a="urn:2" xmlns:b="urn:3"><a:s b:t=""><u><v xmlns=""/></u></a:s></r>`
	for seed := range uint64(500) {
		c := clash{Rand: rand.New(rand.NewPCG(seed, 0))}
		content := c.element(3)
		out, err := transform(t, stylesheet(root(content)), document, xslt.Options{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		result, err := tree.Parse(t.Context(), out)
		if err != nil || !slices.Equal(expandedNames(result), c.names) {
			t.Fatalf("seed %d: %s\ngives %s (error: %v)\nwant the names %q", seed, content, out, err, c.names)
		}
	}
}
