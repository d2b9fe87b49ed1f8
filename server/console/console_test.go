package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

const order = `<order id="1"><line><price>5</price></line><line><price>150</price></line></order>`

func queuePage(name string) string { return "destination?name=" + url.QueryEscape("queue://"+name) }

func TestTheOverviewIsLiveAndKeepsTheFocus(t *testing.T) {
	p := newTab(t)
	p.put("orders", client.Message{})
	p.open("")
	p.keys("j")
	p.sees(":focus", "orders")
	p.put("busy", client.Message{})
	p.put("busy", client.Message{})
	p.sees(".tiles .value", "3")
	p.sees("tbody tr", "busy")
	p.sees("a:focus", "orders")
	p.keys("\r")
	p.sees("h1", "orders")
}

func TestTenThousandQueuesArePagedSortedAndSearched(t *testing.T) {
	p := newTab(t)
	for hundred := range 100 {
		var members []string
		for n := range 100 {
			members = append(members, fmt.Sprintf("q.%02d%02d", hundred, n))
		}
		p.put(strings.Join(members, ","), client.Message{DeliveryMode: protocol.NonPersistent})
	}
	p.put("q.7777", client.Message{})
	p.open("?sort=ready")
	p.sees("tbody tr:first-child", "q.7777")
	p.counts("tbody tr", 50)
	p.press("Name")
	p.sees("tbody tr:first-child", "q.0000")
	p.press("Next")
	p.sees(".pager", "51–100 of 10,000")
	p.keys("/Q.9998")
	p.counts("tbody tr", 1)
	p.keys(kb.ArrowDown + "\r")
	p.sees("h1", "q.9998")
}

func TestAQueueIsPagedSearchedAndRead(t *testing.T) {
	p := newTab(t)
	for n := range 30 {
		p.put("orders", client.Message{Body: fmt.Sprint("plain ", n), DeliveryMode: protocol.NonPersistent})
	}
	p.put("orders", client.Message{Body: order, Headers: []client.Header{{Name: "region", Value: "NL"}}})
	p.open(queuePage("orders"))
	p.counts("tbody tr", 25)
	p.press("Next")
	p.counts("tbody tr", 6)
	p.press("Previous")
	p.counts("tbody tr", 25)

	p.fill("[name=selector]", "region = \r")
	p.sees(".problem", "selector")
	p.keys("'NL'\r")
	p.counts("tbody tr", 1)
	p.keys(kb.ArrowDown + "\r")
	p.sees("dialog", "region", "NL", "<order id=\"1\">\n  <line>\n    <price>5</price>\n  </line>")
	p.press("Exact")
	p.sees("dialog pre", order)
	p.keys(kb.Escape)
	p.counts("dialog", 0)

	p.press("Delete matches")
	p.press("Delete")
	p.sees("#notice", "Deleted 1 message.")
	p.holds("orders", 30)
}

func TestPurgingAsksFirst(t *testing.T) {
	p := newTab(t)
	p.put("orders", client.Message{})
	p.put("orders", client.Message{})
	p.open(queuePage("orders"))
	p.press("Purge")
	p.sees("dialog", "queue://orders", "2 messages")
	p.keys("\r")
	p.counts("dialog", 0)
	p.holds("orders", 2)
	p.press("Purge")
	p.press("Purge")
	p.sees(".empty", "No messages")
	p.holds("orders", 0)
}

func TestDeadLettersSayWhyAndGoBack(t *testing.T) {
	p := newTab(t)
	for _, reason := range []string{"no stock", "bad address", "no stock", "too late"} {
		p.put("orders", client.Message{Body: "about " + reason})
		check(t, p.take("orders").DeadLetter(t.Context(), reason))
	}
	p.open("dead")
	p.sees(".reasons li:first-child", "2", "no stock")
	p.press("Look at them")
	p.press("about bad address")
	p.sees("dialog .problem", "bad address")
	p.press("Send back")
	p.counts("dialog", 2)
	p.press("Send back")
	p.sees("#notice", "Moved 1 message.")
	p.holds("orders", 1)

	p.keys("2")
	p.sees("h1", "Dead letters")
	p.press("Send these back")
	p.sees("dialog", "no stock")
	p.press("Send back")
	p.sees("#notice", "Moved 2 messages.")
	p.holds("DLQ.orders", 1)
	p.sees(".reasons li:first-child", "too late")
	p.press("Send all back")
	p.press("Send back")
	p.sees(".empty", "No dead letters")
	p.holds("orders", 4)
}

