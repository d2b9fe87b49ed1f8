package collation

import (
	"context"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
)

func TestOrder(t *testing.T) {
	long := strings.Repeat("é", collatedBytes)
	for _, c := range []struct {
		uri, a, b string
		want      int
	}{
		{Codepoint, "B", "a", -1},
		{ASCIICaseless, "Straße", "sTRAßE", 0},
		{ASCIICaseless, "É", "é", -1},
		{UCA, "B", "a", 1},
		{UCA, "a", "A", -1},
		{UCA, "é", "e\u0301", 0},
		{UCA, long + "a", long + "b", -1},
		{UCA + "?caseFirst=upper", "a", "A", 1},
		{UCA + "?strength=primary", "cote", "CÔTÉ", 0},
		{UCA + "?strength=2", "côte", "CÔTE", 0},
		{UCA + "?strength=2", "cote", "côte", -1},
		{UCA + "?strength=1;caseLevel=yes", "côte", "Cote", -1},
		{UCA + "?strength=1;caseLevel=yes", "CÔTE", "COTE", 0},
		{UCA + "?alternate=blanked", "e-mail", "e mail", 0},
		{UCA + "?numeric=yes", "page 9", "page 10", -1},
		{UCA + "?lang=sv", "ä", "z", 1},
		{UCA + "?lang=de;colour=red", "ä", "z", -1},
	} {
		if order, found := Lookup(c.uri); !found || order.Compare(c.a, c.b) != c.want {
			t.Errorf("%s does not give %d for %.20q and %.20q", c.uri, c.want, c.a, c.b)
		}
	}
}

func TestUnknownCollationsAreNotFound(t *testing.T) {
	for _, uri := range []string{"", "urn:other", UCA + "x", UCA + "?fallback=no;colour=red", UCA + "?strength=6;fallback=no"} {
		if _, found := Lookup(uri); found {
			t.Errorf("%q is found", uri)
		}
	}
}

func TestSearchIgnoresWhatTheCollationIgnores(t *testing.T) {
	var b budget.Budget
	b.Start(context.Background(), 0, 0)
	defer b.Stop()
	order, _ := Lookup(UCA + "?strength=primary;alternate=blanked")
	const s = "-un Ca-fé noir!"
	if start, end := order.Index(&b, s, "cafe"); start < 0 || s[start:end] != "Ca-fé" {
		t.Errorf("the match is from %d to %d", start, end)
	}
	if start, _ := order.Index(&b, s, "thé"); start != -1 {
		t.Errorf("a match starts at %d", start)
	}
	if !order.HasPrefix(&b, s, "UN") || !order.HasSuffix(&b, s, "NOIR") || order.HasSuffix(&b, "ir", "noir") {
		t.Error("a prefix or a suffix is misjudged")
	}
}
