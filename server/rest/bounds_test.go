package rest_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/rest"
)

func optionsOf(t *testing.T, elements string) server.Options {
	cfg, err := config.Parse("config.xml", []byte("<config>"+elements+"</config>"))
	check(t, err)
	cfg.Listen, cfg.HTTP, cfg.STOMP, cfg.Data = "127.0.0.1:0", "127.0.0.1:0", "off", t.TempDir()
	return server.Options{Config: cfg, Logger: slog.New(slog.DiscardHandler)}
}

// startBare serves only HTTP, and gives the test the parts.
func startBare(t *testing.T, elements string) (caller, *rest.Server, *server.Server) {
	srv, err := server.New(optionsOf(t, elements))
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	adapter, served := rest.New(srv), make(chan error)
	go func() { served <- adapter.Serve(l) }()
	t.Cleanup(func() {
		check(t, srv.Close())
		adapter.Close()
		check(t, <-served)
	})
	return caller{t: t, addr: l.Addr().String()}, adapter, srv
}

// socket is a connection that a test writes by hand.
type socket struct {
	net.Conn
	t       *testing.T
	answers *bufio.Reader
}

func (c caller) dial(text string) socket {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.addr)
	check(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	check(c.t, conn.SetDeadline(time.Now().Add(5*time.Minute)))
	s := socket{conn, c.t, bufio.NewReader(conn)}
	s.write(text)
	return s
}

// write ignores a refusal, which the answer shows.
func (s socket) write(text string) { _, _ = io.WriteString(s, text) }

