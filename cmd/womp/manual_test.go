package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/server/servertest"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func allFlagNames(command *cli.Command) []string {
	names := flagNames(command)
	for _, sub := range command.Subcommands {
		names = append(names, allFlagNames(sub)...)
	}
	return names
}

func TestTheManualHasEveryCommandAndFlagAndNoOther(t *testing.T) {
	sections := map[string]string{}
	for _, section := range strings.Split(manualPage(t, "cli.md"), "\n## ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		sections[heading] = text
	}
	documented := regexp.MustCompile("`(--[a-z-]+)")

	for _, command := range commands() {
		heading := "womp " + command.Name
		own, ok := sections[heading]
		if !ok {
			t.Errorf("docs/cli.md has no section %q", heading)
			continue
		}
		delete(sections, heading)

		flags := allFlagNames(command)
		for _, match := range documented.FindAllStringSubmatch(own, -1) {
			if !slices.Contains(flags, match[1]) {
				t.Errorf("docs/cli.md gives %s the flag %s, which it does not have", heading, match[1])
			}
		}
		if shared := sections["Reaching the server"]; strings.Contains(shared, "`"+command.Name+"`") {
			own += shared
		}
		if command.Name == "serve" {
			own += manualPage(t, "configuration.md")
		}
		for _, flag := range flags {
			if !regexp.MustCompile("`" + flag + "[` ]").MatchString(own) {
				t.Errorf("docs/cli.md lacks the flag %s of %s", flag, heading)
			}
		}
	}
	for heading := range sections {
		if strings.HasPrefix(heading, "womp ") {
			t.Errorf("docs/cli.md has the section %q, which is no command", heading)
		}
	}
}

func TestTheWorkedCase(t *testing.T)     { runPage(t, "orders.md") }
func TestTheMessagingGuide(t *testing.T) { runPage(t, "messaging.md") }
func TestTheSchedulesGuide(t *testing.T) { runPage(t, "schedules.md") }

// runPage saves each block that follows "`NAME`:" as that file, and runs each
// console block, which must print what the page shows.
func runPage(t *testing.T, name string) {
	t.Parallel()
	page, dir := manualPage(t, name), t.TempDir()
	files := map[string]string{}
	for _, match := range regexp.MustCompile("(?s)`([\\w.]+)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(page, -1) {
		files[match[1]] = match[2]
		if err := os.WriteFile(filepath.Join(dir, match[1]), []byte(match[2]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	srv := servertest.Start(t, servertest.Options{Config: files["config.xml"]})

	blocks := regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no console blocks")
	}
	for _, block := range blocks {
		var script, want string
		for line := range strings.Lines(block[1]) {
			if strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "> ") {
				script += line[2:]
			} else {
				want += line
			}
		}
		shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
		shell.Dir, shell.Env = dir, append(os.Environ(), "WOMP_SERVER="+srv.Addr(), "GORACE=atexit_sleep_ms=0")
		if got, err := shell.CombinedOutput(); err != nil || string(got) != want {
			t.Fatalf("%s\nprinted (%v):\n%s\nand not:\n%s", script, err, got, want)
		}
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	t.Parallel()
	var visit func(path []string, commands []*cli.Command)
	visit = func(path []string, commands []*cli.Command) {
		for _, command := range commands {
			path := append(slices.Clone(path), command.Name)
			help := exec.CommandContext(t.Context(), "womp", append(slices.Clone(path), "--help")...)
			help.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
			text, err := help.Output()
			_, examples, _ := strings.Cut(string(text), "Example")
			if use := "womp " + strings.Join(path, " "); err != nil || !strings.Contains(examples, use) {
				t.Errorf("%s --help has no example (%v):\n%s", use, err, text)
			}
			visit(path, command.Subcommands)
		}
	}
	visit(nil, commands())
	if text, err := exec.CommandContext(t.Context(), "womp", "--help").Output(); err != nil || !strings.Contains(string(text), "Examples:") {
		t.Errorf("womp --help has no example (%v):\n%s", err, text)
	}
}
