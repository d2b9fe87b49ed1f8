package stomp_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// An instruction is one example from the manual's lists of what programs write for other brokers.
type instruction struct {
	place       string // a frame, or the kind: property, option or name
	name, value string
}

func (in instruction) header() string { return in.name + ":" + cmp.Or(in.value, "600000") }
func (in instruction) option() string { return "?" + in.name + "=" + cmp.Or(in.value, "1") }

// listedInstructions returns the examples under a heading of docs/stomp.md and docs/jms.md.
func listedInstructions(t *testing.T, heading string) (listed []instruction) {
	t.Helper()
	for page, separator := range map[string]string{"stomp.md": ":", "jms.md": "="} {
		text, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		_, section, _ := strings.Cut(string(text), "### "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		rows := regexp.MustCompile("(?m)^\\| ([^|]+) \\| `([^|]+)` \\|").FindAllStringSubmatch(section, -1)
		if len(rows) == 0 {
			t.Fatalf("%s lists nothing under %s", page, heading)
		}
		for _, row := range rows {
			for place := range strings.SplitSeq(row[1], ", ") {
				for example := range strings.SplitSeq(row[2], "`, `") {
					in := instruction{place: place, name: example}
					if place != "name" {
						in.name, in.value, _ = strings.Cut(example, separator)
					}
					listed = append(listed, in)
				}
			}
		}
	}
	return listed
}

// give sends an instruction that concerns the queue q, and returns the broker's answer.
func (b broker) give(in instruction) *frame {
	b.t.Helper()
	if in.place == "CONNECT" {
		return b.connect(in.header()).attempt("BEGIN", "", "transaction:t")
	}
	p := b.connect()
	switch in.place {
	case "SEND", "property":
		return p.attempt("SEND", "m", "destination:q", in.header())
	case "option":
		return p.attempt("SUBSCRIBE", "", "id:0", "destination:q"+in.option())
	case "name":
		return p.attempt("SUBSCRIBE", "", "id:0", "destination:"+in.name)
	}
	return p.attempt(in.place, "", "id:0", "destination:q", in.header())
}

// logRecorder keeps the log of the server that is started with it.
type logRecorder struct {
	testing.TB
	mu   sync.Mutex
	text strings.Builder
}

func (l *logRecorder) Output() io.Writer { return l }

func (l *logRecorder) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// warnings returns the log's lines about instructions that were not obeyed.
func (l *logRecorder) warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return regexp.MustCompile(`instruction=.*`).FindAllString(l.text.String(), -1)
}

func (l *logRecorder) wantWarning(text string) {
	l.Helper()
	if got := l.warnings(); len(got) != 1 || !strings.Contains(got[0], text) {
		l.Errorf("the warnings are %q, want one that names %s", got, text)
	}
}

func startWithLog(t *testing.T) (broker, *logRecorder) {
	log := &logRecorder{TB: t}
	return start(log, ""), log
}

func (b broker) wompClient() *client.Client {
	b.t.Helper()
	c, err := client.Dial(b.t.Context(), b.Addr(), nil)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { c.Close() })
	return c
}

func (b broker) browse(queue string) (messages []*client.Message) {
	b.t.Helper()
	for m, err := range b.wompClient().Browse(b.t.Context(), queue, nil) {
		if err != nil {
			b.t.Fatal(err)
		}
		messages = append(messages, m)
	}
	return messages
}

func (b broker) wantStates(queue string, want ...protocol.State) {
	b.t.Helper()
	var got []protocol.State
	for _, m := range b.browse(queue) {
		got = append(got, m.State)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("the messages of %s are %v, want %v", queue, got, want)
	}
}

// wantSchedules wants n schedules, all with that cron expression.
func (b broker) wantSchedules(n int, cron string) {
	b.t.Helper()
	var got []string
	for s, err := range b.wompClient().Schedules(b.t.Context()) {
		if err != nil {
			b.t.Fatal(err)
		}
		got = append(got, s.Cron)
	}
	if !slices.Equal(got, slices.Repeat([]string{cron}, n)) {
		b.t.Errorf("the schedules are %q, want %d of %q", got, n, cron)
	}
}

