package rules_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

// directory is a rules directory, whose parent is the test's own too.
type directory struct {
	*rules.Directory
	t    testing.TB
	path string
	age  time.Duration
}

func newDirectory(t testing.TB) *directory {
	path := filepath.Join(t.TempDir(), "rules")
	return &directory{rules.Open(path), t, path, time.Hour}
}

func (d *directory) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *directory) file(name string) string { return filepath.Join(d.path, name) }

func (d *directory) write(name, text string) {
	d.must(os.MkdirAll(filepath.Dir(d.file(name)), 0o700))
	d.must(os.WriteFile(d.file(name), []byte(text), 0o600))
}

// writeOld writes a file as if long ago, though later than the one before.
func (d *directory) writeOld(name, text string) {
	d.write(name, text)
	d.age -= time.Second
	d.must(os.Chtimes(d.file(name), time.Time{}, time.Now().Add(-d.age)))
}

func (d *directory) load(name string) *rules.Rule {
	d.t.Helper()
	rule, err := d.Load(name)
	if err != nil {
		d.t.Fatalf("%s: %v", name, err)
	}
	return rule
}

func (d *directory) apply(name, body string) (protocol.Message, *protocol.Error) {
	m := protocol.Message{Body: body}
	rule, err := d.Load(name)
	if err == nil {
		err = rule.Apply(d.t.Context(), &m, nil, rules.Limits{})
	}
	return m, err
}

func (d *directory) expect(name, want string) {
	d.t.Helper()
	if m, err := d.apply(name, "<a/>"); err != nil || m.Body != want {
		d.t.Errorf("%s gives %q (error: %v), want %q", name, m.Body, err, want)
	}
}

func (d *directory) expectError(name, body string, code protocol.Code, part string) {
	d.t.Helper()
	m, err := d.apply(name, body)
	if err == nil || err.Code != code || !strings.Contains(err.Text, part) || strings.Contains(err.Text, d.path) {
		d.t.Errorf("%s on %s gives %q and the error %v, want %s with %q and no path of the server", name, body, m.Body, err, code, part)
	}
}

func stylesheet(declarations string) string {
	return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">` + declarations + `</xsl:stylesheet>`
}

func says(content string) string {
	return stylesheet(`<xsl:template match="/">` + content + `</xsl:template>`)
}

func includes(href string) string { return stylesheet(`<xsl:include href="` + href + `"/>`) }

