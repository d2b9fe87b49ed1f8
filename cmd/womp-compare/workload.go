package main

const (
	bodyBytes = 256
	prefetch  = 256
)

// A workload is one shape of traffic. Durable messages are acknowledged by their consumers.
type workload struct {
	name, title          string
	durable, topic       bool
	producers, consumers int
	window               int   // the most unconfirmed sends of one producer; 0 asks for no confirmations
	maxOutstanding       int64 // the most messages sent and not yet received; 1 measures latency
}

func (w workload) measuresLatency() bool { return w.maxOutstanding == 1 }

var workloads = []workload{
	{name: "W1", title: "16 producers, each waiting for its confirmation", durable: true, producers: 16, consumers: 4, window: 1, maxOutstanding: 4096},
	{name: "W2", title: "One producer with 256 confirmations under way", durable: true, producers: 1, consumers: 1, window: 256, maxOutstanding: 4096},
	{name: "W3", title: "A non-persistent queue", producers: 1, consumers: 1, maxOutstanding: 4096},
	{name: "W4", title: "A topic with 10 subscribers", topic: true, producers: 1, consumers: 10, maxOutstanding: 4096},
	{name: "W5", title: "One non-persistent message at a time", producers: 1, consumers: 1, maxOutstanding: 1},
	{name: "W5d", title: "One persistent message at a time", durable: true, producers: 1, consumers: 1, window: 1, maxOutstanding: 1},
}

var backlogWorkload = workload{name: "backlog", durable: true, producers: 32, consumers: 1, window: 64, maxOutstanding: 1 << 62}