func TestAConnectionShowsWhatItHoldsAndCanBeClosed(t *testing.T) {
	p := newTab(t)
	p.put("orders", client.Message{})
	worker, err := client.Dial(t.Context(), p.srv.Addr(), &client.Options{ClientID: "worker-7"})
	check(t, err)
	defer worker.Close()
	_, err = worker.Get(t.Context(), "orders", nil)
	check(t, err)

	p.open(queuePage("orders"))
	p.sees("[data-key=consumers]", "worker-7")
	p.keys("3")
	p.sees("tbody tr:first-child", "worker-7", "orders", "holds 1")
	p.press("Disconnect")
	p.press("Disconnect")
	if d := p.take("orders"); d.DeliveryCount != 2 {
		t.Errorf("this is delivery %d", d.DeliveryCount)
	}
}

func TestADurableSubscriptionShowsWhoHoldsItsMessages(t *testing.T) {
	p := newTab(t)
	auditor, err := client.Dial(t.Context(), p.srv.Addr(), &client.Options{ClientID: "auditor"})
	check(t, err)
	defer auditor.Close()
	_, err = auditor.Subscribe(t.Context(), "topic://prices", &client.SubscribeOptions{Name: "all", Durable: true})
	check(t, err)
	p.put("topic://prices", client.Message{Body: "18.50"})
	p.open("")
	p.until(`document.querySelector(".tiles > :nth-child(3) .value").textContent === "1"`)
	p.press("auditor/all")
	p.sees("[data-key=consumers]", "auditor")
	p.sees("[data-key=messages]", "18.50", "in-flight")
}

func TestTextInAnyEncodingIsShownAsText(t *testing.T) {
	p := newTab(t)
	p.put("q", client.Message{Body: "\xff\xfe<\x00a\x00>\x001\x00\xe9\x00<\x00/\x00a\x00>\x00"})
	p.put("q", client.Message{Body: "<?xml version='1.0' encoding='ISO-8859-1'?><a>2\xe9</a>"})
	p.put("q", client.Message{Body: "3\x80", ContentType: `text/plain; Charset="windows-1252"`})
	p.put("q", client.Message{Body: "4\xff", ContentType: "text/plain; charset=utf-8"})
	p.open(queuePage("q"))
	p.sees("tbody", "<a>1é</a>", "<a>2é</a>", "3€", "(binary)")
	p.press("<a>1é")
	p.sees("dialog .body", "utf-16le", "Indented", "<a>1é</a>")
	p.keys(kb.Escape)
	p.counts("dialog", 0)
	p.press("(binary)")
	p.sees("dialog pre", "34 ff")
}

func TestTheOverviewWarnsOfAStoreThatIsNearlyFull(t *testing.T) {
	p := newTab(t, "<max-store>1MiB</max-store>")
	p.open("")
	p.counts(".problem", 0)
	p.put("q", client.Message{Body: strings.Repeat("x", 1000<<10)})
	p.keys("r")
	p.sees(".problem", "nearly full", "24 KiB")
}

func TestGoingBackClosesADialog(t *testing.T) {
	p := newTab(t)
	p.put("orders", client.Message{})
	p.open("")
	p.press("orders")
	p.press("Purge")
	p.counts("dialog", 1)
	eval[bool](p, "history.back(), true")
	p.sees("h1", "Overview")
	p.counts("dialog", 0)
}

func TestSendingKeepsWhatWasTypedUntilItSucceeds(t *testing.T) {
	p := newTab(t)
	p.open("")
	p.sees(".empty", "No destinations yet")
	p.keys("snew/one\ttwo crates")
	p.fill("[name=x]", "orderId = 7")
	p.fill("[name=priority]", "12\r")
	p.sees("dialog .problem", "0 to 9")
	p.fill("[name=priority]", "7\r")
	p.sees("tbody tr", "new/one")
	if d := p.take("new/one"); fmt.Sprint(d.Body, *d.Priority, d.Headers) != fmt.Sprint("two crates", 7, []client.Header{{Name: "orderId", Value: "7"}}) {
		t.Errorf("got %+v", d.Message)
	}

	const bytes = "\xff\xfeA\x00\r\x00\n\x00"
	file := filepath.Join(t.TempDir(), "utf16")
	check(t, os.WriteFile(file, []byte(bytes), 0o600))
	p.open(queuePage("new/one"))
	p.keys("s")
	p.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
	p.press("Send")
	if d := p.take("new/one"); d.Body != bytes {
		t.Errorf("got %q", d.Body)
	}
}

