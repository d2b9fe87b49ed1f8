package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// allLoads is in the order of set-up. The stalled queues come first, so that the later loads find the body cache full.
// The two loads whose set-up goes stale come last.
//
// A load's rate of requests is the same at every size. What grows is the state behind each request, or the size of a burst.
var allLoads = []namedLoad{
	{"stalled-queues", stalledQueues},
	{"header-selectors", headerSelectors},
	{"unread-subscriptions", unreadSubscriptions},
	{"waiting-requests", waitingRequests},
	{"delayed-messages", delayedMessages},
	{"commit", commitWithFanOut},
	{"lost-consumer", lostConsumer},
	{"stats", statsOverManyQueues},
	{"large-frame", largeFrame},
	{"stale-replies", staleReplies},
	{"waiting-gets", waitingGets},
	{"virtual-topics", virtualTopics},
	{"one-key", oneKey},
	{"wildcard-gets", wildcardGets},
	{"still-backlog", stillBacklog},
	{"idle-transactions", idleTransactions},
	{"expiry", massExpiry},
}

func quietPut(destination, body string, headers ...string) []byte {
	return requestFrame("PUT", body, append(headers, "destination="+destination, "quiet")...)
}

func (c *rawConn) createQueues(n int, prefix string) {
	c.send(batchesOf(n, func(i int) []byte { return requestFrame("CREATE", "", fmt.Sprint("destination=", prefix, i), "quiet") }))
}

// subscribeWorkers makes the subscriptions worker = 0, worker = 1 and so on.
func (c *rawConn) subscribeWorkers(n int, queue string) {
	c.send(batchesOf(n, func(i int) []byte {
		return requestFrame("SUBSCRIBE", "", "destination="+queue, fmt.Sprint("selector=worker = ", i), "quiet")
	}))
}

// subscribeDurably makes durable subscriptions to topic://TOPIC with the names TOPIC.0, TOPIC.1 and so on, which take nothing.
func (c *rawConn) subscribeDurably(n int, topic string) {
	c.send(batchesOf(n, func(i int) []byte {
		return requestFrame("SUBSCRIBE", "", "destination=topic://"+topic, fmt.Sprint("name=", topic, ".", i), "durable", "prefetch=0", "quiet")
	}))
}

// Five queues whose consumers take nothing hold more than --memory, while another queue feeds many selectors.
func stalledQueues(l *load) {
	c, workers, backlog, count := l.connect(), l.connect(), l.scaled(16_000), l.scaled(500)
	for i := range 5 {
		queue := fmt.Sprint("stalled.", i)
		c.do("SUBSCRIBE", "destination="+queue, "prefetch=0")
		c.repeat(backlog, quietPut(queue, bodyOf(1000)))
	}
	workers.subscribeWorkers(count, "jobs")
	jobs := make([][]byte, count)
	for i := range jobs {
		jobs[i] = quietPut("jobs", bodyOf(2000), fmt.Sprint("@worker=", i))
	}
	l.every(20*time.Millisecond, func(i int) {
		c.write(jobs[i*7%count])
		workers.expect(delivered)
	})
	l.verify = func() { c.expectCount("stalled.*", "ready", 5*backlog) }
}

// Many workers poll past two large messages that are for somebody else.
func headerSelectors(l *load) {
	c := l.connect()
	c.repeat(2, quietPut("large", bodyOf(30<<20), "@worker=-1"))
	workers, gets := make([]*rawConn, l.scaled(60)), make([][]byte, l.scaled(60))
	for i := range workers {
		workers[i], gets[i] = l.connect(), requestFrame("GET", "", "destination=large", fmt.Sprint("selector=worker = ", i))
	}
	l.every(time.Second, func(int) {
		for i, worker := range workers {
			worker.write(gets[i])
		}
		for _, worker := range workers {
			worker.expect(emptyReply)
		}
	})
	l.verify = func() { c.expectCount("large", "ready", 2) }
}

// A large message waits for each of the many subscriptions of a connection that does not read.
func unreadSubscriptions(l *load) {
	const size = 10 << 20
	c, count := l.connect(), l.scaled(100)
	c.subscribeDurably(count, "files")
	c.do("UNSUBSCRIBE", "destination=topic://files")
	c.repeat(1, quietPut("topic://files", bodyOf(size)))
	var subscribe []byte
	for i := range count {
		subscribe = append(subscribe,
			requestFrame("SUBSCRIBE", "", "destination=topic://files", fmt.Sprint("name=files.", i), "durable", "ack=client", "prefetch=1", "quiet")...)
	}
	l.burst = func() { c.write(subscribe) }
	l.verify = func() {
		for range count {
			if got := len(c.expect(delivered)); got < size {
				l.fail("a delivery has %d bytes", got)
			}
		}
	}
}

