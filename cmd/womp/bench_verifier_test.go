package main

import (
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

func TestTheVerifierFindsEachKindOfFault(t *testing.T) {
	const sent = 200
	v := newBenchVerifier(benchPlan{Consumers: 1}, "x")
	arrive := func(id, body string, deliveryCount int) {
		v.record(0, &client.Message{CorrelationID: id, Body: body, DeliveryCount: deliveryCount}, sent, time.Now())
	}
	for number := range int64(sent - 5) {
		arrive(stamp(number, time.Duration(number%2)), "x", 1)
	}
	arrive(stamp(sent-1, 0), "y", 1)
	arrive(stamp(sent, 0), "x", 1)
	arrive("not a number", "x", 1)
	arrive(stamp(64, 0), "x", 1)
	arrive(stamp(65, 0), "x", 1)
	arrive(stamp(130, 0), "x", 2)

	got := benchResult{Sent: sent}
	v.report(&got)
	if got.Received != sent-4 || got.Lost != 4 || got.Changed != 3 || got.Doubled != 2 || got.Redelivered != 1 {
		t.Errorf("got %#v", got)
	}
}
