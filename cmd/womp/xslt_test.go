package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/servertest"
)

func TestTheManualsRuleGivesWhatTheManualSays(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```xml\n(.*?)```.*?```console\n\\$ (.*?)```").FindStringSubmatch(string(page))
	if blocks == nil {
		t.Fatal("docs/rules.md has no stylesheet with commands after it")
	}
	dir := t.TempDir()
	for _, err := range []error{
		os.CopyFS(filepath.Join(dir, "testdata", "orders"), os.DirFS("../../testdata/orders")),
		os.Mkdir(filepath.Join(dir, "rules"), 0o700),
		os.WriteFile(filepath.Join(dir, "rules", "total.xsl"), []byte(blocks[1]), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("WOMP_SERVER", servertest.Start(t, servertest.Options{Rules: filepath.Join(dir, "rules")}).Addr())
	for step := range strings.SplitSeq(blocks[2], "$ ") {
		line, want, _ := strings.Cut(step, "\n")
		words := strings.Fields(line)
		process := exec.CommandContext(t.Context(), words[0], words[1:]...)
		process.Dir = dir
		if got, err := process.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s prints %q (error: %v), but the manual says %q", line, got, err, want)
		}
	}
}
