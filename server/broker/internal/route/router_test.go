package route_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/rules"
)

func parse(list string) []protocol.Destination {
	limits := protocol.DefaultLimits()
	ds, err := protocol.ParseDestinations(nil, list, &limits)
	if err != nil {
		panic(err)
	}
	return ds
}

// A harness is the Viewer and the Rules of a router, with real stylesheets.
type harness struct {
	directory   *rules.Directory
	validations int
}

func newHarness(t *testing.T) *harness {
	dir := t.TempDir()
	for name, template := range map[string]string{
		"wrap":  `<wrapped><xsl:value-of select="."/></wrapped>`,
		"order": `<xsl:if test="not(order)"><xsl:message terminate="yes">no order</xsl:message></xsl:if>`,
	} {
		sheet := `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output omit-xml-declaration="yes"/>` +
			`<xsl:template match="/">` + template + `</xsl:template></xsl:stylesheet>`
		if err := os.WriteFile(filepath.Join(dir, name+".xsl"), []byte(sheet), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return &harness{directory: rules.Open(dir)}
}

func (*harness) View(content, _ string, m *protocol.Message) {
	if err := record.DecodeContent(content, m); err != nil {
		panic(err)
	}
}

func (h *harness) Rule(name string) (*rules.Rule, *protocol.Error) { return h.directory.Load(name) }

func (*harness) Apply(rule *rules.Rule, m *protocol.Message, params []protocol.Param) *protocol.Error {
	return rule.Apply(context.Background(), m, params, rules.Limits{Time: time.Hour})
}

func (h *harness) Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error {
	h.validations++
	return rule.Validate(context.Background(), m, rules.Limits{Time: time.Hour})
}

func (h *harness) describe(copies []route.Copy) string {
	var lines []string
	for _, c := range copies {
		var m protocol.Message
		h.View(c.Content, "", &m)
		lines = append(lines, strings.TrimSpace(m.Body)+" to "+strings.ReplaceAll(dest.Join(c.To), "queue://", ""))
	}
	return strings.Join(lines, "; ")
}

func TestWhereAMessageGoes(t *testing.T) {
	from := func(name string) protocol.Destination { return parse(name)[0] }
	router, err := route.New(&config.Config{
		Composites: []config.Composite{{Name: from("both"), To: parse("a, b")}, {Name: from("nested"), To: parse("both, in.x")}},
		Routes: []config.Route{
			{From: from("in.*"), When: "color = 'blue'", To: parse("blue")},
			{From: from("in.*"), When: "color = 'red'", To: parse("red")},
			{From: from("in.*"), To: parse("rest")},
			{From: from("unmatched"), When: "color = 'blue'", To: parse("blue")},
			{From: from("audited"), To: parse("audit"), Copy: true},
			{From: from("xpath"), When: "XPATH '/order'", To: parse("orders")},
			{From: from("wrap"), Rule: "wrap", To: parse("both"), Copy: true},
			{From: from("wrap-and-check"), Rule: "wrap", To: parse("checked.a")},
			{From: from("broken"), Rule: "missing", To: parse("a")},
		},
		Validations: []config.Validation{{From: from("checked.>"), Rule: "order"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	const body = "<order>1</order>"
	content := record.EncodeContent(&protocol.Message{Body: body, BodyKind: protocol.BodyXML, XHeaders: []protocol.XHeader{{Name: "color", Value: "red"}}})
	h := newHarness(t)
	for _, c := range []struct {
		to, want, failure string
		slow              bool
		validations       int
	}{
		{to: "plain", want: "plain"},
		{to: "a, both, nested", want: "a, b, red"},
		{to: "in.x", want: "red"},
		{to: "unmatched", want: "unmatched"},
		{to: "audited", want: "audit, audited"},
		{to: "xpath", want: "orders", slow: true},
		{to: "wrap", want: "wrap; <wrapped>1</wrapped> to a, b", slow: true},
		{to: "checked.a, checked.b", want: "checked.a, checked.b", slow: true, validations: 1},
		{to: "checked.a, wrap-and-check", failure: "queue://checked.a validates messages with the rule order", slow: true, validations: 2},
		{to: "broken", failure: "the route from queue://broken", slow: true},
	} {
		t.Run(c.to, func(t *testing.T) {
			sent := route.Copy{Content: content, To: parse(c.to)}
			if got := router.Concerns(sent.To); got != (c.to != "plain") {
				t.Errorf("Concerns is %v", got)
			}
			h.validations = 0
			copies, err := router.Route(sent, h, h)
			got := h.describe(copies)
			if c.failure != "" && !strings.Contains(fmt.Sprint(err), c.failure) || c.failure == "" && (err != nil || got != body+" to "+c.want) {
				t.Errorf("got %q, %v; want %+v", got, err, c)
			}
			if h.validations != c.validations {
				t.Errorf("%d validations ran, want %d", h.validations, c.validations)
			}
			copies, err = router.Route(sent, h, nil)
			if c.slow && err != route.ErrSlow || !c.slow && (err != nil || h.describe(copies) != got) {
				t.Errorf("without rules: got %q, %v", h.describe(copies), err)
			}
		})
	}
}

func TestARouteWithABadSelectorIsRefusedByName(t *testing.T) {
	_, err := route.New(&config.Config{Routes: []config.Route{{From: parse("in")[0], When: "color ="}}})
	if !strings.Contains(fmt.Sprint(err), "the route from queue://in") {
		t.Errorf("got %v", err)
	}
}
