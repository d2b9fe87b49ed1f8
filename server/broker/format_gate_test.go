package broker_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/store"
)

// Fields that no version knows.
const (
	skippableFields = "\xbf\x05later\xff\x07"
	requiredField   = "\x7f\x01x"
)

var newerHome = homeIdentity{name: "home", channel: "c", version: linkwire.NewestVersion + 1}

// load is a start on what the harness has stored, and the changes that edit adds to that.
func (r *harness) load(cluster broker.Cluster, edit func(*store.Batch)) (err error) {
	var batch store.Batch
	edit(&batch)
	r.disk.Append(&batch, true)
	r.disk = openDisk(r.t, r.disk.close())
	r.broker, err = broker.Load(r.disk.journal, broker.Options{
		Config: r.config, Users: auth.NewUsers(nil), Log: r.disk, Scratch: r.disk.scratch, Cluster: cluster, Logger: slog.New(slog.DiscardHandler),
	}, r.now)
	if err == nil {
		r.step(r.broker.Tick)
		r.settle()
	}
	return err
}

func TestAStartSkipsWhatItMayAndRefusesTheRestByName(t *testing.T) {
	for where, write := range map[string]func(b *store.Batch, fields string){
		"a stored message in queue://q": func(b *store.Batch, fields string) { b.Put(1, []byte(fields), "\x01\x00", []uint32{1}) },
		"stored message in queue://q": func(b *store.Batch, fields string) {
			b.Put(1, nil, "\x01\x00", []uint32{1})
			b.Mark(1, []byte("\x01\x01"+fields))
		},
		`"subscription/9"`: func(b *store.Batch, fields string) { b.Set("subscription/9", "\x02\x01s\x03\x09topic://t"+fields) },
		`"mark/m"`:         func(b *store.Batch, fields string) { b.Set("mark/m", "\x01\x01"+fields) },
		`"channel/c"`:      func(b *store.Batch, fields string) { b.Set("channel/c", "\x00"+fields) },
	} {
		for fields, want := range map[string]string{skippableFields: "<nil>", requiredField: where + ": field 127 is required"} {
			r := newHarness(t, "")
			r.connect().ok("CREATE", "destination=q")
			if err := r.load(nil, func(b *store.Batch) { write(b, fields) }); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s with %q: got %v", where, fields, err)
			}
		}
	}
	for key, want := range map[string]string{
		"schedule/1": `"schedule/1": its kind is unknown`, "broker/x": `"broker/x": its kind is unknown`, "ids/x": `"ids/x": its kind is unknown`,
		"subscription/9": "has no topic",
	} {
		if err := newHarness(t, "").load(nil, func(b *store.Batch) { b.Set(key, "") }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestUnreadableContentIsSetAsideAndKept(t *testing.T) {
	for content, cause := range map[string]string{
		requiredField + "\x01\x00body": "field 127 is required", "\x01\x09body": "the number 9", "\x02\x07\x01\x00": "the number 7",
		"\x06\x7fshort": "cut short", "\x06\x01c": "no body",
	} {
		r := newHarness(t, "")
		c := r.connect()
		c.put("q", "sound")
		is(t, "the error", r.load(nil, func(b *store.Batch) { b.Put(1, []byte("\x01\x01\x03\x09"), content, []uint32{1}) }), nil)
		c = r.connect()
		is(t, "listed", len(c.ok("BROWSE", "destination=q").Messages), 2)
		c.refused(protocol.InUse, "DEL", "destination=q", "selector=JMSPriority = 9")
		is(t, "the message behind it", c.ok("GET", "destination=q").Body, "sound")

		c.put("DLQ.q", "another")
		c.subscribe("DLQ.q")
		r.pass(time.Hour)
		c.ack(c.gets("another")[0])
		r.restart()
		letter := r.connect().first("DLQ.q")
		is(t, letter.DeadReason+" names "+cause, strings.Contains(letter.DeadReason, cause), true)
		var kept []string
		is(t, "the error", r.disk.journal.Entries(func(e store.Entry) error {
			body, err := r.disk.journal.Reader().Read(e.ID)
			kept = append(kept, body)
			return err
		}), nil)
		equal(t, "stored", kept, []string{content})
	}
}

func TestASelectorDoesNotPassOverUnreadableContent(t *testing.T) {
	r := newHarness(t, "")
	r.connect().put("q", "sound")
	is(t, "the error", r.load(nil, func(b *store.Batch) { b.Put(1, []byte("\x01\x01\x03\x09"), "\x06\x7fshort", []uint32{1}) }), nil)
	c := r.connect()
	c.refused(protocol.InUse, "BROWSE", "destination=q", "selector=JMSPriority > 0")
	is(t, "the message behind it", c.ok("GET", "destination=q", "selector=JMSPriority > 0").Body, "sound")
	reason := c.first("DLQ.q").DeadReason
	is(t, reason+" names the cause", strings.Contains(reason, "cut short"), true)
}

func TestSkippedFieldsRaiseTheFormatAndStayWithTheirMessage(t *testing.T) {
	r := newHarness(t, "")
	home := r.dialIn(newerHome)
	is(t, "the link's version", home.version, linkwire.NewestVersion)
	home.carry(linkwire.Transfer, "", protocol.Message{Body: "plain"})
	is(t, "the format", r.disk.journal.Format(), store.FirstFormat)
	home.carry(linkwire.Transfer, "", protocol.Message{Body: "newer", Extensions: skippableFields})
	is(t, "the format", r.disk.journal.Format(), store.SkippableFieldsFormat)

	r.crash()
	c := r.connect()
	c.ok("GET", "destination=q")
	c.nack(c.ok("GET", "destination=q", "ack=client"), "dead")
	c.ok("MOVE", "destination=DLQ.q", "to=moved")
	r.crash()
	got := r.connect().ok("GET", "destination=moved")
	is(t, "the message", got.Body+got.Extensions, "newer"+skippableFields)
}

// mixedCluster is a cluster with a node that reads only the first format, until it is upgraded.
type mixedCluster struct {
	broker.Cluster
	upgraded bool
}

func (c *mixedCluster) CheckFormat(store.Format) error {
	if c.upgraded {
		return nil
	}
	return errors.New("the node b runs an older womp")
}

func TestAClusterRefusesWhatNeedsAFormatUntilEveryNodeReadsIt(t *testing.T) {
	r, cluster := newHarness(t, ""), &mixedCluster{}
	transfer := func(m protocol.Message) *linkwire.Control {
		is(t, "the error", r.load(cluster, func(*store.Batch) {}), nil)
		home := r.dialIn(newerHome)
		home.carry(linkwire.Transfer, "", m)
		return home.last()
	}
	newer := protocol.Message{Body: "newer", Extensions: skippableFields}
	is(t, "a plain message", transfer(protocol.Message{Body: "plain"}).Verb, linkwire.Stored)
	if f := transfer(newer); f.Verb != linkwire.Refused || f.Has(linkwire.Dead) || !strings.Contains(f.Reason, "format 2") || !strings.Contains(f.Reason, "node b") {
		t.Errorf("got %+v", f)
	}
	subscriber := r.connect()
	subscriber.subscribe("topic://t")
	r.dialIn(newerHome).carry(linkwire.Publish, "", protocol.Message{Destination: "topic://t", Body: "news", Extensions: skippableFields})
	is(t, "a publication's fields", subscriber.gets("news")[0].Extensions, "")
	is(t, "the format", r.disk.journal.Format(), store.FirstFormat)

	cluster.upgraded = true
	is(t, "after the upgrade", transfer(newer).Verb, linkwire.Stored)
	cluster.upgraded = false
	is(t, "once the format is raised", transfer(newer).Verb, linkwire.Stored)
	r.holds("q", "plain", "newer", "newer")
}
