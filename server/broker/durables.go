package broker

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/internal/container"
)

// durableTable finds a durable subscription by its subscription:// name. Either part of
// CLIENT-ID/NAME may hold slashes of its own, so two subscriptions can have one name.
type durableTable struct {
	byName container.Map[string, []*queue]
}

func (ds *durableTable) add(q *queue) {
	ds.byName.Set(q.destination.Name, append(ds.byName.Get(q.destination.Name), q))
}

func (ds *durableTable) remove(q *queue) {
	if others := container.Without(ds.byName.Get(q.destination.Name), q); len(others) > 0 {
		ds.byName.Set(q.destination.Name, others)
	} else {
		ds.byName.Delete(q.destination.Name)
	}
}

// find returns the subscription with the shortest client id of those that have a name, or nil.
func (ds *durableTable) find(name string) *queue {
	found := ds.byName.Get(name)
	if found == nil {
		return nil
	}
	return slices.MinFunc(found, func(x, y *queue) int { return cmp.Compare(len(x.subscription.clientID), len(y.subscription.clientID)) })
}
