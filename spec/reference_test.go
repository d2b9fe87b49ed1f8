package spec_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// section returns the text under a heading, up to the next one.
func section(t *testing.T, p *page, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(p.text(), "# "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", p.path, heading)
	}
	text, _, _ := strings.Cut(rest, "\n##")
	return text
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// firstColumn returns the names in the first column of a text's tables.
func firstColumn(text string) []string {
	return captures("`([^`]+)`", strings.Join(captures(`(?m)^\|([^|]*)\|`, text), " "))
}

// linesSent returns the lines that one side sends in all transcripts.
func linesSent(t *testing.T, byServer bool) (lines []string) {
	t.Helper()
	for _, p := range specPages(t) {
		for _, tr := range p.transcripts(t) {
			for _, s := range tr.steps {
				if s.byServer == byServer {
					lines = append(lines, s.text)
				}
			}
		}
	}
	return lines
}

func TestEveryErrorCodeIsListedAndShown(t *testing.T) {
	codes := captures(`Code = "([^"]+)"`, readPage(t, "../protocol/errors.go").text())
	if listed := firstColumn(section(t, readPage(t, "errors.md"), "Codes")); len(codes) == 0 || !slices.Equal(listed, codes) {
		t.Errorf("errors.md lists\n%v\nand the protocol has\n%v", listed, codes)
	}

	// One healthy server cannot be brought to give these.
	shown := []string{string(protocol.StoreFailed), string(protocol.NotLeader)}
	shown = append(shown, captures(`<error code="([^"]+)"`, strings.Join(linesSent(t, true), "\n"))...)
	for _, code := range codes {
		if !slices.Contains(shown, code) {
			t.Errorf("no transcript shows the error %s", code)
		}
	}
}

// headersOf returns the headers that a command takes. It reads them from the error for a header that the command
// does not take.
func headersOf(t *testing.T, command protocol.Command) []string {
	t.Helper()
	foreign := "connection"
	if command == protocol.Kick {
		foreign = "wait"
	}
	refusal := (&protocol.Request{Command: command}).Set(foreign, "1")
	if refusal == nil || !errors.Is(refusal, protocol.BadHeader) {
		t.Fatalf("%s with the header %s gets %v", command, foreign, refusal)
	}
	_, list, _ := strings.Cut(refusal.Text, "it takes ")
	return slices.DeleteFunc(captures(`([a-z-]+)`, list), func(name string) bool { return name == "request-id" })
}

func TestEveryCommandAndHeaderIsListedAndShown(t *testing.T) {
	commands, sent := readPage(t, "commands.md"), linesSent(t, false)
	for command := protocol.Put; command.String() != ""; command++ {
		if command == protocol.Deliver {
			continue // only the server sends it
		}
		text := section(t, commands, command.String())
		if command == protocol.Link {
			continue // it is not for clients
		}
		if command == protocol.Put {
			text += section(t, readPage(t, "messages.md"), "Headers that the producer sets")
		}
		taken := headersOf(t, command)
		if listed := firstColumn(text); !slices.Equal(listed, taken) {
			t.Errorf("the spec gives %s the headers\n%v\nand the server takes\n%v", command, listed, taken)
		}

		root := "<" + strings.ToLower(command.String())
		if command == protocol.Put {
			root = "<message><headers><destination>"
		}
		uses := slices.DeleteFunc(slices.Clone(sent), func(line string) bool { return !strings.HasPrefix(line, root) })
		if len(uses) == 0 {
			t.Errorf("no transcript shows %s", command)
		}
		shown := captures(`<([a-z-]+)`, strings.Join(uses, "\n"))
		for _, header := range taken {
			if !slices.Contains(shown, header) {
				t.Errorf("no transcript shows %s with %s", command, header)
			}
		}
	}
}

func TestTheLimitsAreThoseOfTheConfiguration(t *testing.T) {
	const nameAndDefault = "(?m)^(\\| `[^`]+` \\| `[^`]+` \\|)"
	listed := captures(nameAndDefault, section(t, readPage(t, "errors.md"), "Limits"))
	configured := captures(nameAndDefault, section(t, readPage(t, "../docs/configuration.md"), "`<limits>`"))
	if len(listed) == 0 || !slices.Equal(listed, configured) {
		t.Errorf("errors.md has\n%s\nand configuration.md has\n%s", strings.Join(listed, "\n"), strings.Join(configured, "\n"))
	}
}
