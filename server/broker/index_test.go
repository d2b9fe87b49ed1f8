package broker_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

func numbered(i int) []string { return []string{fmt.Sprint("@n=", i), "@kind=job"} }

func TestConsumersTakeTurnsWhetherOrNotAnIndexServesThem(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "unwanted")
	r.connect().subscribe("q", "selector=n > 100")
	var consumers []*client
	for _, selector := range []string{"kind = 'job'", "n >= 0", "kind = 'job'", "kind IN ('job', 'task') AND n >= 0"} {
		consumers = append(consumers, r.connect())
		consumers[len(consumers)-1].subscribe("q", "selector="+selector)
	}
	for i := range 40 {
		c.put("q", "x", numbered(i)...)
	}
	for i, consumer := range consumers {
		is(t, fmt.Sprint("the share of consumer ", i), len(consumer.pushes), 10)
	}
}

func TestAnIndexPassesToTheNextExclusiveConsumer(t *testing.T) {
	r := newHarness(t, "")
	c, plain, first, second := r.connect(), r.connect(), r.connect(), r.connect()
	plain.subscribe("q", "selector=n = 1")
	first.subscribe("q", "exclusive", "selector=n = 1")
	second.subscribe("q", "exclusive", "selector=n = 1")
	c.put("q", "a", "@n=1")
	first.gets("a")
	first.hangUp()
	second.ack(second.gets("a")...)
	c.put("q", "b", "@n=1")
	plain.gets()
	second.hangUp()
	plain.gets("b")
}

func TestConsumersShareTheReadsOfAnIndexAndOutliveItsReader(t *testing.T) {
	r := newHarness(t, "")
	r.config.MemoryBytes = 0
	r.connect().putMany("q", 1000, numbered)
	reader, a, b := r.connect(), r.connect(), r.connect()
	for i, c := range []*client{reader, a, b} {
		c.send("GET", "destination=q", fmt.Sprint("selector=n = ", 997+i))
	}
	is(t, "jobs", len(r.jobs), 1)
	r.jobs = nil // as the server drops the job of a closed connection
	reader.hangUp()
	is(t, "bodies", a.reply().Body+" "+b.reply().Body, "998 999")
	is(t, "reads: one to file each message, and two for each GET", r.reads, 1000+4)
}

func TestIndexesAreFewAndGoWhenUnused(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	var headers []string
	for i := range 12 {
		headers = append(headers, fmt.Sprintf("@h%d=1", i))
	}
	c.putMany("q", 10, func(int) []string { return headers })
	c.ok("GET", "destination=q", "selector=h0 > 0")
	is(t, "filed without an equality", r.broker.FiledEntries(), 0)
	c.subscribe("q", "selector=h0 = 2")
	for i := range headers {
		is(t, "listed", len(r.browse("q", fmt.Sprintf("selector=h%d = 1", i))), 9)
	}
	is(t, "filed in eight indexes", r.broker.FiledEntries(), 8*9)
	r.pass(2 * time.Minute)
	is(t, "filed for the subscriber", r.broker.FiledEntries(), 9)
	c.hangUp()
	r.pass(2 * time.Minute)
	is(t, "filed in the end", r.broker.FiledEntries(), 0)
}

func TestAQueueKeepsTwoIndexesWhenAllAreTooLarge(t *testing.T) {
	r := newHarness(t, "")
	r.broker.SetMaxFiledEntries(100)
	c, third := r.connect(), r.connect()
	c.subscribe("q", "selector=n = -1")
	c.subscribe("q", "selector=kind = 'none'")
	third.subscribe("q", "selector=kind = 'job' AND n IN ('5', '99')")
	c.putMany("q", 100, numbered)
	third.gets("5", "99")
	is(t, "listed", len(r.browse("q", "selector=JMSPriority = 4")), 100)
	is(t, "filed", r.broker.FiledEntries(), 2*100)
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestADelayedMessageTakesNoMemoryForEachSelectorConsumer(t *testing.T) {
	const messages = 1000
	r := newHarness(t, "")
	c, consumers := r.connect(), r.connect()
	for i := range 300 {
		consumers.subscribe("q", fmt.Sprint("selector=n < -", i), fmt.Sprint("subscription=", i))
	}
	c.putMany("q", messages, func(int) []string { return []string{"delay=1s", "@n=-1"} })
	c.put("q", "passed by every cursor")
	consumers.ok("STOP")
	before := liveBytes()
	r.pass(time.Second + time.Millisecond)
	if each := (liveBytes() - before) / messages; each > 500 {
		t.Errorf("a message took %d more bytes when its delay ended", each)
	}
	consumers.ok("START", "subscription=0")
	consumers.gets(numbers(100)...)
}

func TestALongListOfValuesTakesNoMemoryForEachDestination(t *testing.T) {
	const destinations = 100
	selector := "selector=n IN ('" + strings.Join(numbers(256), "', '") + "')"
	for _, kind := range []string{"queue", "topic"} {
		r := newHarness(t, "")
		c, consumer := r.connect(), r.connect()
		var names []string
		for _, number := range numbers(destinations) {
			names = append(names, kind+"://d."+number)
			c.put(names[len(names)-1], "unwanted")
		}
		source := strings.Join(names, ",")
		if kind == "queue" {
			source = "d.>"
		}
		before := liveBytes()
		consumer.subscribe(source, selector)
		if each := (liveBytes() - before) / destinations; each > 8<<10 {
			t.Errorf("the consumer took %d bytes for each %s", each, kind)
		}
		for _, name := range []string{names[0], names[destinations-1]} {
			c.put(name, "other", "@n=256")
			c.put(name, "wanted", "@n=7")
			consumer.gets("wanted")
		}
	}
}
