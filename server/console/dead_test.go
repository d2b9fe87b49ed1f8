package console_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/servertest"
)

func TestMovingByReasonReadsEveryPageAndSaysHowFarItGot(t *testing.T) {
	srv := servertest.Start(t, servertest.Options{Config: `<config><queues><queue name="short" max-messages="100"/></queues></config>`})
	wire, err := client.Dial(t.Context(), srv.Addr(), nil)
	check(t, err)
	defer wire.Close()
	for n := range 1200 {
		_, err := wire.Put(t.Context(), "q", client.Message{DeliveryMode: protocol.NonPersistent})
		check(t, err)
		d, err := wire.Get(t.Context(), "q", nil)
		check(t, err)
		check(t, d.DeadLetter(t.Context(), []string{"late", "late", "later"}[n%3]))
	}

	for _, step := range []struct{ to, answer string }{{"short", "100 of 800 were moved"}, {"", `{"count":700}`}, {"", `{"count":0}`}} {
		response, err := http.PostForm("http://"+srv.HTTPAddr()+"/console/api/move-reason", url.Values{"destination": {"DLQ.q"}, "reason": {"late"}, "to": {step.to}})
		check(t, err)
		answer, err := io.ReadAll(response.Body)
		check(t, err)
		check(t, response.Body.Close())
		if !strings.Contains(string(answer), step.answer) {
			t.Errorf("got %s, want %s", answer, step.answer)
		}
	}
	for queue, want := range map[string]int64{"short": 100, "q": 700, "DLQ.q": 400} {
		(&tab{t: t, wire: wire}).holds(queue, want)
	}

	_, err = wire.Purge(t.Context(), "short")
	check(t, err)
	response, err := http.PostForm("http://"+srv.HTTPAddr()+"/console/api/move", url.Values{"destination": {"DLQ.q"}, "to": {"short"}})
	check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(t, err)
	if want := `{"count":100,"incomplete":{"code":"queue-full","text":"queue://short`; !strings.HasPrefix(string(answer), want) {
		t.Errorf("got %s, want it to begin with %s", answer, want)
	}
}
