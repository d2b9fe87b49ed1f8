package broker_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// Once a format is released its directory must never change, for it stands for what users have stored.
var rewriteFormat = flag.Bool("rewrite-format", false, "write testdata/format-1 afresh")

const (
	formatDirectory = "../../testdata/format-1"
	formatSettings  = `<queues><queue name="held" group-on-dead="hold"/></queues>
		<forward to="c" mode="store" destinations="outbound, topic://outbound"/>`
)

var formatUsers = users{"shop": `send=">" receive=">"`, "rival": `send=">" receive=">"`}.String()

// sendRaw is for bodies that the words of a request cannot say.
func (c *client) sendRaw(m protocol.Message) {
	r, requests := c.harness, []protocol.Request{{Command: protocol.Put, Message: m}}
	content := broker.Prepare(&requests[0], r.config)
	r.step(func() { r.broker.Submit(c.conn, requests, []string{content}) })
	r.settle()
	is(r.t, "the error", c.reply().Err, nil)
}

func everyHeader() protocol.Message {
	return protocol.Message{
		Destination: "queue://bestellingen.Fryslân/é", DeliveryMode: protocol.Persistent, Priority: protocol.Some(0), TimeToLive: 3 * time.Hour,
		Delay: protocol.Some(2 * time.Hour), CorrelationID: "c", ContentType: "application/xml", ReplyTo: "queue://answers", Key: "A-17",
		Group: "g", DuplicateID: "d", XHeaders: []protocol.XHeader{{Name: "n", Type: "int", Value: "7"}, {Name: "city", Value: " Leeuwarden "}},
		Body: "<order>pêches</order>", BodyKind: protocol.BodyXML,
	}
}

func namesOn(t *testing.T, disk *vfs.Memory) (vfs.Dir, []string) {
	dir, err := disk.Clone().Inspect("data")
	is(t, "the error", err, nil)
	names, _ := dir.List()
	return dir, names
}

func writeFormat(t *testing.T) {
	n := newNetwork(t, formatSettings, `<forward to="a" mode="store"/>`, "")
	a, b := n.brokers[0], n.brokers[1]
	has := func(matches func(name string) bool) bool {
		_, names := namesOn(t, a.disk.fs)
		return slices.ContainsFunc(names, matches)
	}
	c := a.connect()
	c.put("copied, copied.too", "old")
	c.nack(c.ok("GET", "destination=copied", "ack=client"))
	for has(func(name string) bool { return name == "0000000001.segment" }) {
		c.put("churn", strings.Repeat("x", 1000))
		c.ack(c.ok("GET", "destination=churn", "ack=client"))
	}
	c.ok("DEL", "destination=churn", "remove")

	n.connectAll()
	c.put("ids", b.connect().put("imported", "from afar").MessageID)
	n.settle()
	c.put("outbound", "in doubt")
	n.cut()
	c.put("topic://outbound", "for the link")

	a.reload(formatSettings + formatUsers)
	writeMessages(a.login("shop", "client-id=app"))
	for !has(func(name string) bool { return strings.HasSuffix(name, ".summary") }) {
		time.Sleep(10 * time.Millisecond)
	}
	a.step(a.broker.Shutdown)
	a.settle()
	dir, names := namesOn(t, a.disk.close())
	err := errors.Join(os.RemoveAll(formatDirectory), os.Mkdir(formatDirectory, 0o755))
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "spare" || name == "reserve" }) {
		file, _ := dir.Open(name)
		content, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
		err = errors.Join(err, os.WriteFile(filepath.Join(formatDirectory, name), content, 0o644))
	}
	is(t, "the error", err, nil)
}

func writeMessages(c *client) {
	c.sendRaw(everyHeader())
	c.sendRaw(protocol.Message{Destination: "bytes", Body: "\x00\xff", BodyKind: protocol.BodyBytes})
	c.ok("CREATE", "destination=empty")
	c.put("ordered", "second", "producer-id=p", "sequence=1")
	c.put("ids", c.put("ordered", "first", "priority=9", "producer-id=p", "sequence=2").MessageID)

	c.put("retried", "later", "time-to-live=3h")
	c.nack(c.ok("GET", "destination=retried", "ack=client"), "delay=1h")
	c.put("held", "dead", "group=g")
	c.put("held", "behind", "group=g")
	c.nack(c.ok("GET", "destination=held", "ack=client"), "dead", "reason=why")

	c.subscribe("topic://news.>, topic://more", "durable", "name=wide", "no-local", "selector=n > 1", "prefetch=0")
	c.subscribe("topic://news.a", "durable", "shared", "name=team", "prefetch=0")
	c.harness.login("root").put("topic://news.a, topic://more", "published", "@n=2")
}

func openFormat(t *testing.T) *harness {
	disk := vfs.NewMemory()
	dir, _ := disk.Lock("data")
	files, err := os.ReadDir(formatDirectory)
	for _, f := range files {
		content, readErr := os.ReadFile(filepath.Join(formatDirectory, f.Name()))
		file, _ := dir.Create(f.Name())
		_, writeErr := file.WriteAt(content, 0)
		err = errors.Join(err, readErr, writeErr)
	}
	is(t, "the error", errors.Join(err, dir.Close()), nil)

	report, err := store.Check("data", store.Options{FS: disk})
	is(t, "the error", err, nil)
	equal(t, "damage", report.Damage, nil)
	kinds := map[string]bool{}
	for key := range report.Values {
		kind, _, _ := strings.Cut(key, "/")
		kinds[kind] = true
	}
	equal(t, "kinds of value", slices.Sorted(maps.Keys(kinds)), strings.Fields("broker channel ids link-secret mark producer queue queues subscription"))

	r := newSeededHarness(t, 9, formatSettings+formatUsers)
	r.disk.close()
	r.start(disk)
	return r
}

