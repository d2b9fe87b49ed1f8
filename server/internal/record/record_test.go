package record_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// A sample is a record that has every field, and its bytes on disk. Existing data directories hold such bytes, so they never change.
type sample struct {
	value   any
	encoded string
	decode  func(string) (any, error)
	fields  []string // the bytes, with one string for each field
	// With fewer fields than this, the record is incomplete.
	leastFields int
}

func newSample[T any](value T, encode func(*T) string, decode func(string) (T, error), leastFields int, fields ...string) sample {
	return sample{value, encode(&value), func(s string) (any, error) { return decode(s) }, fields, leastFields}
}

func decodeContent(content string) (m protocol.Message, err error) {
	err = record.DecodeContent(content, &m)
	return m, err
}

var samples = map[string]sample{
	"content": newSample(protocol.Message{
		DeliveryMode: protocol.NonPersistent, Priority: protocol.Some(0), TimeToLive: 300 * time.Millisecond, Delay: protocol.Some(time.Second),
		CorrelationID: "c", ContentType: "t", ReplyTo: "r", Key: "k", Group: "g", DuplicateID: "d", MessageID: "m", Via: "v",
		XHeaders: []protocol.XHeader{{Name: "n", Type: "int", Value: "7"}, {Name: "e"}}, BodyKind: protocol.BodyXML,
	}, record.EncodeContent, decodeContent, 15,
		"\x02\x02", "\x03\x01", "\x04\xac\x02", "\x05\xe8\x07", "\x06\x01c", "\x07\x01t", "\x08\x01r", "\x09\x01k", "\x0a\x01g", "\x0b\x01d",
		"\x0d\x01m", "\x0e\x01v", "\x0c\x01n\x03int\x017", "\x0c\x01e\x00\x00", "\x01\x01"),

	"meta": newSample(record.Meta{Message: 300, Timestamp: 20, Priority: 9, Expires: 40, Due: 50, Key: "k", Group: "g", Sender: "s"},
		func(m *record.Meta) string { return string(m.Append(nil)) },
		func(s string) (record.Meta, error) { return record.DecodeMeta([]byte(s)) }, 0,
		"\x01\xac\x02", "\x02\x14", "\x03\x09", "\x04\x28", "\x05\x32", "\x06\x01k", "\x07\x01g", "\x80\x01s"),

	"state": newSample(record.State{
		Deliveries: 300, Failures: 30, Expires: 40, Due: 50, Held: true, Topic: "t", Origin: "o", Reason: "r", Placeholder: 100, Transfer: "store b", Ticket: 120,
	}, func(s *record.State) string { return string(s.Append(nil)) },
		func(s string) (record.State, error) { return record.DecodeState([]byte(s), &record.Meta{}) }, 0,
		"\x01\x01", "\x02\xac\x02", "\x03\x1e", "\x04\x28", "\x05\x32", "\x06\x01", "\x07\x01t", "\x08\x01o", "\x09\x01r", "\x0a\x64", "\x0b\x07store b", "\x0c\x78"),

	"subscription": newSample(record.Subscription{ClientID: "c", Name: "n", Topics: []string{"a", "b"}, Selector: "s", NoLocal: true, Shared: true, Owner: "o"},
		(*record.Subscription).Encode, record.DecodeSubscription, 3,
		"\x01\x01c", "\x02\x01n", "\x03\x01a", "\x03\x01b", "\x04\x01s", "\x05\x01", "\x06\x01", "\x07\x01o"),

	"original": newSample(record.Original{Message: 300, Timestamp: 20}, (*record.Original).Encode, record.DecodeOriginal, 2, "\xac\x02", "\x14"),

	"producer": newSample(record.Producer{Sequence: 300, UsedAt: 20, Owner: "o"}, (*record.Producer).Encode, record.DecodeProducer, 2, "\xac\x02", "\x14", "o"),

	"channel": newSample(record.Channel{Mark: "m", Login: "l", Broker: "b"}, (*record.Channel).Encode, record.DecodeChannel, 1, "\x01m", "\x80\x01l", "\x81\x01b"),
}

func TestRecordsKeepTheirBytesOnDisk(t *testing.T) {
	for name, s := range samples {
		want := strings.Join(s.fields, "")
		if s.encoded != want {
			t.Errorf("%s is encoded as %q, want %q", name, s.encoded, want)
		}
		if got, err := s.decode(want); err != nil || !reflect.DeepEqual(got, s.value) {
			t.Errorf("%s is decoded as %+v, %v; want %+v", name, got, err, s.value)
		}
	}
}

func TestKeysKeepTheirNamesOnDisk(t *testing.T) {
	got := strings.Join([]string{
		record.KeyBroker, record.KeyIDCeiling, record.KeyQueueNumber, record.KeyQueue, record.KeySubscription,
		record.KeyDuplicateID, record.KeyProducer, record.KeyLinkSecret, record.KeyChannel,
	}, " ")
	if got != "broker ids queues queue/ subscription/ mark/ producer/ link-secret channel/" {
		t.Errorf("the keys are %s", got)
	}
}

