package client_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

const smallQueues = `<config><queues><queue name="small.>" max-messages="1"/></queues></config>`

func TestEveryHeaderArrives(t *testing.T) {
	_, c := start(t, "")
	sent := client.Message{
		Body:          "two <crates> & é ]]>\r\n",
		Headers:       []client.Header{{Name: "region", Value: " N&L "}, {Name: "n", Type: "int", Value: "7"}},
		DeliveryMode:  protocol.NonPersistent,
		Priority:      new(0),
		TimeToLive:    time.Hour,
		Delay:         time.Millisecond,
		Key:           "A-17",
		Group:         "g",
		DuplicateID:   "d",
		ContentType:   "text/plain",
		CorrelationID: "c",
		ReplyTo:       "queue://answers",
	}
	receipt, err := c.Put(c.ctx, "q", sent)
	check(t, err)

	want := sent
	want.ID, want.Timestamp, want.Destination, want.DeliveryCount = receipt.ID, receipt.Timestamp, "queue://q", 1
	if got := c.get("q").Message; !reflect.DeepEqual(got, want) || receipt.ID == "" || got.Header("n") != "7" {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestBodiesArriveByteForByte(t *testing.T) {
	_, c := start(t, "")
	bodies := []string{"", " ", "\x00\xff\x1b", "</body></message>", strings.Repeat("<é>", 1<<19)}
	c.put("q", bodies...)
	for _, want := range bodies {
		if got := c.get("q").Body; got != want {
			t.Errorf("got %.40q; want %.40q", got, want)
		}
	}
}

func TestAMessageThatCannotBeSentIsRefusedByItsCode(t *testing.T) {
	_, c := start(t, "")
	for code, m := range map[protocol.Code]client.Message{
		protocol.BadHeader:      {Priority: new(12)},
		protocol.BadXML:         {Body: "<a></payload>", BodyKind: protocol.BodyXML},
		protocol.BadDestination: {ReplyTo: "a..b"},
		protocol.TooLarge:       {Key: strings.Repeat("k", 70000)},
	} {
		_, err := c.Put(c.ctx, "q", m)
		wantError(t, err, code)
	}
	c.put("q", "good")
	wantBodies(t, c.bodies("q"), "good")
}

func TestARefusalInAPipelineStopsNothingBehindIt(t *testing.T) {
	_, c := start(t, smallQueues)
	c.put("small.q", "first")
	var refused []*client.Pending
	for i, body := range numbers(300) {
		c.putAsync("q", client.Message{Body: body})
		if i%30 < 2 {
			refused = append(refused, c.putAsync("small.q", client.Message{}))
		}
	}
	wantError(t, c.Flush(c.ctx), protocol.QueueFull)
	check(t, c.Flush(c.ctx))
	for _, pending := range refused {
		_, err := pending.Wait(c.ctx)
		wantError(t, err, protocol.QueueFull)
	}
	wantBodies(t, c.bodies("q"), numbers(300)...)
}

func TestAFrameOverTheLimitFailsAloneThoughItEndsTheConnection(t *testing.T) {
	_, c := start(t, `<config><limits max-frame="64KiB"/></config>`)
	huge := client.Message{Body: strings.Repeat("x", 4<<20)}
	c.putAsync("q", client.Message{Body: "a"})
	pending := c.putAsync("q", huge)
	c.putAsync("q", client.Message{Body: "b"})
	_, err := pending.Wait(c.ctx)
	wantError(t, err, protocol.TooLarge)

	tx := c.Begin()
	check(t, tx.Put("q", huge))
	wantError(t, tx.Commit(c.ctx), protocol.TooLarge)
	_, err = c.Get(c.ctx, "q", &client.GetOptions{Filter: client.Filter{Key: huge.Body}})
	wantError(t, err, protocol.TooLarge)
	wantBodies(t, c.bodies("q"), "a", "b")
}

func TestADuplicateIDStoresOnceAndTheNextSendGoesOn(t *testing.T) {
	_, c := start(t, "")
	first := c.putAsync("q", client.Message{Body: "a", DuplicateID: "d"})
	second := c.putAsync("q", client.Message{Body: "a again", DuplicateID: "d"})
	c.put("q", "b")
	one, _ := first.Wait(c.ctx)
	two, _ := second.Wait(c.ctx)
	if one.Duplicate || !two.Duplicate || one.ID != two.ID {
		t.Errorf("receipts %+v and %+v", one, two)
	}
	wantBodies(t, c.bodies("q"), "a", "b")
}

func TestPutAsyncKeepsItsOwnCopyOfTheHeaders(t *testing.T) {
	_, c := start(t, "")
	m := client.Message{Headers: []client.Header{{Name: "n", Value: "before"}}, Priority: new(1)}
	c.putAsync("q", m)
	m.Headers[0].Value, *m.Priority = "after", 2
	if d := c.get("q"); d.Header("n") != "before" || *d.Priority != 1 {
		t.Errorf("got %+v", d.Message)
	}
}

func TestConcurrentSendersKeepTheirOwnOrder(t *testing.T) {
	srv, _ := start(t, "")
	c := dial(t, srv.Addr(), &client.Options{Window: 3})
	var senders sync.WaitGroup
	for _, queue := range numbers(8) {
		senders.Go(func() {
			for _, body := range numbers(25) {
				if _, err := c.Put(c.ctx, queue, client.Message{Body: body}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	for _, queue := range numbers(8) {
		wantBodies(t, c.bodies(queue), numbers(25)...)
	}
}

func TestAFullWindowHoldsTheSenderBack(t *testing.T) {
	srv, direct := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), &client.Options{Window: 2})
	p.dropReplies.Store(true)
	c.putAsync("q", client.Message{Body: "a"})
	c.putAsync("q", client.Message{Body: "b"})

	brief, cancel := context.WithTimeout(c.ctx, 20*time.Millisecond)
	defer cancel()
	_, err := c.PutAsync(brief, "q", client.Message{Body: "c"})
	wantError(t, err, context.DeadlineExceeded)
	if errors.Is(err, client.ErrUnknownOutcome) {
		t.Error("what was never sent has a known outcome")
	}
	p.cut()
	check(t, c.Flush(c.ctx))
	wantBodies(t, direct.bodies("q"), "a", "b")
}

func TestACancelledPutSaysWhetherItWasSent(t *testing.T) {
	srv, direct := start(t, "")
	p := startProxy(t, srv.Addr())
	c := dial(t, p.addr(), nil)

	p.dropReplies.Store(true)
	ctx, cancel := context.WithCancel(c.ctx)
	result := make(chan error)
	go func() {
		_, err := c.Put(ctx, "q", client.Message{Body: "sent"})
		result <- err
	}()
	testwait.Until(t, "the message", func() bool { return direct.stats("q").Ready == 1 })
	cancel()
	err := <-result
	wantError(t, err, client.ErrUnknownOutcome)
	wantError(t, err, context.Canceled)

	p.down.Store(true)
	p.cut()
	testwait.Until(t, "the client to notice", func() bool {
		brief, cancel := context.WithTimeout(c.ctx, 5*time.Millisecond)
		defer cancel()
		return strings.Contains(c.Ping(brief).Error(), "reconnecting")
	})
	brief, cancel := context.WithTimeout(c.ctx, 20*time.Millisecond)
	defer cancel()
	_, err = c.Put(brief, "q", client.Message{Body: "never sent"})
	wantError(t, err, context.DeadlineExceeded)
	if errors.Is(err, client.ErrUnknownOutcome) {
		t.Error("what was never sent has a known outcome")
	}

	p.down.Store(false)
	c.put("q", "later")
	wantBodies(t, direct.bodies("q"), "sent", "later")
}

func TestCloseWaitsForConfirmationsAndThenRefuses(t *testing.T) {
	srv, c := start(t, "")
	for _, body := range numbers(500) {
		c.putAsync("q", client.Message{Body: body})
	}
	check(t, c.Close())
	check(t, c.Close())
	_, err := c.Put(c.ctx, "q", client.Message{})
	wantError(t, err, client.ErrClosed)
	wantError(t, c.Ping(c.ctx), client.ErrClosed)
	wantBodies(t, dial(t, srv.Addr(), nil).bodies("q"), numbers(500)...)
}

func TestAnXMLBodyMayBeTheBytesOfAFileAndKeepsItsDoctype(t *testing.T) {
	_, c := start(t, "")
	const latin1, doctype = "<?xml version='1.0' encoding='ISO-8859-1'?>\n", "<!DOCTYPE a [<!ENTITY e 'é'>]><a>&e;</a>"
	for body, want := range map[string]string{
		latin1 + "<a>\xe9</a>":                            "<a>é</a>",
		"\xff\xfe<\x00a\x00/\x00>\x00":                    "<a/>",
		latin1 + strings.Replace(doctype, "é", "\xe9", 1): doctype,
		"<!-- a -->" + doctype:                            "<!-- a -->" + doctype,
	} {
		_, err := c.Put(c.ctx, "q", client.Message{Body: body, BodyKind: protocol.BodyXML})
		check(t, err)
		if got := c.get("q"); got.Body != want || got.ContentType != "application/xml" {
			t.Errorf("%q arrives as %q, of the type %q", body, got.Body, got.ContentType)
		}
	}
}
