package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// An Inventory reads a store's report in terms of queues and messages.
type Inventory struct {
	report *store.Report
	names  map[uint32]string // of the queues and durable subscriptions that a start would have
	stale  []string          // the keys of the definitions that a newer one replaced

	Messages, Destinations int
	// Strays are the queues that a salvage makes, for messages whose own queue it cannot name.
	Strays []Stray
}

// A Stray is a queue whose definition, or whose removal, was lost.
type Stray struct {
	Name     string
	Messages int
	number   uint32
}

// TakeInventory reads a report.
func TakeInventory(report *store.Report) *Inventory {
	v := &Inventory{report: report, names: map[uint32]string{}}
	newest := map[definitionID]uint32{}
	for _, d := range definitions(report.Values) {
		// Two definitions of one name mean that the removal of the older one was lost.
		if older := newest[d.id]; older != 0 {
			delete(v.names, older)
			v.stale = append(v.stale, d.id.kind+strconv.FormatUint(uint64(older), 10))
		}
		newest[d.id], v.names[d.number] = d.number, d.name
	}
	for _, number := range slices.Sorted(maps.Keys(report.Queues)) {
		if number == record.ScheduleQueue {
			continue
		}
		// If all of the log could be read, an entry without a queue is one that a start clears away.
		if number != 0 && v.names[number] == "" && len(report.Unread) > 0 {
			name := fmt.Sprint("salvaged.", number)
			for newest[definitionID{record.KeyQueue, subscriptionID{name: name}}] != 0 {
				name += ".again"
			}
			v.names[number] = protocol.Destination{Kind: protocol.Queue, Name: name}.String()
			v.Strays = append(v.Strays, Stray{name, report.Queues[number], number})
		}
		if v.names[number] != "" {
			v.Messages += report.Queues[number]
		}
	}
	v.Destinations = len(v.names)
	v.names[record.ScheduleQueue] = schedulesName
	return v
}

// A definition is a stored queue or durable subscription.
type definition struct {
	number uint32
	id     definitionID
	name   string
}

type definitionID struct {
	kind string
	subscriptionID
}

// definitions returns the stored definitions, oldest first. It skips one that cannot be read, which a start refuses by name.
func definitions(values map[string]string) (all []definition) {
	for key, value := range values {
		kind, rest, _ := strings.Cut(key, "/")
		d := definition{id: definitionID{kind: kind + "/"}}
		number, err := strconv.ParseUint(rest, 10, 32)
		d.number = uint32(number)
		switch {
		case err != nil:
		case d.id.kind == record.KeyQueue:
			if q, err := record.DecodeQueue(value); err == nil {
				d.id.name, d.name = q.Name, protocol.Destination{Kind: protocol.Queue, Name: q.Name}.String()
				all = append(all, d)
			}
		case d.id.kind == record.KeySubscription:
			if s, err := decodeSubscription(value); err == nil {
				d.id.subscriptionID, d.name = s.subscriptionID, s.destination().String()
				all = append(all, d)
			}
		}
	}
	slices.SortFunc(all, func(a, b definition) int { return cmp.Compare(a.number, b.number) })
	return all
}

// Describe names a lost entry: where it waited, its message-id if this broker gave it, and its key.
func (v *Inventory) Describe(e store.Entry) (destination, id, key string) {
	meta, err := record.DecodeMeta(e.Meta)
	if err == nil && !ids.IsForeign(meta.Message) {
		id = ids.MessageID(v.report.Values[record.KeyBroker], meta.Message)
	}
	return v.names[e.Queue], id, meta.Key
}

// Mend adds the records that let a start find every message that a salvage keeps.
func (v *Inventory) Mend(batch *store.Batch) {
	for _, key := range v.stale {
		batch.Unset(key)
	}
	for _, stray := range v.Strays {
		batch.Set((&queue{number: stray.number}).key(), stray.Name)
	}
}
