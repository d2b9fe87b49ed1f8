package rest_test

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

func manual(t *testing.T) string {
	text, err := os.ReadFile("../../docs/http.md")
	check(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// In the manual's shell examples, a comment is the output of the command before it.
func TestTheManualsExamplesRun(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("WOMP_TEST_ALL") != "1" {
		t.Skip("install curl")
	}
	c := start(t, "")
	var script, want strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		for line := range strings.Lines(block[1]) {
			if output, ok := strings.CutPrefix(line, "# "); ok {
				want.WriteString(output)
			} else {
				script.WriteString(strings.ReplaceAll(line, "localhost:9668", c.addr))
			}
		}
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "no_proxy=*")
	got, err := shell.CombinedOutput()
	if err != nil || len(got) == 0 || string(got) != want.String() {
		t.Errorf("%v; printed:\n%s\nwant:\n%s", err, got, &want)
	}
	c.holds("orders")
}

func TestTheManualGivesEachCodesStatus(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| (\\d{3}) \\| `(.*)` \\|$").FindAllStringSubmatch(manual(t), -1)
	equal(t, len(rows), 11)
	for _, row := range rows {
		for code := range strings.SplitSeq(row[2], "`, `") {
			equal(t, code+" "+strconv.Itoa(web.StatusOf(protocol.Code(code))), code+" "+row[1])
		}
	}
}
