package broker

import "github.com/wompmq/womp/protocol"

// Statistics describes every destination at once, between steps.
func (b *Broker) Statistics() *protocol.Statistics {
	report := &Report{broker: b}
	report.addDestinations(nil)
	return report.Statistics()
}