// Each of many connections has 256 KiB of requests behind a GET that waits.
func waitingRequests(l *load) {
	var writes sync.WaitGroup // the server may leave the requests unread until the GET is answered
	l.b.Cleanup(writes.Wait)
	c, conns := l.connect(), make([]*rawConn, l.scaled(1000))
	for i := range conns {
		conns[i] = l.connect()
		conns[i].write(requestFrame("GET", "", "destination=awaited", "wait=1h"))
	}
	c.awaitCount("awaited", "consumers", len(conns))
	const each = 32
	requests := append(bytes.Repeat(quietPut("topic://unheard", bodyOf(8<<10)), each), pingFrame...)
	l.burst = func() {
		for _, conn := range conns {
			writes.Go(func() { conn.write(requests) })
		}
	}
	l.verify = func() {
		c.expectCount("topic://unheard", "received", 0)
		c.repeat(len(conns), quietPut("awaited", bodyOf(1)))
		writes.Wait()
		for _, conn := range conns {
			conn.expect("<status>OK</status><command>GET<")
			conn.expect(pingReply)
		}
		c.expectCount("topic://unheard", "received", each*len(conns))
	}
}

// Many delayed messages arrive in a queue that has 300 consumers with selectors.
func delayedMessages(l *load) {
	const workers = 300
	c, count := l.connect(), l.scaled(50_000)
	l.connect().subscribeWorkers(workers, "delayed")
	messages := batchesOf(count, func(i int) []byte {
		return quietPut("delayed", bodyOf(100), "delay=1h", fmt.Sprint("@worker=", i%workers))
	})
	l.burst = func() { c.send(messages) }
	l.verify = func() {
		c.expectCount("delayed", "consumers", workers)
		c.expectCount("delayed", "delayed", count)
	}
}

// One COMMIT publishes to 1,000 durable subscriptions.
func commitWithFanOut(l *load) {
	const subscriptions = 1000
	c, count := l.connect(), l.scaled(2000)
	c.subscribeDurably(subscriptions, "prices")
	l.burst = func() {
		c.do("BEGIN", "transaction=t")
		c.repeat(count, quietPut("topic://prices", bodyOf(100), "transaction=t"))
		c.do("COMMIT", "transaction=t")
	}
	l.verify = func() {
		for i := range subscriptions {
			c.expectCount(fmt.Sprint("subscription://prices.", i), "ready", count)
		}
	}
}

// A consumer hangs up with many unacknowledged deliveries.
func lostConsumer(l *load) {
	c, consumer, count := l.connect(), l.connect(), l.scaled(500_000)
	c.repeat(count, quietPut("lost", bodyOf(1)))
	consumer.do("SUBSCRIBE", "destination=lost", "ack=client", fmt.Sprint("prefetch=", count))
	for range count {
		consumer.expect(delivered)
	}
	c.expectCount("lost", "in-flight", count)
	l.burst = func() {
		consumer.Close()
		c.awaitCount("lost", "ready", count)
	}
}

func statsOverManyQueues(l *load) {
	c, count := l.connect(), l.scaled(100_000)
	c.createQueues(count, "many.")
	l.every(3*time.Second, func(int) {
		if got := bytes.Count(c.do("STATS"), []byte(`"queue://many.`)); got != count {
			l.fail("STATS lists %d of the %d queues", got, count)
		}
	})
}

// The payload of one frame is a large XML document of small elements.
func largeFrame(l *load) {
	const order = `<order id="17"><item>pears</item></order>`
	c := l.connect()
	frame := requestFrame("PUT", "<payload><orders>"+strings.Repeat(order, l.scaled(28<<20)/len(order))+"</orders></payload>", "destination=documents")
	l.every(3*time.Second, func(int) {
		c.write(frame)
		c.expect(okReply)
		c.do("DEL", "destination=documents")
	})
	l.verify = func() { c.expectCount("documents", "received", l.rounds) }
}

// Replies are fetched by correlation id from a shared queue in which unclaimed ones lie.
func staleReplies(l *load) {
	c, count, body := l.connect(), l.scaled(100_000), bodyOf(1000)
	c.send(batchesOf(count, func(i int) []byte { return quietPut("replies", body, fmt.Sprint("correlation-id=old-", i)) }))
	l.every(20*time.Millisecond, func(i int) {
		id := fmt.Sprint("new-", i)
		c.write(append(quietPut("replies", bodyOf(100), "correlation-id="+id),
			requestFrame("GET", "", "destination=replies", "selector=JMSCorrelationID = '"+id+"'", "wait=1m")...))
		c.expect(">" + id + "<")
	})
	l.verify = func() { c.expectCount("replies", "ready", count) }
}

// Many GETs wait on one subscription.
func waitingGets(l *load) {
	c, count := l.connect(), l.scaled(20_000)
	c.do("SUBSCRIBE", "destination=polled", "subscription=s", "prefetch=0")
	gets := batchesOf(count, func(i int) []byte {
		return requestFrame("GET", "", "subscription=s", "wait=1h", fmt.Sprint("request-id=", i))
	})
	l.burst = func() { c.send(gets) }
	l.verify = func() {
		l.connect().repeat(count, quietPut("polled", bodyOf(1)))
		for range count {
			c.expect("<status>OK</status><command>GET<")
		}
	}
}

