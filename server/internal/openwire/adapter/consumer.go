package adapter

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/openwire"
)

const (
	// maxConnectionIDBytes bounds the id that each consumer keeps, and repeats in each dispatch.
	maxConnectionIDBytes = 1024
	// lastDeliveredUnknown, in a RemoveInfo, says that the program may have seen any of the deliveries.
	lastDeliveredUnknown = -2
)

// A consumer is a client's consumer or browser.
type consumer struct {
	id              *openwire.ConsumerID
	destination     *openwire.Destination
	subscription    string // the broker's name for the consumer
	deliveries      deliveries
	browser         *browser // nil for a consumer
	prefetch        int32
	lastPull        *time.Duration // the wait of the consumer's last pull, or nil; only Decode uses it
	hasBacklogLimit bool           // it is a subscriber that is not durable
}

// newConsumer copies what it keeps of info, whose strings would keep the whole frame in memory.
func newConsumer(info *openwire.ConsumerInfo, subscription uint64) *consumer {
	id, destination := *info.ID, *info.Destination
	id.Connection, destination.Name = strings.Clone(id.Connection), strings.Clone(destination.Name)
	return &consumer{
		id: &id, destination: &destination, subscription: strconv.FormatUint(subscription, 10),
		prefetch: info.Prefetch, hasBacklogLimit: isTopic(info.Destination) && info.Subscription == "",
	}
}

func isTopic(d *openwire.Destination) bool {
	return d.Kind == openwire.Topic || d.Kind == openwire.TemporaryTopic
}

// findConsumer returns nil for an id that is nil or unknown.
func (c *connection) findConsumer(id *openwire.ConsumerID) *consumer {
	if id == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.consumers[*id]
}

func (c *connection) addConsumer(info *openwire.ConsumerInfo) *protocol.Error {
	switch {
	case info.ID == nil:
		return missingField(info, "an id")
	case len(info.ID.Connection) > maxConnectionIDBytes:
		return protocol.Errorf(protocol.TooLarge, "the consumer's connection id has %d bytes; the limit is %d", len(info.ID.Connection), maxConnectionIDBytes)
	case info.Destination == nil:
		return missingField(info, "a destination")
	case c.findConsumer(info.ID) != nil: // a client that has reconnected may add a consumer twice
		c.answer(info.Header)
		return nil
	case isAdvisoryConsumer(info):
		c.addAdvisoryConsumer(info)
		return nil
	}
	c.lastSubscription++
	added := newConsumer(info, c.lastSubscription)
	if info.Browser {
		return c.addBrowser(added, info)
	}
	r := c.add(protocol.Subscribe)
	c.readConsumer(info, r)
	r.Subscription = added.subscription
	if err := c.validate(r); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.register(added)
	command, mayBeRepeated := info.Header, c.replay.mayBeRunning()
	c.onReplyLocked(r, func(reply *protocol.Reply) {
		if reply.Err != nil {
			c.unregister(added)
		}
		c.writeAnswerToRepeatable(command, mayBeRepeated, reply.Err)
	})
	return nil
}

func (c *connection) readConsumer(info *openwire.ConsumerInfo, r *protocol.Request) {
	r.Destination, r.Selector = c.consumedDestination(info.Destination), info.Selector
	r.AckMode, r.Flags = protocol.AckClient, extension.FlagClientRedelivery
	// A client reports what its program has taken only at each half of the prefetch, so a group has no lower limit.
	r.Prefetch, r.GroupPrefetch = protocol.Some(int(info.Prefetch)), math.MaxInt32
	if info.Exclusive && !isTopic(info.Destination) {
		r.Flags |= protocol.FlagExclusive
	}
	if info.NoLocal {
		r.Flags |= protocol.FlagNoLocal
	}
	if info.Subscription != "" {
		r.Name = info.Subscription
		r.Flags |= protocol.FlagDurable | protocol.FlagReplace
	}
	foreign.WarnOfConsumerSettings(int(info.Priority), int(info.MaxPending), info.Retroactive, func(instruction, instead string) {
		c.server.WarnOfInstruction(r.Destination, instruction, instead)
	})
}

// register is called with mu held, and so is unregister.
func (c *connection) register(added *consumer) {
	c.consumers[*added.id], c.bySubscription[added.subscription] = added, added
	if added.browser != nil {
		c.browserCount++
	}
}

func (c *connection) unregister(removed *consumer) {
	if c.bySubscription[removed.subscription] == nil {
		return
	}
	delete(c.consumers, *removed.id)
	delete(c.bySubscription, removed.subscription)
	if removed.browser != nil {
		c.browserCount--
	}
}

// setPrefetch serves a client that has reconnected. Such a client adds each consumer with a prefetch of 0, and raises that later.
func (c *connection) setPrefetch(control *openwire.ConsumerControl) *protocol.Error {
	switch changed := c.findConsumer(control.Consumer); {
	case control.Prefetch < 0:
		return protocol.Errorf(protocol.BadHeader, "the prefetch is %d; it must be 0 or more", control.Prefetch)
	case changed == nil:
	case changed.browser != nil:
		c.changeBrowser(changed, func(b *browser) { b.prefetch = max(int(control.Prefetch), 1) })
	default:
		c.mu.Lock()
		changed.prefetch = control.Prefetch
		c.mu.Unlock()
		r := c.add(protocol.Start)
		r.Subscription, r.Prefetch, r.Tag = changed.subscription, protocol.Some(int(control.Prefetch)), tagIgnoreFailure
	}
	c.answer(control.Header)
	return nil
}

// removeConsumers removes consumers in the order of their ids.
func (c *connection) removeConsumers(isRemoved func(openwire.ConsumerID) bool, lastDelivered int64) {
	c.mu.Lock()
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(c.consumers)), func(id openwire.ConsumerID) bool { return !isRemoved(id) })
	c.mu.Unlock()
	slices.SortFunc(ids, func(a, b openwire.ConsumerID) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Value, b.Value))
	})
	for _, id := range ids {
		c.removeConsumer(id, lastDelivered)
	}
}

// removeConsumer requeues a consumer's deliveries. Those after lastDelivered, which the program has not seen, do not count as redelivered.
func (c *connection) removeConsumer(id openwire.ConsumerID, lastDelivered int64) {
	if lastDelivered == lastDeliveredUnknown {
		lastDelivered = math.MaxInt64
	}
	c.mu.Lock()
	if c.advisoryConsumer != nil && *c.advisoryConsumer == id {
		c.advisoryConsumer = nil
	}
	removed, lastSeen := c.consumers[id], ""
	if removed != nil {
		c.unregister(removed)
		lastSeen = removed.deliveries.lastAckIDUpTo(lastDelivered)
	}
	c.mu.Unlock()
	if removed == nil || removed.browser != nil {
		return
	}
	r := c.add(protocol.Unsubscribe)
	r.Subscription, r.AckID, r.Tag = removed.subscription, lastSeen, tagIgnoreFailure
	r.Flags |= protocol.FlagUnseen
}

func (c *connection) removeSubscription(info *openwire.RemoveSubscriptionInfo) *protocol.Error {
	r := c.add(protocol.Unsubscribe)
	r.Name, r.ClientID = info.Subscription, info.ClientID
	r.Flags |= protocol.FlagRemove
	if err := c.validate(r); err != nil {
		return err
	}
	c.answerWithReply(r, info.Header)
	return nil
}
