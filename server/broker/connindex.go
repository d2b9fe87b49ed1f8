package broker

import (
	"iter"
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// unindexedConsumers is how many consumers a connection has before it indexes them.
const unindexedConsumers = 8

// connIndexes finds the few consumers of a connection that a request concerns, however many the connection has.
type connIndexes struct {
	// bySource has the consumers that have not ended, under each of their sources. It is nil while they are few.
	bySource          *container.Map[protocol.Destination, *container.OrderedSet[*consumer]]
	wildcardConsumers container.List[consumer]
	orphans           orphanTable
}

func (c *Conn) addConsumer(added *consumer) {
	c.consumers.PushBack(&added.inConn, added)
	switch {
	case c.bySource != nil:
		c.indexConsumer(added)
	case c.consumers.Len() > unindexedConsumers:
		c.bySource = &container.Map[protocol.Destination, *container.OrderedSet[*consumer]]{}
		for consumer := range c.consumers.All {
			if !consumer.ended {
				c.indexConsumer(consumer)
			}
		}
	}
}

func (c *Conn) indexConsumer(added *consumer) {
	for _, d := range added.sources {
		set := c.bySource.Get(d)
		if set == nil {
			set = &container.OrderedSet[*consumer]{}
			c.bySource.Set(d, set)
		}
		set.Add(added)
	}
}

func (c *Conn) unindexConsumer(ended *consumer) {
	if c.bySource == nil {
		return
	}
	for _, d := range ended.sources {
		if set := c.bySource.Get(d); set != nil {
			set.Remove(ended)
			if set.Len() == 0 {
				c.bySource.Delete(d)
			}
		}
	}
}

// consumersOf yields the consumers that have all of these sources, and perhaps other
// consumers that have not ended. There must be at least one destination. The loop may pause.
func (c *Conn) consumersOf(ds ...protocol.Destination) iter.Seq[*consumer] {
	if c.bySource == nil {
		return func(yield func(*consumer) bool) {
			for consumer := range c.consumers.Walk {
				if !consumer.ended && !yield(consumer) {
					return
				}
			}
		}
	}
	var smallest *container.OrderedSet[*consumer]
	for _, d := range ds {
		set := c.bySource.Get(d)
		if set == nil {
			return slices.Values([]*consumer(nil))
		}
		if smallest == nil || set.Len() < smallest.Len() {
			smallest = set
		}
	}
	return smallest.All
}
