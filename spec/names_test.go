package spec_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// volatile finds the values that differ from run to run. Each group's name is the stem of the placeholders that a
// transcript has for such values.
var volatile = regexp.MustCompile(`\b(?:` +
	`(?P<time>\d{13})|` +
	`(?P<place>\d\.\d[0-9a-v]{12})|` +
	`(?P<msg>[0-9a-v]+-\d[0-9a-v]{12})|` +
	`temp-(?:queue|topic)://(?P<secret>[0-9a-v]+-[0-9a-v]{26})|` +
	`(?P<conn>\d[0-9a-v]{12})|` +
	`(?P<ack>\d[0-9a-v]{13,})|` +
	`127\.0\.0\.1:(?P<port>\d+))\b`)

// fixed holds the placeholders of values that no later line refers to.
var fixed = map[string]string{"time": "1800000000000", "port": "50000"}

// names pairs each id of one run with its placeholder, one to one: a transcript
// thus also says which ids are the same and which differ.
type names struct {
	placeholders map[string]string // by id
	ids          map[string]string // by placeholder
}

func newNames() *names { return &names{map[string]string{}, map[string]string{}} }

var word = regexp.MustCompile(`[\w.-]+`)

// expand turns a transcript's line into what is sent.
func (n *names) expand(line string) string {
	return word.ReplaceAllStringFunc(line, func(w string) string {
		if id, ok := n.ids[w]; ok {
			return id
		}
		return w
	})
}

// abstract turns a received line into a transcript's. A new id takes the
// placeholder that shown has in its place, if the two lines are otherwise alike.
func (n *names) abstract(received, shown string) string {
	literals, stems, values := splitVolatile(received)
	quoted := make([]string, len(literals))
	for i, literal := range literals {
		quoted[i] = regexp.QuoteMeta(literal)
	}
	offered := regexp.MustCompile("^" + strings.Join(quoted, `([\w.…-]+)`) + "$").FindStringSubmatch(shown)

	line := literals[0]
	for i, value := range values {
		offer := ""
		if offered != nil {
			offer = offered[i+1]
		}
		line += n.placeholder(stems[i], value, offer) + literals[i+1]
	}
	return line
}

func (n *names) placeholder(stem, id, offer string) string {
	switch {
	case offer == "…", offer != "" && fixed[stem] != "":
		return offer
	case fixed[stem] != "":
		return fixed[stem]
	case n.placeholders[id] != "":
		return n.placeholders[id]
	}
	for i := 1; offer == "" || n.ids[offer] != ""; i++ {
		offer = stem + "-" + strconv.Itoa(i)
	}
	n.placeholders[id], n.ids[offer] = offer, id
	return offer
}

// splitVolatile returns a line's volatile values, and the literal texts before, between and after them.
func splitVolatile(line string) (literals, stems, values []string) {
	end := 0
	for _, match := range volatile.FindAllStringSubmatchIndex(line, -1) {
		for group, stem := range volatile.SubexpNames() {
			if from, to := match[2*group], match[2*group+1]; stem != "" && from >= 0 {
				literals, stems, values = append(literals, line[end:from]), append(stems, stem), append(values, line[from:to])
				end = to
			}
		}
	}
	return append(literals, line[end:]), stems, values
}

func TestAPlaceholderMatchesOneIDOnly(t *testing.T) {
	const id, noID = "<a>1kam4gf4f00190</a>", "<a>1kam4gf4f</a>"
	n := newNames()
	for _, c := range []struct{ received, shown, want string }{
		{id, "<a>mine</a>", "<a>mine</a>"},
		{id, "<a>other</a>", "<a>mine</a>"},
		{"<a>1kam4gf4f001a0</a>", "<a>mine</a>", "<a>ack-1</a>"},
		{"<b>1kam4gf4f001b0</b>", "<a>new</a>", "<b>ack-2</b>"},
		{noID, "<a>mine</a>", noID},
	} {
		if got := n.abstract(c.received, c.shown); got != c.want {
			t.Errorf("%s beside %s is %s; want %s", c.received, c.shown, got, c.want)
		}
	}
	if got := n.expand("<a>mine</a>"); got != id {
		t.Errorf("the placeholder is sent as %s", got)
	}
}
