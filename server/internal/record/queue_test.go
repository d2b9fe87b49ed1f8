package record_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

func TestAQueueKeepsItsBytesOnDisk(t *testing.T) {
	for value, q := range map[string]record.Queue{"q": {Name: "q"}, "q\x00\x80\x03ann": {Name: "q", Creator: "ann"}} {
		if got, err := record.DecodeQueue(value); got != q || err != nil || q.Encode() != value {
			t.Errorf("%q is decoded as %+v, %v, and %+v is encoded as %q", value, got, err, q, q.Encode())
		}
	}
	if got, err := record.DecodeQueue("q\x00" + skippableFields + "\x80\x03ann"); got.Creator != "ann" || err != nil {
		t.Errorf("behind skippable fields: got %+v, %v", got, err)
	}
	if _, err := record.DecodeQueue("q\x00\x7f\x01"); err == nil {
		t.Error("an unknown required field is accepted")
	}
}

func TestAUsersNameAddsNoMoreThanItsPrice(t *testing.T) {
	for _, length := range []int{0, 1, 128, 100_000} {
		name := strings.Repeat("x", length)
		var plain, created store.Batch
		plain.Set(record.KeyQueue, record.Queue{}.Encode())
		created.Set(record.KeyQueue, record.Queue{Creator: name}.Encode())
		if cost, price := created.Price()-plain.Price(), record.CreatorPrice(length); cost > price {
			t.Errorf("a creator of %d bytes costs %d, and its price is %d", length, cost, price)
		}
		if cost, price := len((&record.Meta{Sender: name}).Append(nil)), record.SenderPrice(name); int64(cost) > price {
			t.Errorf("a sender of %d bytes costs %d, and its price is %d", length, cost, price)
		}
	}
}
