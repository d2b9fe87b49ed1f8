package route

import (
	"iter"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// FedQueues finds the queues that a virtual topic feeds. It files a queue by its name
// alone, so adding or removing one takes the same time however many topics there are.
type FedQueues[T comparable] struct {
	byTopic   container.Map[string, *container.OrderedSet[T]] // for the topics that need no configuration
	byPattern map[protocol.Destination]*fedPattern[T]         // for the queue names and patterns of the configuration
	patterns  Trie[*fedPattern[T]]
	feeds     Trie[*feed[T]] // by the configured topics
	version   uint64
}

type fedPattern[T comparable] struct {
	pattern protocol.Destination
	queues  container.OrderedSet[T]
}

// A feed is one configured topic, and one of the queue names or patterns that it feeds.
type feed[T comparable] struct {
	topic protocol.Destination
	to    *fedPattern[T]
}

// Version changes whenever Of may return other sets than it did.
func (f *FedQueues[T]) Version() uint64 { return f.version }

// Of returns the queues that a topic feeds.
func (f *FedQueues[T]) Of(topic protocol.Destination) (fed Union[T]) {
	if topic.Kind != protocol.Topic {
		return nil
	}
	if set := f.byTopic.Get(topic.Name); set != nil {
		fed = append(fed, set)
	}
	for _, feed := range f.feeds.Candidates(nil, topic.Name) {
		if feed.topic.Matches(topic) {
			fed = append(fed, &feed.to.queues)
		}
	}
	return container.Distinct(fed)
}

// Add files a queue, and keeps the string of its name. Adding a queue again files it under the patterns that Prepare has added since.
func (f *FedQueues[T]) Add(queue protocol.Destination, item T) {
	if queue.Kind != protocol.Queue || dest.IsDeadLetterQueue(queue) {
		return
	}
	for topic := range unconfiguredTopics(queue.Name) {
		set := f.byTopic.Get(topic)
		if set == nil {
			set = &container.OrderedSet[T]{}
			f.byTopic.Set(topic, set)
			f.version++
		}
		set.Add(item)
	}
	for _, p := range f.patterns.Candidates(nil, queue.Name) {
		if p.pattern.Matches(queue) {
			p.queues.Add(item)
		}
	}
}

// Remove undoes Add.
func (f *FedQueues[T]) Remove(queue protocol.Destination, item T) {
	for topic := range unconfiguredTopics(queue.Name) {
		if set := f.byTopic.Get(topic); set != nil {
			set.Remove(item)
			if set.Len() == 0 {
				f.byTopic.Delete(topic)
				f.version++
			}
		}
	}
	for _, p := range f.patterns.Candidates(nil, queue.Name) {
		p.queues.Remove(item)
	}
}

// unconfiguredTopics yields the names of the topics that feed a queue without any configuration.
func unconfiguredTopics(queue string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, rest, more := strings.Cut(queue, "."); more; _, rest, more = strings.Cut(rest, ".") {
			if strings.HasPrefix(rest, VirtualTopicPrefix) && !yield(rest) {
				return
			}
		}
	}
}

// Prepare starts to file the queues that a coming configuration feeds, and changes nothing that
// Of returns. It returns the patterns that are new. The caller adds again the queues that those match.
func (f *FedQueues[T]) Prepare(coming VirtualTopics) (added []protocol.Destination) {
	if f.byPattern == nil {
		f.byPattern = map[protocol.Destination]*fedPattern[T]{}
	}
	for _, v := range coming {
		for _, pattern := range v.Queues {
			if f.byPattern[pattern] == nil {
				f.byPattern[pattern] = &fedPattern[T]{pattern: pattern}
				f.patterns.Add(pattern, f.byPattern[pattern])
				added = append(added, pattern)
			}
		}
	}
	return added
}

// Configure puts in force the configuration that Prepare was last given.
func (f *FedQueues[T]) Configure(configured VirtualTopics) {
	prepared := f.byPattern
	f.byPattern, f.patterns, f.feeds = map[protocol.Destination]*fedPattern[T]{}, Trie[*fedPattern[T]]{}, Trie[*feed[T]]{}
	for _, v := range configured {
		for _, pattern := range v.Queues {
			p := prepared[pattern]
			f.byPattern[pattern] = p
			f.patterns.Add(pattern, p)
			f.feeds.Add(v.Topic, &feed[T]{v.Topic, p})
		}
	}
	f.version++
}
