package metrics_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/servertest"
)

type broker struct {
	*client.Client
	t   *testing.T
	srv *servertest.Server
}

func start(t *testing.T) broker {
	rules := t.TempDir()
	check(t, os.WriteFile(filepath.Join(rules, "text.xsl"), []byte(`<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>`), 0o600))
	srv := servertest.Start(t, servertest.Options{Rules: rules, Config: "<config><max-store>1MiB</max-store></config>"})
	c, err := client.Dial(t.Context(), srv.Addr(), nil)
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return broker{c, t, srv}
}

func (b broker) put(destination string) {
	b.t.Helper()
	_, err := b.Put(b.t.Context(), destination, client.Message{Body: "<a/>"})
	check(b.t, err)
}

// scrape returns each sample's value by its name and labels, as they are written.
func (b broker) scrape() map[string]float64 {
	b.t.Helper()
	response, err := http.Get("http://" + b.srv.HTTPAddr() + "/metrics")
	check(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(b.t, err)
	samples := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			samples[line[:at]], err = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			check(b.t, err)
		}
	}
	return samples
}

func expect(t *testing.T, samples, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if got, ok := samples[name]; !ok || got != value {
			t.Errorf("%s is %v (present: %v), want %v", name, got, ok, value)
		}
	}
}

func TestMetricsFollowAQueue(t *testing.T) {
	b := start(t)
	const name, label = `odd"\name`, `destination="queue://odd\"\\name"`
	for range 4 {
		b.put(name)
	}
	first, err := b.Get(t.Context(), name, nil)
	check(t, err)
	check(t, first.Nack(t.Context(), ""))
	again, err := b.Get(t.Context(), name, &client.GetOptions{Rule: client.Rule{Name: "text"}})
	check(t, err)
	check(t, again.Ack(t.Context()))
	_, err = b.Get(t.Context(), name, nil)
	check(t, err)

	samples := b.scrape()
	expect(t, samples, map[string]float64{
		`womp_destination_messages{` + label + `,state="ready"}`:     2,
		`womp_destination_messages{` + label + `,state="in-flight"}`: 1,
		`womp_destination_received_total{` + label + `}`:             4,
		`womp_destination_settled_total{` + label + `}`:              1,
		`womp_destination_redelivered_total{` + label + `}`:          1,
		`womp_messages{state="ready"}`:                               2,
		`womp_connections{transport="womp"}`:                         1,
		`womp_rule_duration_seconds_count`:                           1,
	})
	for _, name := range []string{"womp_sync_duration_seconds_count", "womp_lock_duration_seconds_sum", "womp_destination_oldest_age_seconds{" + label + "}", "go_goroutines"} {
		if samples[name] <= 0 {
			t.Errorf("%s is %v", name, samples[name])
		}
	}
}

func TestATotalCountsAQueueThatCameAndWentBetweenScrapes(t *testing.T) {
	b := start(t)
	b.put("a, b")
	b.put("a")
	_, err := b.Remove(t.Context(), "a")
	check(t, err)
	b.put("a")
	expect(t, b.scrape(), map[string]float64{"womp_received_total": 4})
}

func TestFreeBytesAreWhatMaxStoreLeaves(t *testing.T) {
	b := start(t)
	b.put("a")
	samples := b.scrape()
	if held, free := samples["womp_message_bytes"], samples["womp_store_free_bytes"]; held == 0 || held+free != 1<<20 {
		t.Errorf("%v bytes are held, and %v free", held, free)
	}
}

func TestTheManualListsExactlyTheMetrics(t *testing.T) {
	b := start(t)
	b.put("a")
	served := map[string]bool{}
	for sample := range b.scrape() {
		if name := regexp.MustCompile(`^(womp_\w+?)(_bucket|_sum|_count)?(\{|$)`).FindStringSubmatch(sample); name != nil {
			served[name[1]] = true
		}
	}
	manual, err := os.ReadFile("../../docs/console.md")
	check(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Metrics\n")
	section, _, _ = strings.Cut(section, "\n#")
	documented := map[string]bool{}
	for _, name := range regexp.MustCompile("`(womp_\\w+)`").FindAllStringSubmatch(section, -1) {
		documented[name[1]] = true
	}
	if !maps.Equal(served, documented) {
		t.Errorf("served:\n%v\ndocumented:\n%v", served, documented)
	}
}

func TestOnlyTheDeepestThousandAreLabelled(t *testing.T) {
	b := start(t)
	for hundred := range 12 {
		members := make([]string, protocol.DefaultLimits().MaxComposite)
		for n := range members {
			members[n] = fmt.Sprint("q.", hundred, ".", n)
		}
		b.put(strings.Join(members, ","))
	}
	temporary, err := b.TempQueue(t.Context())
	check(t, err)
	for range 2 {
		b.put("z, " + temporary)
	}

	samples, labelled := b.scrape(), 0
	for name := range samples {
		if strings.HasPrefix(name, "womp_destination_consumers{") {
			labelled++
		}
		if strings.Contains(name, temporary) {
			t.Errorf("a temporary queue has the series %s", name)
		}
	}
	if labelled != 1000 {
		t.Errorf("%d destinations are labelled", labelled)
	}
	expect(t, samples, map[string]float64{
		`womp_destination_messages{destination="queue://z",state="ready"}`: 2,
		`womp_destinations_unlabelled`:                                     201,
		`womp_messages{state="ready"}`:                                     1204,
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
