package main

import (
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

func TestTheLedgerFindsEachKindOfFault(t *testing.T) {
	const sent = 200
	l := &ledger{body: "x"}
	arrive := func(id, body string, deliveryCount int) {
		l.record(&client.Message{CorrelationID: id, Body: body, DeliveryCount: deliveryCount}, sent, time.Now())
	}
	for number := range int64(sent - 5) {
		arrive(stamp(number, time.Duration(number%2)), "x", 1)
	}
	arrive(stamp(sent-1, 0), "y", 1)
	arrive(stamp(sent, 0), "x", 1)
	arrive("a stranger's", "x", 1)
	arrive(stamp(64, 0), "x", 1)
	arrive(stamp(65, 0), "x", 1)
	arrive(stamp(130, 0), "x", 2)

	got := benchResult{Sent: sent}
	audit(&got, []*ledger{l})
	if got.Received != sent-4 || got.Lost != 4 || got.Changed != 3 || got.Doubled != 2 || got.Redelivered != 1 {
		t.Errorf("got %#v", got)
	}
}