// post sends a request over HTTP, and returns the status and the body of the answer.
func (b broker) post(queue, path string, header http.Header) (int, string) {
	b.t.Helper()
	var body io.Reader
	if path == "" {
		body = strings.NewReader("http")
	}
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, "http://"+b.HTTPAddr()+"/queues/"+url.PathEscape(queue)+path, body)
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return response.StatusCode, string(answer)
}

// sendOnEachTransport sends three messages with one x-header to the queue q.
func (b broker) sendOnEachTransport(name, value string) {
	b.t.Helper()
	b.connect().call("SEND", "stomp", "destination:q", name+":"+value)
	if _, err := b.wompClient().Put(b.t.Context(), "q", client.Message{Body: "womp", Headers: []client.Header{{Name: name, Value: value}}}); err != nil {
		b.t.Fatal(err)
	}
	if status, answer := b.post("q", "", http.Header{"Womp-X-" + name: {value}}); status != http.StatusCreated {
		b.t.Fatal(status, answer)
	}
}

func TestWhatTheManualListsAsLoggedIsAcceptedAndNamedOnce(t *testing.T) {
	for _, in := range listedInstructions(t, "Logged") {
		t.Run(in.place+" "+in.name, func(t *testing.T) {
			t.Parallel()
			b, log := startWithLog(t)
			for range 2 {
				if f := b.give(in); f.Command != "RECEIPT" {
					t.Fatalf("got %v", f)
				}
			}
			log.wantWarning(in.name)
		})
	}
}

func TestWhatTheManualListsAsRefusedIsRefusedByName(t *testing.T) {
	b := start(t, "")
	b.connect().send("q", "kept")
	for _, in := range listedInstructions(t, "Refused") {
		if f := b.give(in); f.Command != "ERROR" || !strings.Contains(f.Get("message"), in.name) {
			t.Errorf("%v gets %v", in, f)
		}
	}
	for _, headers := range [][]string{
		{"destination:prices::audit", "destination-type:MULTICAST"},
		{"destination:q", "x-message-ttl:5000", "x-dead-letter-exchange:work"},
		{"destination:/exchange/amq.direct/q"},
		{"destination:q?consumer.exclusive=true,other"},
		{"destination:q?consumer.exclusive=true" + strings.Repeat("&a=b", 64)},
		{"destination:q?consumer.selector=a LIKE 'b%'"},
	} {
		if f := b.connect().attempt("SEND", "m", headers...); f.Command != "ERROR" {
			t.Errorf("%q gets %v", headers, f)
		}
	}
	b.wantRemaining("q", "kept")
}

func TestWhatTheManualListsAsObeyedIsObeyedWithNoWarning(t *testing.T) {
	for _, in := range listedInstructions(t, "Obeyed") {
		t.Run(in.place+" "+in.name, func(t *testing.T) {
			t.Parallel()
			b, log := startWithLog(t)
			checkObeyed(t, b, in)
			if got := log.warnings(); got != nil {
				t.Errorf("the log has %q", got)
			}
		})
	}
}