func example(t testing.TB, name string) string {
	data, err := os.ReadFile("../../testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// eachAge runs a test with files that were just written, and with old ones:
// an edit is noticed in another way for each.
func eachAge(t *testing.T, test func(d *directory, write func(name, text string))) {
	t.Run("new", func(t *testing.T) { d := newDirectory(t); test(d, d.write) })
	t.Run("old", func(t *testing.T) { d := newDirectory(t); test(d, d.writeOld) })
}

func TestARuleFollowsItsFile(t *testing.T) {
	eachAge(t, func(d *directory, write func(name, text string)) {
		d.expectError("r", "<a/>", protocol.UnknownRule, "the rules directory cannot be opened")
		write("r.xsl", says("one"))
		d.expect("r", "one")
		if first := d.load("r"); d.load("r") != first {
			d.t.Error("a rule is compiled again with no edit")
		}
		write("r.xsl", says("two"))
		d.expect("r", "two")
		write("r.xsl", says("\n\n<xsl:value-of select='sumn(a)'/>"))
		d.expectError("r", "<a/>", protocol.RuleFailed, `r.xsl:3: unknown function "sumn" (did you mean "sum"?)`)
		d.must(os.Remove(d.file("r.xsl")))
		d.expectError("r", "<a/>", protocol.UnknownRule, "has no r.xsl")
		write("r.xsl", says("back"))
		d.expect("r", "back")
	})
}

func TestAnEditThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	d := newDirectory(t)
	write := func(name, text string, at time.Time) {
		d.write(name, says(text))
		d.must(os.Chtimes(d.file(name), at, at))
	}
	recent, old := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	for _, text := range []string{"one", "two"} {
		write("inplace.xsl", text, recent)
		d.expect("inplace", text)
		write("next", text, old)
		d.must(os.Rename(d.file("next"), d.file("renamed.xsl")))
		d.expect("renamed", text)
	}
}

func TestAnEditToAnythingARuleReadsCounts(t *testing.T) {
	eachAge(t, func(d *directory, write func(name, text string)) {
		write("r.xsl", stylesheet(`<xsl:import href="lib/a.xsl"/>`))
		write("lib/a.xsl", includes("b.xsl"))
		d.expectError("r", "<a/>", protocol.RuleFailed, `lib/a.xsl:1: xsl:include cannot read "b.xsl"`)
		write("lib/b.xsl", says("one"))
		d.expect("r", "one")
		write("lib/b.xsl", `<!DOCTYPE x SYSTEM "words.dtd">`+says(`&w;<xsl:value-of select="document('../table.xml')"/>`))
		for _, n := range []string{"1", "2"} {
			write("lib/words.dtd", `<!ENTITY w "`+n+`">`)
			d.expect("r", n)
		}
		for _, n := range []string{"3", "4"} {
			write("table.xml", "<t>"+n+"</t>")
			d.expect("r", "2"+n)
			d.expect("r", "2"+n)
		}
		d.must(os.Remove(d.file("table.xml")))
		d.expect("r", "2")
	})
}

// This is how a container platform swaps a mounted directory's files at once.
func TestLinksWithinTheDirectoryAreFollowedWhenTheyMove(t *testing.T) {
	d := newDirectory(t)
	for _, version := range []string{"v1", "v2"} {
		d.writeOld(".."+version+"/r.xsl", says(version))
		d.must(os.Symlink(".."+version, d.file("..next")))
		d.must(os.Rename(d.file("..next"), d.file("..data")))
		if version == "v1" {
			d.must(os.Symlink("..data/r.xsl", d.file("r.xsl")))
		}
		d.expect("r", version)
	}
	if names := d.Names(); !slices.Equal(names, []string{"r"}) {
		t.Errorf("the names are %q", names)
	}
}

func TestNothingOutsideTheDirectoryIsRead(t *testing.T) {
	d := newDirectory(t)
	d.write("lookup.xsl", says(`<xsl:value-of select="document(a)"/>`))
	d.write("../outside.xsl", says("outside"))
	d.must(os.Symlink("../outside.xsl", d.file("link.xsl")))
	d.must(os.Symlink("..", d.file("up")))
	outside := d.file("../outside.xsl")

	for _, name := range []string{"../outside", "a/../../outside", strings.TrimSuffix(outside, ".xsl"), `..\outside`, "a\x00"} {
		d.expectError(name, "<a/>", protocol.UnknownRule, "is not the name of a rule")
	}
	for _, name := range []string{"link", "up/outside"} {
		d.expectError(name, "<a/>", protocol.UnknownRule, "escapes")
	}
	for href, why := range map[string]string{
		"../outside.xsl": "outside the rules directory", "%2e%2e/outside.xsl": "outside the rules directory",
		outside: "outside the rules directory", "file://" + outside: "outside the rules directory",
		"link.xsl": "escapes", "up/outside.xsl": "escapes", "http://rules.invalid/a.xsl": "only local files",
	} {
		d.write("r.xsl", includes(href))
		d.expectError("r", "<a/>", protocol.RuleFailed, why)
		d.expectError("lookup", "<a>"+href+"</a>", protocol.RuleFailed, why)
		d.write("r.xsl", `<!DOCTYPE x [<!ENTITY e SYSTEM "`+href+`">]>`+says("&e;"))
		d.expectError("r", "<a/>", protocol.RuleFailed, why)
	}
	if names := d.Names(); !slices.Equal(names, []string{"lookup", "r"}) {
		t.Errorf("the names are %q", names)
	}
}

func TestABodyReadsNoFile(t *testing.T) {
	d := newDirectory(t)
	d.write("r.xsl", says(`<xsl:value-of select="concat(a, a/@b)"/>`))
	d.write("text", "inside")
	d.write("a.dtd", `<!ATTLIST a b CDATA "inside">`)
	d.expectError("r", `<!DOCTYPE a [<!ENTITY e SYSTEM "text">]><a>&e;</a>`, protocol.RuleFailed, "external files are not read")
	if m, err := d.apply("r", `<!DOCTYPE a SYSTEM "a.dtd" [<!ENTITY e "own">]><a>&e;</a>`); err != nil || m.Body != "own" {
		t.Errorf("the body is %q (error: %v)", m.Body, err)
	}
}

func TestNames(t *testing.T) {
	d := newDirectory(t)
	if names := d.Names(); len(names) > 0 {
		t.Errorf("a directory that is not there has %q", names)
	}
	for _, file := range []string{"b.xsl", "LOUD.XSL", "sub/a.xsl", "table.xml", ".#b.xsl", "folder.xsl/c.txt"} {
		d.write(file, says(file))
	}
	if names := d.Names(); !slices.Equal(names, []string{"LOUD", "b", "sub/a"}) {
		t.Errorf("the names are %q", names)
	}
	d.expect("LOUD", "LOUD.XSL")
	d.expect("sub/a", "sub/a.xsl")
	d.expectError("b.xsl", "<a/>", protocol.UnknownRule, "leave out the .xsl")
	d.expectError("folder", "<a/>", protocol.UnknownRule, "not a regular file")
}

func TestEachRequestSeesTheLatestEditWhileOthersRun(t *testing.T) {
	d := newDirectory(t)
	d.write("r.xsl", includes("part.xsl"))
	d.writeOld("table.xml", "<t>:</t>")
	edit := func(version int) {
		d.write("next", says(fmt.Sprintf(`<xsl:value-of select="concat(a, document('table.xml'), %d)"/>`, version)))
		d.must(os.Rename(d.file("next"), d.file("part.xsl")))
	}
	edit(0)
	var readers sync.WaitGroup
	for reader := range 4 {
		readers.Go(func() {
			seen := 0
			for range 100 {
				m, err := d.apply("r", fmt.Sprintf("<a>%d</a>", reader))
				version, parseErr := strconv.Atoi(strings.TrimPrefix(m.Body, fmt.Sprintf("%d:", reader)))
				if err != nil || parseErr != nil || version < seen {
					t.Errorf("after version %d, reader %d gets %q (error: %v)", seen, reader, m.Body, err)
					return
				}
				seen = version
			}
		})
	}
	for version := 1; version <= 30; version++ {
		edit(version)
		d.expect("r", fmt.Sprintf(":%d", version))
	}
	readers.Wait()
}
