package xslt_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

var generatedID = regexp.MustCompile(`\bid[mp]?\d+(n\d+)?\b`)

// renumbered numbers the generated ids as they appear, so that links still show.
func renumbered(html string) string {
	numbers := map[string]int{}
	return generatedID.ReplaceAllStringFunc(html, func(id string) string {
		if numbers[id] == 0 {
			numbers[id] = len(numbers) + 1
		}
		return "id" + strconv.Itoa(numbers[id])
	})
}

func TestDocBookGivesTheHTMLThatXsltprocGives(t *testing.T) {
	const docbook, article = "/usr/share/xml/docbook/stylesheet/docbook-xsl/html/docbook.xsl", "testdata/article.xml"
	needProgram(t, "xsltproc", "xsltproc")
	if _, err := os.Stat(docbook); err != nil {
		missing(t, "docbook-xsl")
	}
	var out strings.Builder
	if _, err := compileFile(t, docbook).Transform(t.Context(), &out, readFile(t, article), xslt.Options{Name: article, Load: os.ReadFile}); err != nil {
		t.Fatal(err)
	}
	got, want := renumbered(out.String()), renumbered(command(t, "xsltproc", "--nonet", docbook, article))
	if got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Errorf("from byte %d on\n got %.200q\nwant %.200q", same, got[same:], want[same:])
	}
}