// Each of many virtual topics has one queue, and gets its first message.
func virtualTopics(l *load) {
	c, count := l.connect(), l.scaled(10_000)
	c.createQueues(count, "Consumer.A.VirtualTopic.t")
	messages := batchesOf(count, func(i int) []byte { return quietPut(fmt.Sprint("topic://VirtualTopic.t", i), bodyOf(1)) })
	l.burst = func() { c.send(messages) }
	l.verify = func() { c.expectCount("Consumer.A.VirtualTopic.*", "ready", count) }
}

// Messages of two priorities in turn all have one key.
func oneKey(l *load) {
	c, pairs := l.connect(), l.scaled(100_000)
	pair := slices.Concat(quietPut("keyed", bodyOf(1), "key=k", "priority=4"), quietPut("keyed", bodyOf(1), "key=k", "priority=9"))
	l.burst = func() { c.repeat(pairs, pair) }
	l.verify = func() { c.expectCount("keyed", "ready", 2*pairs) }
}

// A GET's wildcard matches many queues, of which only the newest has a message.
func wildcardGets(l *load) {
	c, count := l.connect(), l.scaled(10_000)
	c.createQueues(count, "wild.")
	last := fmt.Sprint("wild.", count-1)
	requests := append(quietPut(last, bodyOf(100)), requestFrame("GET", "", "destination=wild.*", "wait=1m")...)
	l.every(20*time.Millisecond, func(int) {
		c.write(requests)
		c.expect(last + "<")
	})
}

// A backlog lies still while 20 MB a second pass through another queue. The set-up leaves as much garbage
// in the journal as the backlog is large, so that compaction has work to do.
func stillBacklog(l *load) {
	const perRound = 40
	c, count, flow := l.connect(), l.scaled(10_000), quietPut("flow", bodyOf(50_000))
	c.repeat(count, quietPut("still", bodyOf(50_000)))
	pass := func(messages int) {
		c.repeat(messages, flow)
		c.do("DEL", "destination=flow")
	}
	pass(count)
	var peak int64
	l.every(100*time.Millisecond, func(int) {
		pass(perRound)
		peak = max(peak, directoryBytes(l.leader.Dir))
	})
	l.verify = func() {
		c.expectCount("still", "ready", count)
		c.expectCount("flow", "received", count+perRound*l.rounds)
		l.b.ReportMetric(float64(peak)/1e6, "peak-disk-MB")
	}
}

// directoryBytes passes over the files that go while it reads.
func directoryBytes(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

// Four transactions are filled to max-transaction-bytes and left open, and another client's must still commit.
func idleTransactions(l *load) {
	const large, small = 64 << 10, 64
	for i := range 4 {
		holder, accepted := l.connect(), 0
		holder.do("BEGIN", "transaction=t")
		for _, size := range []int{large, small} {
			put := requestFrame("PUT", bodyOf(size), "destination=uncommitted", "transaction=t")
			for holder.write(put); bytes.Contains(holder.read(), []byte(okReply)); holder.write(put) {
				accepted += size
			}
		}
		// The server may refuse the later transactions sooner, to keep room for other clients.
		if i == 0 && accepted < l.maxTransactionBytes()-large {
			l.fail("a transaction took only %d bytes", accepted)
		}
	}
	c := l.connect()
	requests := slices.Concat(requestFrame("BEGIN", "", "transaction=t", "quiet"),
		quietPut("committed", bodyOf(1000), "transaction=t"), requestFrame("COMMIT", "", "transaction=t"))
	l.every(100*time.Millisecond, func(int) {
		c.write(requests)
		c.expect("<status>OK</status><command>COMMIT<")
	})
	l.verify = func() {
		c.expectCount("uncommitted", "received", 0)
		c.expectCount("committed", "ready", l.rounds)
	}
}

// A backlog expires into a dead-letter queue all at once, half a second into the measurement.
func massExpiry(l *load) {
	const parts = 100
	c, perPart := l.connect(), l.scaled(500_000/parts)
	began := time.Now()
	c.repeat(perPart*parts/10, quietPut("trial", bodyOf(1), "time-to-live=1h"))
	l.startAt = time.Now().Add(time.Second + 20*time.Since(began)) // twice the time that the backlog should take to send
	c.do("DEL", "destination=trial")
	expiry := l.startAt.Add(500 * time.Millisecond)
	for range parts {
		c.repeat(perPart, quietPut("expiring", bodyOf(1), fmt.Sprint("time-to-live=", max(1, time.Until(expiry).Milliseconds()))))
	}
	c.do("SUBSCRIBE", "destination=expiring", "prefetch=0")
	l.burst = func() {
		if late := time.Since(expiry); late > 0 {
			l.fail("the messages began to expire %v before the measurement", late)
		}
		c.awaitCount("DLQ.expiring", "ready", perPart*parts)
	}
}