func checkObeyed(t *testing.T, b broker, in instruction) {
	const ready, delayed, inFlight = protocol.StateReady, protocol.StateDelayed, protocol.StateInFlight
	subscribe := func(destination string, headers ...string) *peer {
		if in.place == "option" {
			return b.connect().subscribe(destination+in.option(), headers...)
		}
		return b.connect().subscribe(destination, append(headers, in.header())...)
	}
	switch in.name {
	case "AMQ_SCHEDULED_DELAY", "x-delay":
		b.sendOnEachTransport(in.name, "600000")
		b.Restart()
		b.wantStates("q", delayed, delayed, delayed)
	case "AMQ_SCHEDULED_TIME", "_AMQ_SCHED_DELIVERY":
		b.sendOnEachTransport(in.name, "600000")
		b.sendOnEachTransport(in.name, fmt.Sprint(time.Now().Add(time.Hour).UnixMilli()))
		if ready := b.remaining("q"); len(ready) != 3 {
			t.Errorf("%q are ready", ready)
		}
		b.wantStates("q", delayed, delayed, delayed)
	case "AMQ_SCHEDULED_PERIOD":
		b.sendOnEachTransport(in.name, "600000")
		b.wantStates("q", delayed, delayed, delayed)
	case "AMQ_SCHEDULED_REPEAT":
		b.connect().call("SEND", "m", "destination:q", "AMQ_SCHEDULED_PERIOD:1", in.name+":2")
		fired := b.connect().subscribe("q").receive("m", "m", "m")
		if id := fired[0].Get("scheduledJobId"); id == "" || fired[2].Get("scheduledJobId") != id || fired[0].Get(in.name) != "" {
			t.Errorf("got %v", fired)
		}
		b.wantSchedules(0, "")
	case "AMQ_SCHEDULED_CRON":
		b.sendOnEachTransport(in.name, "0 0 29 2 *")
		b.Restart()
		b.wantSchedules(3, "0 0 29 2 *")
	case "JMSXGroupID", "_AMQ_GROUP_ID":
		b.sendOnEachTransport(in.name, "g")
		for _, m := range b.connect().subscribe("q").receive("stomp", "womp", "http") {
			wantHeaders(t, m, "JMSXGroupID:g")
		}
	case "_AMQ_DUPL_ID":
		b.sendOnEachTransport(in.name, "A-17")
		b.wantRemaining("q", "stomp")
	case "expiration", "x-message-ttl":
		b.give(in)
		if m := b.browse("q")[0]; m.TimeToLive != 10*time.Minute || m.Header(in.name) != "600000" {
			t.Errorf("got %+v", m)
		}
	case "amq-msg-type":
		b.give(in)
		if m := b.browse("q")[0]; m.BodyKind != protocol.BodyBytes {
			t.Errorf("got %+v", m)
		}
	case "destination-type":
		p := b.connect().subscribe("/topic/prices")
		p.call("SEND", "m", "destination:prices", in.header())
		wantHeaders(t, p.receive("m")[0], "destination-type:")
		p.call("SEND", "queued", "destination:prices", "destination-type:ANYCAST")
		b.wantRemaining("prices", "queued")
	case "subscription-type":
		plain := subscribe("prices")
		b.connect("client-id:a").subscribe("prices::audit", in.header()).call("DISCONNECT", "")
		plain.send("/topic/prices", "m").receive("m")
		b.connect("client-id:b").subscribe("prices::audit", in.header()).receive("m")
		subscribe("prices::audit")
	case "durable-subscription-name", "durable-subscriber-name", "durable":
		checkDurable(t, b, in.header())
	case "persistent":
		subscribe("/topic/prices").call("DISCONNECT", "")
		b.connect().send("/topic/prices", "missed")
		checkDurable(t, b, in.header(), "auto-delete:false")
	case "x-queue-name":
		first, second := subscribe("/topic/prices", "ack:client", "prefetch:1"), subscribe("/topic/prices", "ack:client", "prefetch:1")
		b.connect().send("/topic/prices", "a", "b")
		if got := first.message().Body + second.message().Body; got != "ab" && got != "ba" {
			t.Errorf("the subscribers got %q", got)
		}
		b.connect().subscribe("/topic/news", "x-queue-name:kept", "auto-delete:false").call("DISCONNECT", "")
		b.connect().send("/topic/news", "m")
		b.wantStates("subscription://kept", ready)
	case "no-local", "consumer.noLocal":
		p := subscribe("/topic/prices").send("/topic/prices", "own")
		b.connect().send("/topic/prices", "other")
		p.receive("other")
	case "exclusive", "x-single-active-consumer", "consumer.exclusive":
		b.connect().subscribe("q")
		subscribe("q").send("q", "a", "b", "c").receive("a", "b", "c")
	case "prefetch-count", "consumer.prefetchSize", "consumer-window-size":
		in.value = cmp.Or(in.value, "1")
		b.connect().send("q", "a", "b")
		subscribe("q", "ack:client").receive("a")
		b.wantStates("q", inFlight, ready)
	case "consumer.selector":
		in.value = "colour+IN+('red','50%25')"
		b.connect().send("q", "plain").call("SEND", "chosen", "destination:q", "colour:50%")
		subscribe("q", "browser:true").receive("chosen")
		subscribe("/topic/prices,queue://q").receive("chosen")
		b.wantRemaining("q", "plain")
	case "requeue":
		p := b.connect().send("q", "m").subscribe("q", "ack:client")
		p.settle("NACK", p.message(), in.header())
		b.wantRemaining("DLQ.q", "m")
	case "orders::orders":
		b.connect().send(in.name, "a").send("orders", "b").subscribe(in.name).receive("a", "b")
	case "VirtualTopic.A::Consumer.B.VirtualTopic.A":
		b.connect().subscribe(in.name).send("/topic/VirtualTopic.A", "m").receive("m")
	case "topic://NL.#":
		b.connect().subscribe(in.name).send("/topic/BE", "a").send("/topic/NL", "b").send("/topic/NL.Order.Credit", "c").receive("b", "c")
	default:
		t.Fatal("no test shows that this instruction is obeyed")
	}
}

