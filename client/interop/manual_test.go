package interop_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return found
}

func TestTheManualsProgramsPrintWhatItSays(t *testing.T) {
	for _, example := range []struct {
		page, language string
		command, needs []string
	}{
		{"no-library.md", "ruby", []string{"ruby"}, nil},
		{"no-library.md", "perl", []string{"perl"}, nil},
		{"no-library.md", "sh", []string{"sh"}, []string{"nc"}},
		{"ruby.md", "ruby", []string{"ruby", "-I../ruby/lib"}, nil},
		{"perl.md", "perl", []string{"perl", "-I../perl/lib"}, nil},
	} {
		t.Run(example.page+"/"+example.language, func(t *testing.T) {
			t.Parallel()
			require(t, append(example.needs, example.command[0])...)
			b := startBroker(t)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			program := exec.CommandContext(ctx, example.command[0], example.command[1:]...)
			program.Env = append(os.Environ(), "WOMP_SERVER="+b.address, "LC_ALL=C.UTF-8")
			program.Stdin = strings.NewReader(blocks(t, example.page, example.language)[0])
			got, err := program.CombinedOutput()
			if want := blocks(t, example.page, "text")[0]; err != nil || string(got) != want {
				t.Errorf("printed %q (%v), want %q", got, err, want)
			}
			if left := bodies(t, dial(t, b), "orders"); len(left) > 0 {
				t.Errorf("left %q in the queue", left)
			}
		})
	}
}

func TestTheManualsFragmentsCompile(t *testing.T) {
	for _, language := range []string{"ruby", "perl"} {
		t.Run(language, func(t *testing.T) {
			require(t, language)
			for _, fragment := range blocks(t, language+".md", language)[1:] {
				if err := run(language, "-c", "-e", fragment); err != nil {
					t.Errorf("%v\nin:\n%s", err, fragment)
				}
			}
		})
	}
}
