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

func TestTheManualsRulesGiveWhatTheManualSays(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```xml\n(.*?)```.*?```console\n\\$ (.*?)```").FindAllStringSubmatch(string(page), -1)
	if examples == nil {
		t.Fatal("docs/rules.md has no stylesheet with commands after it")
	}
	for _, blocks := range examples {
		runManualExample(t, blocks[1], blocks[2])
	}
}

// runManualExample saves a stylesheet under the name that the first command gives it, and runs the commands.
func runManualExample(t *testing.T, stylesheet, commands string) {
	dir := t.TempDir()
	for _, err := range []error{
		os.CopyFS(filepath.Join(dir, "testdata", "orders"), os.DirFS("../../testdata/orders")),
		os.Mkdir(filepath.Join(dir, "rules"), 0o700),
		os.WriteFile(filepath.Join(dir, strings.Fields(commands)[2]), []byte(stylesheet), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("WOMP_SERVER", servertest.Start(t, servertest.Options{Rules: filepath.Join(dir, "rules")}).Addr())
	for step := range strings.SplitSeq(commands, "$ ") {
		line, want, _ := strings.Cut(step, "\n")
		words := strings.Fields(line)
		process := exec.CommandContext(t.Context(), words[0], words[1:]...)
		process.Dir = dir
		if got, err := process.CombinedOutput(); err != nil || strings.TrimSuffix(string(got), "\n") != strings.TrimSuffix(want, "\n") {
			t.Errorf("%s prints %q (error: %v), but the manual says %q", line, got, err, want)
		}
	}
}
