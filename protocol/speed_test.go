package protocol

import (
	"bytes"
	"strings"
	"testing"
)

var (
	body256  = strings.Repeat("0123456789abcdef", 16)
	hotPut   = Request{Command: Put, Flags: FlagQuiet, Message: Message{Destination: "queue://orders", DeliveryMode: NonPersistent, Body: body256}}
	hotAck   = Request{Command: Ack, Flags: FlagQuiet, AckIDs: []string{"0000000000001.1"}}
	hotOK    = Reply{Command: Put, Status: StatusOK, Message: Message{MessageID: "0000000000001", Timestamp: 1798183348000}}
	hotFrame = Reply{Command: Deliver, Subscription: "s1", HasMessage: true, Message: Message{
		Destination: "queue://orders", MessageID: "0000000000001", Timestamp: 1798183348000,
		DeliveryMode: Persistent, DeliveryCount: 1, AckID: "0000000000001.1", Body: body256,
	}}
)

// hotPaths each handle one frame of the kinds that make up nearly all traffic.
func hotPaths() map[string]func() {
	limits, request, reply, out := DefaultLimits(), new(Request), new(Reply), make([]byte, 0, 1024)
	xmlOf := func(frame []byte) string { return string(frame[bytes.IndexByte(frame, '<'):]) }
	put, ack := xmlOf(AppendRequest(nil, &hotPut)), xmlOf(AppendRequest(nil, &hotAck))
	ok, delivery := xmlOf(AppendReply(nil, Counted, &hotOK)), xmlOf(AppendReply(nil, Counted, &hotFrame))
	parseRequest := func(xml string) {
		ParseRequest(xml, &limits, request)
		if request.Err != nil {
			panic(request.Err)
		}
	}
	parseReply := func(xml string) {
		if err := ParseReply(xml, reply); err != nil {
			panic(err)
		}
	}
	destinations := make([]Destination, 0, 1)
	return map[string]func(){
		"ParsePut":         func() { parseRequest(put) },
		"ParseAck":         func() { parseRequest(ack) },
		"ParseOK":          func() { parseReply(ok) },
		"ParseDeliver":     func() { parseReply(delivery) },
		"ParseDestination": func() { destinations, _ = ParseDestinations(destinations[:0], hotPut.Destination, &limits) },
		"ValidatePut":      func() { request.Err = hotPut.Validate(&limits) },
		"AppendPut":        func() { out = AppendRequest(out[:0], &hotPut) },
		"AppendAck":        func() { out = AppendRequest(out[:0], &hotAck) },
		"AppendOK":         func() { out = AppendReply(out[:0], Counted, &hotOK) },
		"AppendDeliver":    func() { out = AppendReply(out[:0], Counted, &hotFrame) },
	}
}

func TestTheCommonPathAllocatesNothing(t *testing.T) {
	for name, path := range hotPaths() {
		// The race detector makes a sync.Pool drop one item in four, at a few
		// allocations each; one run in a hundred always escapes that.
		least := 1.0
		for range 100 {
			least = min(least, testing.AllocsPerRun(1, path))
		}
		if least > 0 {
			t.Errorf("%s allocates", name)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for name, path := range hotPaths() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				path()
			}
		})
	}
}

func BenchmarkFramer(b *testing.B) {
	counted := AppendRequest(nil, &hotPut)
	for name, frame := range map[string][]byte{"counted": counted, "typed": counted[bytes.IndexByte(counted, '<'):]} {
		b.Run(name, func(b *testing.B) {
			f, read := NewFramer(1<<20), bytes.Repeat(frame, 150)
			b.SetBytes(int64(len(read)))
			b.ReportAllocs()
			for b.Loop() {
				f.Feed(read)
				for _, ok := f.Next(); ok; _, ok = f.Next() {
				}
			}
		})
	}
}
