package xslt_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

const (
	sortRule   = "../testdata/rules/sortinvoice.xsl"
	subsetRule = "../testdata/rules/bigorders.xsl"
	groupRule  = "testdata/group.xsl"
)

// orders makes an invoice in random order, with about ten orders a customer.
func orders(n int) string {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	var s strings.Builder
	s.WriteString("<orders>\n")
	for range n {
		fmt.Fprintf(&s, `  <order customer="C-%d">
    <itemNumber>%d</itemNumber>
    <description>Pears &amp; quinces, class %d</description>
    <quantity>%d</quantity>
    <price>%.2f</price>
  </order>
`, random.IntN(n/10+1), random.IntN(1e6), random.IntN(3), random.IntN(20), 100*random.Float64())
	}
	return s.String() + "</orders>\n"
}

// measure times parsing, transforming and serialising, and returns the result
// and the nanoseconds of one round.
func measure(b *testing.B, file, document string) (string, float64) {
	sheet := compileFile(b, file)
	var out bytes.Buffer
	b.ReportAllocs()
	for b.Loop() {
		out.Reset()
		if _, err := sheet.Transform(b.Context(), &out, document, xslt.Options{}); err != nil {
			b.Fatal(err)
		}
	}
	return out.String(), float64(b.Elapsed()) / float64(b.N)
}

// BenchmarkAgainstLibxslt gives libxslt the same work for as long, straight
// afterwards, and checks that its result is the same.
func BenchmarkAgainstLibxslt(b *testing.B) {
	driver := buildDriver(b)
	for _, c := range []struct {
		name, file string
		orders     int
	}{
		{"sort", sortRule, 2}, {"sort", sortRule, 100}, {"sort", sortRule, 10_000},
		{"subset", subsetRule, 100}, {"subset", subsetRule, 10_000},
		{"group", groupRule, 100}, {"group", groupRule, 10_000},
	} {
		b.Run(fmt.Sprintf("%s/%d", c.name, c.orders), func(b *testing.B) {
			document, input := orders(c.orders), filepath.Join(b.TempDir(), "orders.xml")
			if err := os.WriteFile(input, []byte(document), 0o600); err != nil {
				b.Fatal(err)
			}
			ours, ourTime := measure(b, c.file, document)
			first, theirs, _ := strings.Cut(command(b, driver, c.file, input, fmt.Sprint(b.Elapsed().Milliseconds())), "\n")
			theirTime, err := strconv.ParseFloat(first, 64)
			if err != nil || withoutDeclaration(ours) != withoutDeclaration(theirs) {
				b.Fatalf("libxslt gives %s\n%.300s\nbut the result here is\n%.300s", first, theirs, ours)
			}
			b.ReportMetric(theirTime, "libxslt-ns/op")
			b.ReportMetric(theirTime/ourTime, "times-as-fast")
		})
	}
}

func buildDriver(b *testing.B) string {
	needProgram(b, "cc", "gcc")
	needProgram(b, "xslt-config", "libxslt1-dev")
	driver := filepath.Join(b.TempDir(), "libxslt")
	flags := strings.Fields(command(b, "xslt-config", "--cflags", "--libs"))
	command(b, "cc", append([]string{"-O2", "-o", driver, "testdata/libxslt.c"}, flags...)...)
	return driver
}

// BenchmarkGrowth divides the time by n log n, which must not rise with n.
func BenchmarkGrowth(b *testing.B) {
	for _, file := range []string{sortRule, subsetRule, groupRule} {
		for n := 100; n <= 100_000; n *= 10 {
			b.Run(fmt.Sprintf("%s/%d", filepath.Base(file), n), func(b *testing.B) {
				_, elapsed := measure(b, file, orders(n))
				b.ReportMetric(elapsed/(float64(n)*math.Log2(float64(n))), "ns/nlogn")
			})
		}
	}
}

func command(t testing.TB, name string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	process := exec.CommandContext(t.Context(), name, args...)
	process.Stderr = &complaints
	out, err := process.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &complaints)
	}
	return string(out)
}
