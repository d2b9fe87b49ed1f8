package server

import (
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/store"
)

// smallRunBytes is what a rule or an XPATH selector may take without waiting, which is enough for a small
// message. The number of workers bounds these runs.
const smallRunBytes = 6 << 20

// jobMemory is what a job holds of the budget. A job never waits for deliveries while it holds memory for rules.
type jobMemory struct {
	deliveries    *budget.Reservation // until the broker has the job's result; nil if the job has needed none
	resultBytes   int64               // the size of deliveries, without its bodies
	rules         *budget.Reservation // nil between runs
	ruleHeapBytes int64
}

func (e *env) deliveries() *budget.Reservation {
	if e.memory.deliveries == nil {
		e.memory.deliveries = e.session.server.budget.Deliveries.NewReservation(nil)
	}
	return e.memory.deliveries
}

func (m *jobMemory) endRun() {
	if m.rules != nil {
		m.rules.Release()
		m.rules, m.ruleHeapBytes = nil, 0
	}
}

func (m *jobMemory) release() {
	m.endRun()
	if m.deliveries != nil {
		m.deliveries.Release()
	}
}

// await frees the job's worker slot until ready is closed. It reports false if the session ends first.
func (e *env) await(ready <-chan struct{}) bool {
	if !budget.Granted(ready) {
		e.yield(func() {
			select {
			case <-ready:
			case <-e.session.ctx.Done():
			}
		})
	}
	return !e.Abandoned()
}

// readShared reads a body. A large one waits for the budget, and is shared with all who have it in memory.
func (e *env) readShared(reader *store.Reader, id uint64) (string, error) {
	location := reader.Locate(id)
	if location.Bytes < budget.LargeBytes {
		return reader.Read(id)
	}
	e.memory.endRun()
	// A snapshot from another leader replaces the journal's contents, so a location holds only within a term.
	type place struct {
		store.Location
		Term
	}
	source := budget.Source{Bytes: int64(location.Bytes), Read: func() (string, error) { return reader.Read(id) }}
	source.Place = place{location, e.session.term()}
	return e.deliveries().Read(e.session.ctx, source, e.await)
}

// Reserve implements rules.Memory.
func (e *env) Reserve(heapBytes, resultBytes int64) error {
	m := &e.memory
	if e.sends && resultBytes >= budget.LargeBytes && resultBytes > m.resultBytes {
		m.endRun()
		if granted := e.ReserveResult(resultBytes); !granted {
			return e.session.ctx.Err()
		}
	}
	// A job's small messages share one reservation, so that each takes no lock.
	if heapBytes <= m.ruleHeapBytes {
		return nil
	}
	m.endRun()
	m.rules, m.ruleHeapBytes = e.session.server.budget.Rules.NewReservation(nil), heapBytes
	if heapBytes <= smallRunBytes {
		m.rules.Force(heapBytes)
	} else if granted := e.await(m.rules.Resize(heapBytes)); !granted {
		return e.session.ctx.Err()
	}
	return nil
}

// ReserveTree implements broker.Reserver.
func (e *env) ReserveTree(bodyBytes int) (granted bool) {
	return e.Reserve(rules.TreeBytes(bodyBytes), 0) == nil
}

// ReserveResult implements broker.Reserver.
func (e *env) ReserveResult(bytes int64) (granted bool) {
	e.memory.resultBytes = bytes
	return e.await(e.deliveries().Resize(bytes))
}
