package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

// rowsPerPage bounds what one step copies or allocates for a Report.
const rowsPerPage = 1024

// A Report is statistics that are collected over many steps. Each row is true of the step that made it.
type Report struct {
	broker *Broker
	task   *task // nil if it is made in one step
	viewer *Conn // nil if it shows everything

	destinations pages[protocol.DestinationStats]
	connections  pages[protocol.ConnectionStats]
	links        []protocol.LinkStats
	rows         int
	large        bool
}

type pages[T any] [][]T

func (p *pages[T]) add(row T) {
	if n := len(*p); n == 0 || len((*p)[n-1]) == rowsPerPage {
		*p = append(*p, nil)
	}
	last := &(*p)[len(*p)-1]
	*last = append(*last, row)
}

// Statistics joins the report's pages. It needs no lock.
func (r *Report) Statistics() *protocol.Statistics {
	return &protocol.Statistics{Destinations: slices.Concat(r.destinations...), Connections: slices.Concat(r.connections...), Links: r.links}
}

func (r *Report) addDestination(row protocol.DestinationStats) {
	r.destinations.add(row)
	r.countRows(1)
}

func (r *Report) addConnection(row protocol.ConnectionStats) {
	r.connections.add(row)
	r.countRows(1 + len(row.Holdings))
}

// countRows has a report that has become large wait for the large reports before it, so that only one at a time takes memory.
func (r *Report) countRows(n int) {
	b := r.broker
	b.meter.Charge(rowUnits)
	r.rows += n
	if r.rows > rowsPerPage && !r.large && r.task != nil {
		previous := b.lastLargeReport
		r.large, b.lastLargeReport = true, r.task
		if previous != nil {
			r.task.awaitEnd(previous)
		}
	}
}

func (r *Report) finish() {
	if r.broker.lastLargeReport == r.task {
		r.broker.lastLargeReport = nil
	}
}

// answer sends the report as the reply to STATS. A job joins the pages of a large one.
func (r *Report) answer(req *request) {
	if !r.large {
		req.conn.chargeReply(0)
		req.reply(&protocol.Reply{Stats: r.Statistics()}, outputBytes*r.rows)
		return
	}
	reply := &protocol.Reply{}
	req.await(lightJob, func(Env) error {
		reply.Stats = r.Statistics()
		return nil
	}, func() *protocol.Error {
		req.reply(reply, outputBytes*r.rows)
		req.conn.chargeReply(0)
		return nil
	})
}
