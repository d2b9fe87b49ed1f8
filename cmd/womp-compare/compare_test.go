package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testbuild"
)

func TestEveryWorkloadRunsAgainstWOMP(t *testing.T) {
	dir := t.TempDir()
	chart := filepath.Join(dir, "chart.svg")
	womp, err := testbuild.Womp(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := parseFlags([]string{"-womp", womp, "-peers=womp,womp-stomp", "-rounds=1", "-duration=20ms", "-backlog=640", "-limits=false", "-chart", chart})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := compare(t.Context(), s, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); strings.Count(text, "\n| womp") != 3 || strings.Contains(text, "|  |") {
		t.Errorf("a row or a cell is missing:\n%s", text)
	}
	var drawn struct {
		Rectangles []struct{} `xml:"rect"`
	}
	svg, err := os.ReadFile(chart)
	if err == nil {
		err = xml.Unmarshal(svg, &drawn)
	}
	if err != nil || len(drawn.Rectangles) != 1+2*4 {
		t.Errorf("the chart has %d rectangles, and the error %v", len(drawn.Rectangles), err)
	}
}

func TestVerifierRefusesWhatIsDoubledDamagedOrInvented(t *testing.T) {
	v := newVerifier(workload{producers: 2, consumers: 2})
	v.sent.Store(100)
	body := func(producer int, n int64) []byte {
		p := slices.Clone(filler)
		stamp(p, producer, n, 0)
		return p
	}
	if _, err := v.record(0, body(1, 70)); err != nil || v.outstanding() != 99 {
		t.Fatalf("the error is %v, with %d outstanding", err, v.outstanding())
	}
	for want, p := range map[string][]byte{"twice": body(1, 70), "never sent": body(2, 0), "damaged": body(0, 0)[1:]} {
		if _, err := v.record(1, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