// To add a kind of record, add it to writeFormat and here, and while format 1 is unreleased run
//
//	go test ./server/broker -run Format1 -rewrite-format
func TestFormat1OpensWhole(t *testing.T) {
	if *rewriteFormat {
		writeFormat(t)
	}
	r := openFormat(t)
	root := r.login("root")
	var counts []string
	for _, d := range root.ok("STATS").Stats.Destinations {
		if !strings.HasPrefix(d.Name, "topic://") && !strings.HasPrefix(d.Name, "subscription://@") {
			counts = append(counts, fmt.Sprint(d.Name, " ", d.Ready, d.Delayed, d.InFlight))
		}
	}
	equal(t, "ready, delayed and in flight", counts, []string{
		"queue://DLQ.held 1 0 0", "queue://bestellingen.Fryslân/é 0 1 0", "queue://bytes 1 0 0", "queue://copied 1 0 0", "queue://copied.too 1 0 0",
		"queue://empty 0 0 0", "queue://held 1 0 0", "queue://ids 2 0 0", "queue://imported 1 0 0", "queue://ordered 2 0 0", "queue://outbound 0 0 1",
		"queue://retried 0 1 0", "subscription://app/team 1 0 0", "subscription://app/wide 2 0 0",
	})
	checkFormatsMessages(t, root)
	checkFormatsSubscriptions(t, root)
	checkFormatsTimes(t, root)
}

func (c *client) first(destination string) protocol.Message {
	c.harness.t.Helper()
	return c.ok("BROWSE", "destination="+destination).Messages[0]
}

func checkFormatsMessages(t *testing.T, root *client) {
	r, ids := root.harness, root.ok("BROWSE", "destination=ids").Messages
	imported, ordered, binary := root.first("imported"), root.first("ordered"), root.first("bytes")
	is(t, "another broker's message", fmt.Sprint(imported.Body, imported.MessageID, imported.Via != ""), fmt.Sprint("from afar", ids[0].Body, true))
	is(t, "the first by priority", ordered.Body+ordered.MessageID, "first"+ids[1].Body)
	is(t, "bytes", fmt.Sprint(binary.Body, binary.BodyKind), fmt.Sprint("\x00\xff", protocol.BodyBytes))
	is(t, "deliveries before", fmt.Sprint(root.first("copied").DeliveryCount, root.first("copied.too").DeliveryCount, root.first("copied").Body), "2 1old")

	is(t, "a duplicate-id is known", root.put(everyHeader().Destination, "", "duplicate-id=d").Duplicate, true)
	r.login("rival").mayNot("PUT destination=ordered producer-id=p sequence=3")
	is(t, "a sequence is known", r.login("shop").put("ordered", "", "producer-id=p", "sequence=2").Duplicate, true)

	letter := root.first("DLQ.held")
	is(t, "a death", fmt.Sprint(letter.OriginalDestination, strings.Contains(letter.DeadReason, "why")), "queue://heldtrue")
	is(t, "a held group", root.ask("GET", "destination=held").Status, protocol.StatusEmpty)
	root.ok("MOVE", "destination=DLQ.held")
	is(t, "back in its old place", root.ok("GET", "destination=held").Body, "dead")

	links := root.ok("STATS").Stats.Links
	is(t, "the transfer and the publication that wait for the link", links[0].Waiting, 2)
	root.ok("KICK", "connection="+links[1].Connection)
	is(t, "the transfer in doubt", root.ok("GET", "destination=outbound").Body, "in doubt")
}

func checkFormatsSubscriptions(t *testing.T, root *client) {
	r := root.harness
	r.login("rival").mayNot("BROWSE destination=subscription://app/wide")
	team := r.login("rival")
	team.subscribe("topic://news.a", "durable", "shared", "name=team", "client-id=app")
	team.gets("published")

	shop := r.login("shop", "client-id=app")
	shop.put("topic://more", "local", "@n=2")
	root.put("topic://more", "unselected", "@n=1")
	shop.subscribe("topic://news.>, topic://more", "durable", "name=wide", "no-local", "selector=n > 1")
	got := shop.gets("published", "published")
	is(t, "their topics", got[0].Destination+" "+got[1].Destination, "topic://news.a topic://more")
}

func checkFormatsTimes(t *testing.T, root *client) {
	r, want := root.harness, everyHeader()
	want.Timestamp, want.DeliveryCount, want.State = r.now.Wall, 1, protocol.StateReady
	r.pass(90 * time.Minute)
	is(t, "ready after its retry delay", r.stats("queue://retried").Ready, 1)
	is(t, "still delayed", r.stats(want.Destination).Delayed, 1)
	r.pass(time.Hour)
	got := root.ok("BROWSE", "destination="+want.Destination, "key=A-17").Messages[0]
	want.MessageID = got.MessageID
	is(t, "every header", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))

	// One failure is on its record, so the next makes it wait.
	root.nack(root.ok("GET", "destination=copied", "ack=client"))
	is(t, "delayed by a second failure", r.stats("queue://copied").Delayed, 1)
	r.pass(time.Hour)
	is(t, "expired", r.stats("queue://retried").Expired+r.stats(want.Destination).Expired, 2)
}
