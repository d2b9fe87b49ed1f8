package broker_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

func (r *harness) ReadPrefix(id uint64, scratch bool, n int) ([]byte, string, error) {
	return r.disk.journalFor(scratch).Reader().ReadPrefix(id, n)
}

func (r *harness) ReadVerifiedPrefix(id uint64, scratch bool, n int) (string, error) {
	r.reads++
	return r.disk.journalFor(scratch).Reader().ReadVerifiedPrefix(id, n)
}

func TestASelectorOnHeadersReadsNoBody(t *testing.T) {
	for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
		for _, selector := range []string{"selector=n = 2", "selector=n > 1"} {
			r := newHarness(t, "")
			r.config.MemoryBytes = 0
			c := r.connect()
			put := func(n string) { c.put("q", largeBody, "delivery-mode="+mode, "@long="+largeBody[:9000], "@n="+n) }
			put("1")
			is(t, "a GET", c.ask("GET", "destination=q", selector).Status, protocol.StatusEmpty)
			put("2")
			is(t, "moved", c.ok("MOVE", "destination=q", "to=other", selector).Count.Value, 1)
			is(t, "deleted", c.ok("DEL", "destination=other", selector).Count.Value, 1)
			is(t, "whole reads", r.reads, 0)
			put("2")
			is(t, "the listed body", r.browse("q", selector)[0].Body, largeBody)
			c.subscribe("q", selector)
			c.gets(largeBody)
			is(t, "whole reads for a BROWSE and a delivery", r.reads, 2)
		}
	}
}

// damagedDisk is an Env on whose disk the header n has changed from 1 to 2. The store finds that when it reads a whole record.
type damagedDisk struct{ *harness }

var errDamaged = &store.DamageError{}

func (d damagedDisk) ReadPrefix(id uint64, scratch bool, n int) ([]byte, string, error) {
	meta, prefix, err := d.harness.ReadPrefix(id, scratch, n)
	return meta, strings.Replace(prefix, "\x01n\x00\x011", "\x01n\x00\x012", 1), err
}

func (damagedDisk) ReadVerifiedPrefix(uint64, bool, int) (string, error) { return "", errDamaged }

func (damagedDisk) Read(uint64, bool) (string, bool, error) { return "", false, errDamaged }

func TestDamagedHeadersNeitherHideNorSelectAMessage(t *testing.T) {
	for _, command := range []string{"GET", "BROWSE", "DEL"} {
		for _, selector := range []string{"n = 1", "n = 2", "n < 2", "n > 1"} {
			r := newHarness(t, "")
			r.connect().put("q", largeBody, "@n=1")
			r.restart()
			r.connect().send(command, "destination=q", "selector="+selector)
			if err := r.jobs[0].Run(damagedDisk{r}); !errors.Is(err, errDamaged) {
				t.Errorf("%s with %s got %v", command, selector, err)
			}
		}
	}
}

// olderDisk is an Env whose records have no checksum of their headers, and whose job may not hold a whole content.
type olderDisk struct{ *harness }

func (d olderDisk) ReadPrefix(id uint64, scratch bool, n int) ([]byte, string, error) {
	encoded, prefix, err := d.harness.ReadPrefix(id, scratch, n)
	meta, _ := record.DecodeMeta(encoded)
	meta.Headers = 0
	return meta.Append(nil), prefix, err
}

func (olderDisk) Read(uint64, bool) (string, bool, error) {
	return "", false, errors.New("the job read a whole content")
}

func TestAMessageThatAnOlderVersionStoredIsVerifiedWholeButNotHeld(t *testing.T) {
	r := newHarness(t, "")
	r.connect().put("q", strings.Repeat(largeBody, 10), "@n=1")
	r.restart()
	c := r.connect()
	c.send("DEL", "destination=q", "selector=n > 0")
	job := r.jobs[0]
	r.jobs = nil
	is(t, "the job's error", job.Run(olderDisk{r}), nil)
	r.step(func() { r.broker.Done(job) })
	r.settle()
	is(t, "deleted", c.reply().Count.Value, 1)
	is(t, "verified", r.reads, 1)
}
