//go:build unix

package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store/vfs"
)

// Each write of a node carries this much beside the requests that share it. The margin on the disk pays for that.
const (
	journalFramingBytes = 400 // a frame's header, and the position in Raft's log with its three members
	logFramingBytes     = 56  // the headers of an entry
)

var quotedPrice = regexp.MustCompile(`needs (\d+) bytes`)

// A pricedRequest sends messages with a marker, which is a text of constant length, in a body. It has the same price at every call.
type pricedRequest func(ctx context.Context, conn *client.Client, marker string) error

var pricedRequests = map[string]pricedRequest{
	"a small message": func(ctx context.Context, conn *client.Client, marker string) error {
		_, err := conn.Put(ctx, "plain", client.Message{Body: marker})
		return err
	},
	"a large message that may expire": func(ctx context.Context, conn *client.Client, marker string) error {
		_, err := conn.Put(ctx, "expiring", client.Message{Body: marker + strings.Repeat("x", 100<<10), TimeToLive: time.Hour})
		return err
	},
	"a new queue, a key and a duplicate id": func(ctx context.Context, conn *client.Client, marker string) error {
		long := marker + strings.Repeat("n", 200)
		_, err := conn.Put(ctx, long, client.Message{Body: marker, Key: long, DuplicateID: long})
		return err
	},
	"a transaction on two queues": func(ctx context.Context, conn *client.Client, marker string) error {
		return commit(ctx, conn, slices.Repeat([]string{marker}, 20), "plain", "second")
	},
	"a transaction with a fan-out": func(ctx context.Context, conn *client.Client, marker string) error {
		return commit(ctx, conn, slices.Repeat([]string{marker}, 20), longTopic)
	},
}

// checkPrices learns the price of each request from its refusal by full disks. It then gives the disks room, and
// checks that on every node the request adds no more than that price to Raft's log, and no more to the journal.
func (tr *combinedTrial) checkPrices(conn *client.Client) {
	markers := 0
	newMarker := func() string {
		markers++
		return fmt.Sprintf("marker%06d", markers)
	}
	prices := map[string]int64{}
	for name, request := range pricedRequests {
		testwait.Until(tr.t, "the price of "+name, func() bool {
			tr.takeFreeSpace()
			prices[name] = priceIn(request(testContext(tr.t), conn, newMarker()))
			return prices[name] > 0
		})
	}
	for _, h := range tr.hosts {
		h.disk().SetCapacity(1 << 30)
	}
	tr.awaitAllVoting()
	for name, request := range pricedRequests {
		// Compaction's copies, or an election, may share the writes of a request. An underpriced request is over at every try.
		var excess error
		for range 5 {
			excess = checkWrites(tr.measureWrites(conn, request, newMarker), prices[name])
			if excess == nil {
				break
			}
		}
		if excess != nil {
			tr.t.Errorf("%s: %v", name, excess)
		}
	}
}

// checkExpiryWithoutRoom lets messages expire into a dead-letter queue while the disks have no room, and checks that the
// records of that wait. The disks stay just short of full, so that a write that should have waited succeeds and is counted.
func (tr *combinedTrial) checkExpiryWithoutRoom(conn *client.Client) {
	const messages, freeBytes, leastRecordBytes = 500, 128 << 10, 20
	t := tr.t
	testwait.Until(t, "a confirmation", func() bool {
		tx := conn.Begin()
		for range messages {
			_ = tx.Put("expiring", client.Message{Body: "x", TimeToLive: time.Hour}) // Commit fails too
		}
		return tx.Commit(testContext(t)) == nil
	})
	meters := map[*node]*writeMeter{}
	for n, h := range tr.hosts {
		disk, meter := h.disk(), &writeMeter{}
		meters[n] = meter
		disk.SetCapacity(disk.Used() + freeBytes)
		h.intercept(func(call vfs.Call) {
			disk.SetCapacity(disk.Used() + freeBytes)
			meter.observe(call)
		})
	}
	testwait.Until(t, "a refusal", func() bool { return priceIn(pricedRequests["a small message"](testContext(t), conn, "x")) > 0 })
	leaderLog := &meters[tr.leader()].log.bytes // a follower may still be catching up on earlier entries
	before := leaderLog.Load()
	for _, h := range tr.hosts {
		h.ahead.Store(int64(2 * time.Hour))
	}
	testwait.Until(t, "the messages to expire", func() bool {
		stats, err := conn.Stats(testContext(t), "queue://DLQ.expiring")
		return err == nil && len(stats) == 1 && stats[0].Ready >= messages
	})
	testwait.Until(t, "an acknowledgement, which follows all earlier records", func() bool {
		d, err := conn.Get(testContext(t), "plain", nil)
		return err == nil && d.Ack(testContext(t)) == nil
	})
	if written := leaderLog.Load() - before; written > messages*leastRecordBytes {
		t.Errorf("without room, the expiry of %d messages added %d bytes to Raft's log", messages, written)
	}
}

// priceIn returns the price that a refusal quotes, or 0.
func priceIn(err error) (price int64) {
	if !errors.Is(err, protocol.StoreFull) {
		return 0
	}
	if quote := quotedPrice.FindStringSubmatch(err.Error()); quote != nil {
		price, _ = strconv.ParseInt(quote[1], 10, 64)
	}
	return price
}

func checkWrites(meters map[string]*writeMeter, price int64) error {
	for name, m := range meters {
		journal, log := m.journal.bytes.Load(), m.log.bytes.Load()
		if journal > price+journalFramingBytes || log > price+logFramingBytes {
			return fmt.Errorf("node %s wrote %d bytes to its journal and %d to Raft's log, for a price of %d", name, journal, log, price)
		}
	}
	return nil
}

// measureWrites makes a request until it is confirmed, and returns what each node wrote from the start of that
// try until both its log and its journal held the request.
func (tr *combinedTrial) measureWrites(conn *client.Client, request pricedRequest, newMarker func() string) (meters map[string]*writeMeter) {
	testwait.Until(tr.t, "a confirmation", func() bool {
		marker := newMarker()
		meters = map[string]*writeMeter{}
		for _, h := range tr.hosts {
			meters[h.name] = &writeMeter{marker: []byte(marker)}
			h.intercept(meters[h.name].observe)
		}
		return request(testContext(tr.t), conn, marker) == nil
	})
	for name, m := range meters {
		testwait.Until(tr.t, name+" to write the request", func() bool { return m.journal.sawMarker.Load() && m.log.sawMarker.Load() })
	}
	return meters
}

// A writeMeter counts the bytes that one node writes to the segments of its journal and of Raft's log.
type writeMeter struct {
	marker       []byte
	journal, log writeCount
}

type writeCount struct {
	bytes     atomic.Int64
	sawMarker atomic.Bool
}

func (m *writeMeter) observe(call vfs.Call) {
	count := map[string]*writeCount{".segment": &m.journal, ".log": &m.log}[filepath.Ext(call.Name)]
	if count == nil || len(bytes.Trim(call.Data(), "\x00")) == 0 {
		return // zeros prepare the next segment
	}
	count.bytes.Add(int64(len(call.Data())))
	if bytes.Contains(call.Data(), m.marker) {
		count.sawMarker.Store(true)
	}
}