func TestATruncatedRecordIsAnErrorUnlessItIsCompleteUpToAField(t *testing.T) {
	for name, s := range samples {
		for i, field := range s.fields {
			for end := range len(field) {
				cut := strings.Join(s.fields[:i], "") + field[:end]
				if _, err := s.decode(cut); (err == nil) != (end == 0 && i >= s.leastFields) {
					t.Errorf("%s cut to %q: got %v", name, cut, err)
				}
			}
		}
	}
}

const skippableFields = "\xbf\x03new\xff\xac\x02"

func TestARecordSkipsOrRefusesAnUnknownField(t *testing.T) {
	for name, s := range samples {
		if name == "producer" {
			continue // the owner is all that follows the numbers
		}
		with := func(unknown string) string {
			if name == "content" {
				return unknown + s.encoded
			}
			return s.encoded + unknown
		}
		want := s.value
		if m, ok := want.(protocol.Message); ok {
			m.Extensions = skippableFields
			want = m
		}
		if got, err := s.decode(with(skippableFields)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s with skippable fields: got %+v, %v", name, got, err)
		}
		if _, err := s.decode(with("\x7f\x01")); !strings.Contains(fmt.Sprint(err), "field 127 is required") {
			t.Errorf("%s with a required field: got %v", name, err)
		}
	}
}

func TestANumberThatThisVersionDoesNotKnowIsRefused(t *testing.T) {
	for encoded, name := range map[string]string{"\x01\x03": "content", "\x02\x03\x01\x00": "content", "\x03\x0b\x01\x00": "content", "\x01\x02": "state"} {
		if _, err := samples[name].decode(encoded); !strings.Contains(fmt.Sprint(err), "knows none above") {
			t.Errorf("%s %q: got %v", name, encoded, err)
		}
	}
}

func TestSkippableFieldsStayWithAContentUntilTheyAreDropped(t *testing.T) {
	const body = "\x01\x02" + "\x00\xff any bytes"
	edited := record.EditContent(skippableFields+body, func(m *protocol.Message) { m.Key = "k" })
	if want := "\x09\x01k" + skippableFields + body; edited != want {
		t.Errorf("EditContent gave %q, want %q", edited, want)
	}
	if got := record.WithoutExtensions(edited); got != "\x09\x01k"+body {
		t.Errorf("WithoutExtensions gave %q", got)
	}
}

func TestDecodingLeavesNothingOfTheLastMessage(t *testing.T) {
	m, _ := decodeContent(samples["content"].encoded)
	err := record.DecodeContent("\x01\x00pears", &m)
	if want := (protocol.Message{Body: "pears", XHeaders: []protocol.XHeader{}}); err != nil || !reflect.DeepEqual(m, want) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestARecordedStateReplacesTheTimesOfTheMeta(t *testing.T) {
	for encoded, want := range map[string]record.State{"": {Expires: 40, Due: 50}, string(new(record.State).Append(nil)): {}} {
		if got, err := record.DecodeState([]byte(encoded), &record.Meta{Expires: 40, Due: 50}); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", encoded, got, err, want)
		}
	}
}

func TestNoPriceIsBelowWhatTheLargestRecordCosts(t *testing.T) {
	const number, lastQueue = math.MaxUint64, "4294967295"
	for _, length := range []int{0, 1, 127, 128, 16384, 100_000} {
		text := strings.Repeat("x", length)
		var b store.Batch
		expectWithin := func(name string, price int64) {
			if b.Price() > price {
				t.Errorf("%s with texts of %d bytes costs %d, and its price is %d", name, length, b.Price(), price)
			}
			b.Reset()
		}

		meta := record.Meta{Message: number, Timestamp: -1, Expires: -1, Due: -1, Priority: 9, Key: text, Group: text, Headers: 1<<56 - 1}
		b.Put(number, meta.Append(nil), text, []uint32{math.MaxUint32})
		expectWithin("a content", record.ContentPrice(length, text, text)+store.EntryPrice)

		state := record.State{
			Deliveries: math.MaxUint16, Failures: math.MaxUint16, Expires: -1, Due: -1, Held: true, Placeholder: number, Ticket: number,
			Topic: text, Origin: text, Reason: text, Transfer: text,
		}
		b.Mark(number, state.Append(nil))
		expectWithin("a state", record.StatePrice(4*length))

		b.Set(record.KeyQueueNumber, lastQueue)
		b.Set(record.KeyQueue+lastQueue, text)
		expectWithin("a queue", record.QueuePrice(text))

		subscription := record.Subscription{ClientID: text, Name: text, Topics: []string{text, text}, Selector: text, NoLocal: true, Shared: true, Owner: text}
		b.Set(record.KeyQueueNumber, lastQueue)
		b.Set(record.KeySubscription+lastQueue, subscription.Encode())
		expectWithin("a subscription", subscription.Price())

		b.Set(record.KeyDuplicateID+text, record.Original{Message: number, Timestamp: -1}.Encode())
		expectWithin("an original", record.OriginalPrice(text))

		b.Set(record.KeyProducer+text, record.Producer{Sequence: number, UsedAt: -1, Owner: text}.Encode())
		expectWithin("a producer", record.ProducerPrice(text, text))

		channel := record.Channel{Mark: text, Login: text, Broker: text}
		b.Set(record.KeyChannel+text, channel.Encode())
		expectWithin("a channel", channel.Price(text))
	}
}
