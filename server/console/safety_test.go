package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/servertest"
)

const markup = `<img id=planted src=x onerror=reportError(1)>`

func TestWhatUsersWroteStaysText(t *testing.T) {
	p := newTab(t)
	for range 2 {
		p.put(markup, client.Message{Body: markup, Key: markup, ContentType: "text/html", Headers: []client.Header{{Name: markup, Value: markup}}})
	}
	check(t, p.take(markup).DeadLetter(t.Context(), markup))
	holder, err := client.Dial(t.Context(), p.srv.Addr(), &client.Options{ClientID: markup})
	check(t, err)
	defer holder.Close()
	_, err = holder.Get(t.Context(), markup, nil)
	check(t, err)

	for _, route := range []string{"", "dead", "connections", "rules", queuePage(markup)} {
		p.open(route)
		p.sees("main", markup)
		p.counts("#planted", 0)
	}
	p.focus("button.opens", "")
	p.keys("\r")
	p.sees("dialog pre", markup)
	p.counts("#planted", 0)
}

func TestALinkShowsItsStateLagAndErrorAsText(t *testing.T) {
	refuser := servertest.Start(t, servertest.Options{Config: `<config><queues auto-create="false"/></config>`})
	p := newTab(t, fmt.Sprintf(`<forward to=%q mode="store"/>`, refuser.Addr()))
	p.put(markup, client.Message{Body: "waits"})
	p.open("connections")
	p.sees("tr", refuser.Addr(), "store", "Refused", markup, "not-found")
	p.counts("#planted", 0)
}

func TestAUserSeesWhatIsAllowedAndIsToldWhatIsNot(t *testing.T) {
	hash, err := auth.Hash(password)
	check(t, err)
	p := newTab(t, fmt.Sprintf(`<user name="root" hash=%q><allow send=">" receive=">"/></user>
		<user name="billing" hash=%[1]q><allow receive="queue://bills"/></user>`, hash))
	p.put("bills, secret", client.Message{Body: "a bill"})
	p.do(chromedp.Navigate(strings.Replace(p.url("/"), "//", "//billing:"+password+"@", 1)))
	p.sees("#bar", "billing")
	p.counts("tbody tr", 1)
	p.press("bills")
	p.sees("tbody", "a bill")
	p.press("Purge")
	p.press("Purge")
	p.sees("dialog .problem", "no admin permission")
	p.holds("bills", 1)
	eval[string](p, script(`location.hash = "#/" + %s`, queuePage("secret")))
	p.sees(".empty", "forbidden")
}

func TestAStoredPageRunsNoScriptAndHasNoOrigin(t *testing.T) {
	p := newTab(t)
	id := p.put("q", client.Message{ContentType: "text/html", Body: `<p>stored</p><script>document.querySelector("p").append(" and run")</script>`})
	p.do(chromedp.Navigate(p.url("/queues/q/messages/" + id)))
	if got := eval[string](p, `origin + " " + document.querySelector("p").textContent`); got != "null stored" {
		t.Errorf("got %q", got)
	}
}

func TestAnotherSiteCannotActByFetchFormOrReboundName(t *testing.T) {
	p := newTab(t)
	p.put("q", client.Message{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><form method="post" action="%s"><button>Go</button></form>`, p.url("/console/api/delete?destination=q"))
	}))
	defer site.Close()

	p.do(chromedp.Navigate(site.URL))
	for _, path := range []string{"/queues/q", "/queues/q/poller"} {
		eval[bool](p, script(`fetch(%s, {method: "POST", mode: "no-cors"}).then(() => true, () => false)`, p.url(path)))
		p.holds("q", 1)
	}
	_, err := chromedp.RunResponse(p.ctx, chromedp.Click(chromedp.CSS("button")))
	check(t, err)
	p.sees("body", "forbidden")

	p.do(chromedp.Navigate(strings.Replace(p.url("/"), "127.0.0.1", "rebound.example", 1)))
	p.sees("body", "forbidden", "rebound.example")
	p.holds("q", 1)
}