// status is 0 if the connection ends instead.
func (s socket) status() int {
	response, err := http.ReadResponse(s.answers, nil)
	if err != nil {
		return 0
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func post(length int) string {
	return fmt.Sprintf("POST /queues/q?delivery-mode=NONPERSISTENT HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
}

func TestLargeBodiesWaitForTheBudgetAndSmallOnesPass(t *testing.T) {
	c, adapter, _ := startBare(t, `<limits max-transit-bytes="1MiB"/>`)
	body := strings.Repeat("x", 512<<10)
	first := c.dial(post(len(body)) + body[1:])
	testwait.Until(t, "the first to be read", func() bool { _, bodies := adapter.Charged(); return bodies > 1<<20-64<<10 })
	second := c.dial(post(len(body)))
	go second.write(body)
	testwait.Until(t, "the second to wait", func() bool { return adapter.Waiting() == 1 })

	c.send("/queues/q", "small")
	equal(t, c.stats("q").Ready, 1)
	first.write("x")
	equal(t, first.status(), 201)
	equal(t, second.status(), 201)
	testwait.Until(t, "the budget to be free", func() bool { _, bodies := adapter.Charged(); return bodies == 0 })
}

func TestUnfinishedLargeHeadersAreBoundedAndOrdinaryOnesPass(t *testing.T) {
	c, adapter, _ := startBare(t, "")
	unfinished := "GET /healthz HTTP/1.1\r\nHost: localhost\r\nPadding: " + strings.Repeat("x", 200<<10)
	var sockets []socket
	for range 80 {
		sockets = append(sockets, c.dial(unfinished))
	}
	statuses := make(chan int, len(sockets))
	for _, s := range sockets {
		go func() { statuses <- s.status() }()
	}
	// 8 MiB holds 44 of them. A reset may overtake a refusal, but not all of them.
	refused := map[int]int{}
	for range len(sockets) - 44 {
		refused[<-statuses]++
	}
	if refused[429] == 0 {
		t.Errorf("the statuses are %v", refused)
	}
	c.send("/queues/q", "ordinary")
	for _, s := range sockets {
		check(t, s.Close())
	}
	testwait.Until(t, "the budget to be free", func() bool { headers, _ := adapter.Charged(); return headers == 0 })
	c.do(201, "POST /queues/q", "", "Womp-X-Large: "+strings.Repeat("x", 60<<10))
}

func TestAPipelinedBodyIsNotTakenForHeaders(t *testing.T) {
	c, _, _ := startBare(t, "")
	const large = 12 << 20
	s := c.dial(post(1) + "x" + post(large) + strings.Repeat("x", large))
	equal(t, s.status(), 201)
	equal(t, s.status(), 201)
}

func TestIdleSocketsAreBounded(t *testing.T) {
	c, _, _ := startBare(t, `<limits max-connections="1"/>`)
	const probe = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	var last socket
	for range 65 {
		last = c.dial(probe)
		equal(t, last.status(), 200)
	}
	_, err := c.dial("").answers.ReadByte()
	equal(t, err, io.EOF)
	check(t, last.Close())
	testwait.Until(t, "room for a probe", func() bool { return c.try("GET /healthz", "").status == 200 })
}

func TestAReplyQueueAndAnAcknowledgementLastFiveMinutes(t *testing.T) {
	c, adapter, _ := startBare(t, "")
	answers := "POST " + c.do(201, "POST /queues/q", "", "Womp-Reply-To: auto").link("reply")
	delivery := c.do(200, "POST /queues/q/poller", "")
	used := time.Now()
	c.settle(204, delivery, "acknowledge=true")
	c.do(204, answers, "")

	adapter.Sweep(used.Add(5 * time.Minute))
	c.settle(204, delivery, "acknowledge=true")
	c.do(204, answers, "")

	adapter.Sweep(time.Now().Add(5*time.Minute + time.Second))
	c.settle(412, delivery, "acknowledge=true")
	c.do(404, answers, "").refused(protocol.NotFound, "5 minutes")
	c.do(404, "POST "+delivery.link("reply-to"), "too late")
}

func TestAReplyQueueOutlastsItsTimeWhileItIsPolled(t *testing.T) {
	c, adapter, _ := startBare(t, "")
	poller := c.do(201, "POST /queues/q", "", "Womp-Reply-To: auto").link("reply")
	waiting := c.later("POST " + poller + "?wait=1m")
	testwait.Until(t, "the poll to wait", func() bool {
		return strings.Contains(c.do(200, "GET /console/api/connections", "").body, "temp-queue://")
	})
	adapter.Sweep(time.Now().Add(time.Hour))
	c.send(strings.TrimSuffix(poller, "/poller"), "answer")
	(<-waiting).is("answer")
}

func TestAtTheBoundOnlyAnAnsweredReplyQueueMakesRoom(t *testing.T) {
	c, _, _ := startBare(t, "")
	const ask = "POST /topics/t?reply-to=auto&delivery-mode=NONPERSISTENT"
	answered, awaiting := c.do(201, ask, "").link("reply"), c.do(201, ask, "").link("reply")
	s := c.dial("")
	go s.write(strings.Repeat(ask+" HTTP/1.1\r\nHost: localhost\r\n\r\n", rest.MaxReplyQueues-2))
	for range rest.MaxReplyQueues - 2 {
		if status := s.status(); status != 201 {
			t.Fatalf("status %d", status)
		}
	}
	c.do(429, ask, "").refused(protocol.TooLarge, "reply queues")

	c.send(strings.TrimSuffix(answered, "/poller"), "answer")
	c.settle(204, c.do(200, "POST "+answered, ""), "acknowledge=true")
	// The queue is in use until the poll's handler has returned, which may be after its answer has arrived.
	testwait.Until(t, "room for a reply queue", func() bool { return c.try(ask, "").status == 201 })
	c.do(404, "POST "+answered, "")
	c.do(204, "POST "+awaiting, "")
}

func TestAStoppedBrokerIsHealthyButNotReady(t *testing.T) {
	c, _, srv := startBare(t, "")
	c.do(200, "GET /readyz", "").is("ok\n")
	check(t, srv.Close())
	c.do(200, "GET /healthz", "").is("ok\n")
	c.do(503, "GET /readyz", "").refused(protocol.ShuttingDown, "stopping")
	c.do(503, "POST /queues/q", "").refused(protocol.ShuttingDown, "stopping")
}

func TestAFullQueueOrStoreRefusesASendAndStillDelivers(t *testing.T) {
	c := start(t, `<max-store>1MiB</max-store><queues><queue name="short" max-messages="1"/></queues>`)
	c.send("/queues/short", "kept")
	c.do(429, "POST /queues/short", "").refused(protocol.QueueFull, "short")
	c.do(507, "POST /queues/q", strings.Repeat("x", 1<<20)).refused(protocol.StoreFull, "--max-store")
	c.do(200, "POST /queues/short/poller", "").is("kept")
}