func TestARuleIsTriedWithoutTouchingTheMessage(t *testing.T) {
	p := newTab(t)
	p.put("orders", client.Message{Body: order})
	broken := p.put("orders", client.Message{Body: "not XML"})
	p.open(queuePage("orders"))
	p.press("<order")
	p.press("Try a rule")
	p.sees(".pair > :first-child", "Input", "<line>")
	p.sees(".pair > :last-child", "Output", "<dear>\n  <price>5</price>\n  <price>150</price>\n</dear>")
	p.fill("[name=with]", "min=100\t")
	p.sees(".pair > :last-child", "<dear>\n  <price>150</price>\n</dear>")
	p.open("rules?destination=orders&message=" + broken)
	p.sees(".pair > :last-child .problem", "XML")
	p.holds("orders", 2)
}

func TestABacklogIsExplained(t *testing.T) {
	p := newTab(t)
	p.open("")
	for _, c := range []struct{ figures, want string }{
		{`status: "waiting", consumers: 0`, "No consumer is attached."},
		{`status: "backing-up", in: 5`, "selectors that do not match"},
		{`status: "backing-up", in: 5, "in-flight": 3, stalled: true`, "hold 3 messages, and have settled none"},
		{`status: "backing-up", in: 15, out: 9, consumers: 0`, "15 messages a second come in, and 9 go out"},
		{`status: "draining", in: 1, out: 5`, "empty in about 2m 30s"},
	} {
		got := eval[string](p, script(`import(%s).then(({diagnosis}) => diagnosis({ready: 600, consumers: 1, in: 0, out: 0, "in-flight": 0, `+c.figures+`}))`,
			p.url("/console/views/destination.js")))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.figures, got, c.want)
		}
	}
}

func TestIndentingLosesNothing(t *testing.T) {
	p := newTab(t)
	p.open("")
	for xml, want := range map[string]string{
		`<?xml version="1.0"?><!-- <a> --><a b=">"><c/></a>`: "<?xml version=\"1.0\"?>\n<!-- <a> -->\n<a b=\">\">\n  <c/>\n</a>",
		"<a>\r\n\t<b> kept </b><c><![CDATA[</c>]]></c></a>":  "<a>\n  <b> kept </b>\n  <c><![CDATA[</c>]]></c>\n</a>",
		"<p>one<b>two</b></p></extra>":                       "<p>\n  one\n  <b>two</b>\n</p>\n</extra>",
		`<a><b c="cut of`:                                    "<a>\n  <b c=\"cut of",
	} {
		got := eval[string](p, script(`import(%s).then(({indent}) => indent(%s).map((token) => token.text).join(""))`, p.url("/console/xml.js"), xml))
		if got != want {
			t.Errorf("%q became %q, want %q", xml, got, want)
		}
	}
}

func TestEveryViewFitsANarrowScreenInBothThemes(t *testing.T) {
	p := newTab(t)
	long := strings.Repeat("averylongname", 15)
	for range 2 {
		p.put(long, client.Message{Body: "<a>" + strings.Repeat(long, 9) + "</a>"})
	}
	check(t, p.take(long).DeadLetter(t.Context(), long))
	p.take(long)
	p.do(chromedp.EmulateViewport(360, 740))
	p.open("")
	for _, view := range []struct{ route, title string }{
		{"", "Overview"}, {queuePage(long), long}, {queuePage("DLQ." + long), "DLQ."}, {"dead", "Dead"}, {"connections", "Connections"}, {"rules", "Rules"},
	} {
		eval[string](p, script(`location.hash = "#/" + %s`, view.route))
		p.sees("h1", view.title)
		if width := eval[int](p, "document.documentElement.scrollWidth"); width > 360 {
			t.Errorf("%.20s is %d pixels wide", view.title, width)
		}
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	before := eval[string](p, background)
	p.focus("[title='Light or dark']", "")
	p.keys("\r")
	p.open("")
	if eval[string](p, background) == before {
		t.Errorf("the background is still %s", before)
	}
}

func TestBehindAProxyThePageSaysWhenTheBrokerIsGoneAndRecovers(t *testing.T) {
	p := newTab(t)
	var down atomic.Bool
	broker := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: p.srv.HTTPAddr()})
	proxy := httptest.NewServer(http.StripPrefix("/womp", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			broker.ServeHTTP(w, r)
		}
	})))
	defer proxy.Close()
	p.do(chromedp.Navigate(proxy.URL + "/womp/"))
	p.sees("h1", "Overview")
	down.Store(true)
	p.keys("r")
	p.sees("#trouble", "does not answer")
	down.Store(false)
	p.put("orders", client.Message{})
	p.sees("tbody tr", "orders")
	p.counts("#trouble:empty", 1)
}
