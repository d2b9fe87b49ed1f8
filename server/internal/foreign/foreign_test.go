package foreign

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/loglimit"
)

// manualSection returns a page's text under a heading, up to the next heading.
func manualSection(t *testing.T, page, heading string) string {
	t.Helper()
	text, err := os.ReadFile("../../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	return section
}

// The tests of server/stomp show that what the manual lists is true. This one shows that it leaves nothing out.
func TestTheManualListsEveryInstruction(t *testing.T) {
	wantListed := func(text string, names ...[]string) {
		t.Helper()
		for _, name := range slices.Concat(names...) {
			if !regexp.MustCompile("`" + regexp.QuoteMeta(name) + "[`:=]").MatchString(text) {
				t.Errorf("the manual does not list %s in its place", name)
			}
		}
	}
	for _, f := range unsupported {
		heading := "Logged"
		if f.refused {
			heading = "Refused"
		}
		wantListed(manualSection(t, "jms.md", heading), f.xHeaders, f.options)
		wantListed(manualSection(t, "stomp.md", heading), f.send, f.subscribe)
	}
	for _, names := range xHeaders {
		wantListed(manualSection(t, "jms.md", "Obeyed"), names)
	}
	wantListed(manualSection(t, "jms.md", "Obeyed"), obeyedOptions)
	spelledRight := slices.DeleteFunc(slices.Clone(knownSubscribeHeaders), func(name string) bool { return name == "activemq.subcriptionName" })
	wantListed(manualSection(t, "stomp.md", "SUBSCRIBE")+manualSection(t, "stomp.md", "Obeyed"), spelledRight)
}

func TestOnlyKnownOptionsAreCutFromAName(t *testing.T) {
	for destination, want := range map[string]string{
		"orders?consumer.exclusive=true":          "orders",
		"orders?CONSUMER.Exclusive=true":          "orders",
		"orders?colour=red&last-value=true":       "orders",
		"a,b?consumer.selector=x IN ('?','y')":    "a,b",
		"what?,orders?consumer.prefetchSize=1":    "what?,orders",
		"what??consumer.prefetchSize=1":           "what?",
		"what?":                                   "what?",
		"orders?colour=red":                       "orders?colour=red",
		"orders?exclusive":                        "orders?exclusive",
		"consumer.exclusive=true":                 "consumer.exclusive=true",
		"orders?" + strings.Repeat("x", 99) + "=": "orders?" + strings.Repeat("x", 99) + "=",
	} {
		if name, options := CutOptions(destination); name != want || name+options != destination {
			t.Errorf("%q is cut into %q and %q", destination, name, options)
		}
	}
}

func TestDelaysAndTimesToLive(t *testing.T) {
	const now, century = 1_800_000_000_000, 36500 * 24 * time.Hour
	for _, c := range []struct {
		name, value           string
		ownDelay              time.Duration
		wantDelay, wantToLive time.Duration
		kept, refused         bool
	}{
		{name: "AMQ_SCHEDULED_DELAY", value: " 60000 ", wantDelay: time.Minute, wantToLive: time.Minute + time.Second},
		{name: "amq_scheduled_delay", value: "9223372036854775807", wantDelay: century, wantToLive: century},
		{name: "AMQ_SCHEDULED_DELAY", value: "60000", ownDelay: time.Hour, wantDelay: time.Hour, wantToLive: time.Second},
		{name: "AMQ_SCHEDULED_DELAY", value: "", wantToLive: time.Second},
		{name: "AMQ_SCHEDULED_DELAY", value: "soon", refused: true},
		{name: "AMQ_SCHEDULED_TIME", value: "-1", refused: true},
		{name: "AMQ_SCHEDULED_TIME", value: fmt.Sprint(now + 500), wantDelay: 500 * time.Millisecond, wantToLive: time.Second},
		{name: "_AMQ_SCHED_DELIVERY", value: fmt.Sprint(now - 500), wantToLive: time.Second},
		{name: "x-delay", value: "60000", wantDelay: time.Minute, wantToLive: time.Minute + time.Second},
		{name: "x-delay", value: "-60000", wantToLive: time.Second, kept: true},
		{name: "x-delay", value: "9999999999999999999", wantToLive: time.Second, kept: true},
		{name: "AMQ_SCHEDULED_REPEAT", value: "0", wantToLive: time.Second, kept: true},
	} {
		m := protocol.Request{Message: protocol.Message{TimeToLive: time.Second, XHeaders: []protocol.XHeader{{Name: c.name, Value: c.value}, {Name: "own"}}}}
		m.Delay.Value = c.ownDelay
		err := ReadMessage(&m, func() int64 { return now }, func(string, string) {})
		if c.refused {
			if err == nil || !strings.Contains(err.Text, c.name) {
				t.Errorf("%s:%s gives the error %v", c.name, c.value, err)
			}
		} else if err != nil || m.Delay.Value != c.wantDelay || m.TimeToLive != c.wantToLive || len(m.XHeaders) == 2 != c.kept {
			t.Errorf("%s:%s gives %+v, %v", c.name, c.value, m, err)
		}
	}
}

func TestAMessageFromAnotherBrokerIsNotDelayedOrScheduledAgain(t *testing.T) {
	m := protocol.Request{Message: protocol.Message{Via: "east", XHeaders: []protocol.XHeader{{Name: "x-delay", Value: "5"}, {Name: "AMQ_SCHEDULED_CRON", Value: "* * * * *"}}}}
	if err := ReadMessage(&m, nil, nil); err != nil || m.Delay.Set || m.Schedule != nil || len(m.XHeaders) != 2 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestWarningsAreLimitedAndStayOnOneLine(t *testing.T) {
	var out strings.Builder
	log := NewLog(slog.New(slog.NewTextHandler(&out, nil)))
	wantLines := func(want int) {
		t.Helper()
		if got := strings.Count(out.String(), "\n"); got != want || out.Len() > 1000*want {
			t.Errorf("the log has %d lines and %d bytes, want %d lines", got, out.Len(), want)
		}
		out.Reset()
	}
	long := "a\nlevel=ERROR " + strings.Repeat("x", 10_000)
	log.Warn(0, long, long, "nothing")
	log.Warn(warningPeriod.Milliseconds()-1, long, long, "nothing")
	wantLines(1)
	log.Warn(warningPeriod.Milliseconds(), long, long, "nothing")
	wantLines(1)
	for i := range 10 * loglimit.MaxSubjects {
		log.Warn(2*warningPeriod.Milliseconds(), "q", fmt.Sprint("consumer.", i), "nothing")
	}
	wantLines(loglimit.MaxSubjects)
}

func BenchmarkReadOrdinaryMessage(b *testing.B) {
	var m protocol.Request
	m.Destination, m.XHeaders = "queue://NL.Order", []protocol.XHeader{{Name: "region"}, {Name: "JMSType"}, {Name: "customer-id"}}
	for b.Loop() {
		if ReadMessage(&m, nil, nil) != nil || MayHoldInstruction(m.Destination) {
			b.Fatal("the message is not ordinary")
		}
	}
}
