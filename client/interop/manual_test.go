package interop_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	text := read(t, "../../docs/"+page)
	var found []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// interpreter gives the command that runs a file of each language.
func interpreter(t *testing.T, language string) []string {
	t.Helper()
	library, err := filepath.Abs(filepath.Join("..", language, "lib"))
	if err != nil {
		t.Fatal(err)
	}
	switch language {
	case "java":
		require(t, "java", "javac")
		return []string{"java", "-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1"}
	case "sh":
		require(t, "sh", "nc")
		return []string{"sh"}
	default:
		require(t, language)
		return []string{language, "-I" + library}
	}
}

// expectOutput runs a program in the broker's directory.
func expectOutput(t *testing.T, b *broker, language, source, want string) {
	t.Helper()
	b.write(t, "program."+language, source)
	command := append(interpreter(t, language), "program."+language)
	ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
	defer cancel()
	program := exec.CommandContext(ctx, command[0], command[1:]...)
	program.Dir, program.Env = b.dir, append(os.Environ(), "WOMP_SERVER="+b.address, "LC_ALL=C.UTF-8")
	if got, err := program.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("printed %q (%v), want %q", got, err, want)
	}
}

func expectQueue(t *testing.T, b *broker, queue string, want ...string) {
	t.Helper()
	if got := bodies(t, dial(t, b), queue); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", queue, got, want)
	}
}

func TestClientsWithoutALibrary(t *testing.T) {
	t.Parallel()
	printed := strings.TrimSuffix(blocks(t, "no-library.md", "text")[0], "\n")
	for _, language := range []string{"ruby", "perl", "java", "sh"} {
		t.Run(language, func(t *testing.T) {
			b := startBroker(t)
			source := blocks(t, "no-library.md", language)[0]
			// The broker writes the page's text as CDATA, and this one with references.
			for _, text := range []string{printed, "梨 ]]> &amp; <![CDATA[ </body></message>"} {
				expectOutput(t, b, language, strings.Replace(source, printed, text, 1), text+"\n")
			}
			expectQueue(t, b, "orders")
		})
	}
}

// A library's page opens with a whole program. The next block connects to
// servers that are not there, and is only compiled. The others run as one
// program, after a file that supplies what they leave to the reader.
func TestTheLibrariesManuals(t *testing.T) {
	t.Parallel()
	for language, prelude := range map[string]string{"ruby": "testdata/manual.rb", "perl": "testdata/manual.pl"} {
		t.Run(language, func(t *testing.T) {
			b := startBroker(t)
			page := blocks(t, language+".md", language)
			expectOutput(t, b, language, page[0], blocks(t, language+".md", "text")[0])
			expectQueue(t, b, "orders")

			if err := run(language, "-c", "-e", page[1]); err != nil {
				t.Error(err)
			}

			b.write(t, "order.xml", "<order>pears</order>")
			b.write(t, "rules/summary.xsl", read(t, "testdata/summary.xsl"))
			expectOutput(t, b, language, read(t, prelude)+strings.Join(page[2:], ""), "archived 7\nran a job\npriced B-2\n")
			expectQueue(t, b, "invoices", "an invoice for <order>pears</order>")
			expectQueue(t, b, "jobs")
			expectQueue(t, b, "pricing")
		})
	}
}
