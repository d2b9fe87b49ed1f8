package spec_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// A page is a Markdown file, as lines that a refresh may replace.
type page struct {
	path  string
	lines []string
}

func readPage(t *testing.T, path string) *page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return &page{path, strings.Split(string(text), "\n")}
}

func (p *page) text() string { return strings.Join(p.lines, "\n") }

// A transcript is one conversation with a fresh server. README.md describes its notation.
type transcript struct {
	page   *page
	title  string // the heading above it
	config string
	steps  []step
}

// A step is a line that a client sends or receives, or an event in parentheses.
type step struct {
	line       int // index in the page
	prefix     string
	connection string
	byServer   bool
	text       string
}

// A block is a fenced block's content: lines[from:to].
type block struct {
	title    string
	from, to int
}

func (p *page) blocks(language string) (blocks []block) {
	var title, open string
	from := 0
	for i, line := range p.lines {
		switch fence := strings.HasPrefix(line, "```"); {
		case fence && open == "":
			open, from = line, i+1
		case fence:
			if open == "```"+language {
				blocks = append(blocks, block{title, from, i})
			}
			open = ""
		case open == "" && strings.HasPrefix(line, "#"):
			title = strings.TrimLeft(line, "# ")
		}
	}
	return blocks
}

var stepLine = regexp.MustCompile(`^(([CS])(\d?):) ?(.*)$`)

// netcat returns the page's first conversation, in which "> " marks what is typed and "< " the answers.
func (p *page) netcat(t *testing.T) transcript {
	t.Helper()
	for _, b := range p.blocks("") {
		tr := transcript{page: p, title: "netcat"}
		for i := b.from; i < b.to; i++ {
			if line := p.lines[i]; strings.HasPrefix(line, "> ") || strings.HasPrefix(line, "< ") {
				tr.steps = append(tr.steps, step{line: i, prefix: line[:2], byServer: line[0] == '<', text: line[2:]})
			}
		}
		if len(tr.steps) > 0 && len(tr.steps) == b.to-b.from {
			return tr
		}
	}
	t.Fatalf("%s has no netcat conversation", p.path)
	return transcript{}
}

func (p *page) transcripts(t *testing.T) (all []transcript) {
	t.Helper()
	for _, b := range p.blocks("womp") {
		tr := transcript{page: p, title: b.title}
		for i := b.from; i < b.to; i++ {
			line := p.lines[i]
			if config, ok := strings.CutPrefix(line, "config:"); ok {
				tr.config += config
			} else if m := stepLine.FindStringSubmatch(line); m != nil {
				tr.steps = append(tr.steps, step{line: i, prefix: m[1] + " ", connection: m[3], byServer: m[2] == "S", text: m[4]})
			} else if line != "" && !strings.HasPrefix(line, "#") {
				t.Fatalf("%s:%d: the line starts with none of C:, S:, config: and #", p.path, i+1)
			}
		}
		all = append(all, tr)
	}
	return all
}