// checkDurable shows that the headers make a durable subscription on SUBSCRIBE, and delete it on UNSUBSCRIBE.
func checkDurable(t *testing.T, b broker, headers ...string) {
	t.Helper()
	b.connect("client-id:shop").subscribe("/topic/prices", headers...).call("DISCONNECT", "")
	b.connect().send("/topic/prices", "kept")
	b.Restart()
	p := b.connect("client-id:shop").subscribe("/topic/prices", headers...)
	p.receive("kept")
	p.call("UNSUBSCRIBE", "", append(headers, "id:0")...).send("/topic/prices", "dropped")
	p.subscribe("/topic/prices", headers...).send("/topic/prices", "new").receive("new")
}

func TestRabbitMQsDestinations(t *testing.T) {
	p := start(t, "").connect()
	p.subscribe("/exchange/amq.topic/NL.*").send("/topic/NL.Order", "m").receive("m")
	p.call("UNSUBSCRIBE", "", "id:0").send("/amq/queue/q", "queued").subscribe("/queue/q").receive("queued")
}

func TestDoubtfulValuesAreLoggedAndLoseNothing(t *testing.T) {
	for _, header := range []string{"expiration:2027-01", "expiration:0", "x-delay:long", "destination-type:depot", "destination-type:MULTICAST"} {
		b, log := startWithLog(t)
		b.connect().call("SEND", "m", "destination:/queue/q", header)
		name, _, _ := strings.Cut(header, ":")
		log.wantWarning(name)
		wantHeaders(t, b.connect().subscribe("q").receive("m")[0], "expires:0")
	}

	b, log := startWithLog(t)
	b.connect().subscribe("q", "activemq.colour:red", "activemq.dispatchAsync:true", "activemq.retroactive:false", "x-max-priority:5", "x-queue-type:quorum")
	log.wantWarning("activemq.colour")

	b, log = startWithLog(t)
	p := b.connect().send("q", "m").subscribe("q", "ack:client").call("BEGIN", "", "transaction:t")
	p.settle("NACK", p.message(), "requeue:false", "transaction:t")
	log.wantWarning("requeue")
}

