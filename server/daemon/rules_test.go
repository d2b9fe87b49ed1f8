package daemon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/config"
)

const xslStart = `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output method="text"/>`

func (f *fixture) writeRule(t *testing.T, name, templates string) {
	check(t, os.MkdirAll(f.config.Rules, 0o700))
	check(t, os.WriteFile(filepath.Join(f.config.Rules, name+".xsl"), []byte(xslStart+templates+"</xsl:stylesheet>"), 0o600))
}

func TestAStartAndAReloadNameTheRulesThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `<route from="door" rule="later" to="in"/><route from="plain" to="in"/><validate from="in" rule="absent"/>`)
	f.log.expectOne(t, "<route>", "queue://door", "no rule", "rule=later")
	f.log.expectOne(t, "<validate>", "queue://in", "no rule", "rule=absent")

	f.writeRule(t, "later", "")
	f.writeRule(t, "broken", "<xsl:tempate/>")
	next := *f.config
	next.Validations = []config.Validation{{From: next.Validations[0].From, Rule: "broken"}}
	check(t, f.daemon.Reload(&next))
	f.log.expectOne(t, "<validate>", "rule=broken", "broken.xsl:1")
	if lines := f.log.linesWith("cannot be used"); len(lines) != 3 {
		t.Errorf("the log has %q", lines)
	}
}

// typedSends are the ways to send bytes with a content type.
var typedSends = map[string]func(queue, contentType, body string) string{
	"http": func(queue, contentType, body string) string {
		return strings.Replace(httpPost("/queues/"+queue, body), "text/plain", contentType, 1)
	},
	"stomp": func(queue, contentType, body string) string {
		return fmt.Sprintf("SEND\nreceipt:r\ndestination:%s\ncontent-type:%s\ncontent-length:%d\n\n%s\x00", queue, contentType, len(body), body)
	},
}

func TestRulesValidatorsAndXPathReadABodyInItsCharset(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `<validate from="door" rule="valid"/><route from="door" when="XPATH '/a[. = &quot;é€&quot; or . = &quot;Ã©&quot;]'" rule="text" to="in"/>`)
	f.writeRule(t, "text", "")
	f.writeRule(t, "valid", `<xsl:template match="a[not(. = ('é€', 'Ã©'))]"><xsl:message terminate="yes" select="string()"/></xsl:template>`)
	const latin1 = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	cases := []struct{ name, charset, body, want string }{
		{"Windows", "windows-1252", "<a>\xe9\x80</a>", "é€"},
		{"quoted, in capitals", `"ISO-8859-15"`, "<a>\xe9\xa4</a>", "é€"},
		{"before the declaration", "iso-8859-15", latin1 + "<a>\xe9\xa4</a>", "é€"},
		{"UTF-8 before the declaration", "utf-8", latin1 + "<a>é€</a>", "é€"},
		{"after a BOM", "iso-8859-1", "\uFEFF<a>é€</a>", "é€"},
		{"also valid as UTF-8", "iso-8859-1", "<a>\xc3\xa9</a>", "Ã©"},
		{"UTF-16BE", "utf-16be", "\x00\n\x00<\x00a\x00>\x00\xe9\x20\xac\x00<\x00/\x00a\x00>", "é€"},
		{"UTF-16 without a BOM", "utf-16", "<\x00a\x00>\x00\xe9\x00\xac\x20<\x00/\x00a\x00>\x00", "é€"},
		{"with a DOCTYPE", "iso-8859-15", "<!DOCTYPE a [<!ENTITY e '\xe9\xa4'>]><a>&e;</a>", "é€"},
	}
	reader := f.dial(t, plainWOMP)
	for name, send := range typedSends {
		sender := f.dial(t, endpoint{name: name, dialect: dialects[name]}).open()
		for _, c := range cases {
			t.Log(name, c.name)
			sender.write(send("door", "text/xml; Charset="+c.charset, c.body)).reply()
			reader.write(reader.receive("in")).expectBody(c.want)
		}
		_, err := sender.readReply(sender.write(send("door", "text/xml; charset=klingon", "<a>\xe9</a>")).in)
		if err == nil || !strings.Contains(err.Error(), "klingon") {
			t.Errorf("%s: an unknown charset gives %v", name, err)
		}
	}
}

func TestTextFromAnEnvelopeIsNeverDecodedTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `<route from="door" rule="text" to="in" copy="true"/>`)
	f.writeRule(t, "text", "")
	const envelope = `<message><headers><destination>door</destination><content-type>text/xml; charset=ISO-8859-1</content-type></headers>` +
		`<payload><a>é</a></payload></message>`
	womp, http := f.dial(t, plainWOMP), f.dial(t, endpoint{name: "http", dialect: dialects["http"]})
	womp.write(wompFrame(envelope)).reply()
	latin1 := `<?xml version="1.0" encoding="ISO-8859-2"?>` + strings.Replace(envelope, "é", "\xe9", 1)
	http.write(typedSends["http"]("door", "application/womp+xml; charset=ISO-8859-1", latin1)).reply()
	for range 2 {
		womp.write(womp.receive("in")).expectBody("é")
	}

	// These two deliver the text as UTF-8, and must say so.
	for _, c := range []*client{http, f.dial(t, plainSTOMP).open()} {
		head, err := c.write(c.receive("door")).in.ReadString("é"[1])
		check(t, err)
		if !strings.Contains(head, "text/xml; charset=utf-8") || !strings.HasSuffix(head, "<a>é") {
			t.Errorf("the delivery starts with %q", head)
		}
	}
}
