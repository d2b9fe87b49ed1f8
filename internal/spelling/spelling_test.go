package spelling

import "testing"

func TestNearest(t *testing.T) {
	for name, c := range map[string]struct {
		word        string
		known       []string
		distance    Distance
		maxDistance int
		want        string
	}{
		"the nearest name wins":       {"prt", []string{"ports", "port", "host"}, Edits, 2, "port"},
		"the first name wins a tie":   {"pot", []string{"put", "port"}, Edits, 2, "put"},
		"a name at the limit":         {"prot", []string{"port"}, Edits, 2, "port"},
		"a name past the limit":       {"prot", []string{"port"}, Edits, 1, ""},
		"an empty name is skipped":    {"x", []string{"", "put"}, Edits, 9, "put"},
		"no names":                    {"x", nil, Edits, 9, ""},
		"edits prefer a short name":   {"ack", []string{"ack-all", "ttl"}, Edits, 9, "ttl"},
		"a name containing the word":  {"ack", []string{"ttl", "ack-all"}, InsertionsAndDeletions, 9, "ack-all"},
		"a wrong letter counts twice": {"pert", []string{"port"}, InsertionsAndDeletions, 1, ""},
	} {
		if got := Nearest(c.word, c.known, c.distance, c.maxDistance); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