func TestOptionsAreNoPartOfANameOnAnyTransport(t *testing.T) {
	const name = "q?consumer.exclusive=true&consumer.selector=JMSPriority+IN+(4,5)+OR+TRUE"
	b, log := startWithLog(t)
	b.connect().call("SEND", "stomp", "destination:"+name, "reply-to:/queue/answers?consumer.prefetchSize=1")
	if _, err := b.wompClient().Put(t.Context(), name, client.Message{Body: "womp"}); err != nil {
		t.Fatal(err)
	}
	if status, answer := b.post(name, "", http.Header{}); status != http.StatusCreated {
		t.Fatal(status, answer)
	}
	if m := b.browse("q"); len(m) != 3 || m[0].ReplyTo != "queue://answers" || log.warnings() != nil {
		t.Fatalf("q holds %+v, and the log has %q", m, log.warnings())
	}
	if status, body := b.post("q?consumer.exclusive=true&consumer.selector=JMSPriority+BETWEEN+4+AND+5", "/poller", http.Header{}); body != "stomp" {
		t.Error(status, body)
	}
	log.wantWarning("consumer.exclusive")
	response, err := http.Get("http://" + b.HTTPAddr() + "/queues/" + url.PathEscape("none.*?consumer.exclusive=true"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusBadRequest {
		t.Errorf("a wildcard with options is shown as one queue: %s", response.Status)
	}
	if stats, err := b.wompClient().Stats(t.Context(), ""); err != nil || len(stats) != 1 {
		t.Errorf("the destinations are %+v, %v", stats, err)
	}
}

func TestOptionsGiveNoRightToAnotherQueue(t *testing.T) {
	hash, err := auth.Hash("p")
	if err != nil {
		t.Fatal(err)
	}
	b := start(t, `<user name="u" hash="`+hash+`"><allow send="*.*" receive="*.*"/></user>`)
	for _, frame := range [][]string{
		{"SEND", "destination:secret?consumer.exclusive=true"},
		{"SEND", "destination:a.b", "reply-to:secret?consumer.exclusive=true"},
		{"SUBSCRIBE", "destination:secret?consumer.exclusive=true"},
	} {
		p := b.connect("login:u", "passcode:p")
		p.wantEnd(p.attempt(frame[0], "", frame[1:]...), "forbidden")
	}
}

func TestAQueueWhoseNameLooksLikeAnInstructionStaysReachable(t *testing.T) {
	for _, name := range []string{"q?consumer.exclusive=true", "q?consumer.selector=FALSE", "q?non-destructive=true", "q::q", "q?", "q?a=b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := start(t, "")
			// A bridge's message goes to the name as it is written, as every message did in earlier releases.
			b.connect().send("q", "other").call("SEND", "stored", "destination:"+name, "womp-via:east")
			b.Restart()

			c := b.wompClient()
			b.connect().send(name, "stomp")
			if _, err := c.Put(t.Context(), name, client.Message{Body: "womp"}); err != nil {
				t.Fatal(err)
			}
			b.post(name, "", http.Header{})
			if status, body := b.post(name, "/poller?ack=auto", http.Header{}); body != "stored" {
				t.Error(status, body)
			}
			if d, err := c.Get(t.Context(), name, nil); err != nil || d.Body != "stomp" || d.Ack(t.Context()) != nil {
				t.Fatal(d, err)
			}
			b.wantRemaining(name, "womp", "http")

			if _, err := c.Remove(t.Context(), name); err != nil {
				t.Error(err)
			}
			_, _ = c.Remove(t.Context(), name)
			b.wantRemaining("q", "other")
		})
	}
}

func TestTypeIsJMSType(t *testing.T) {
	b := start(t, "")
	b.connect().call("SEND", "from STOMP", "destination:q", "type:order")
	if m := b.browse("q")[0]; m.Header("JMSType") != "order" || m.Header("type") != "order" {
		t.Errorf("got %+v", m)
	}
	if _, err := b.wompClient().Put(t.Context(), "q", client.Message{Body: "from JMS", Headers: []client.Header{{Name: "JMSType", Value: "order"}}}); err != nil {
		t.Fatal(err)
	}
	got := b.connect().subscribe("q", "selector:JMSType = 'order'").receive("from STOMP", "from JMS")
	wantHeaders(t, got[0], "type:order", "JMSType:")
	wantHeaders(t, got[1], "type:order")
}
