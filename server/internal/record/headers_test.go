package record_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
)

func TestAHeaderChecksumCoversEveryHeaderAndNoneOfTheBody(t *testing.T) {
	m := protocol.Message{
		DeliveryMode: protocol.NonPersistent, Priority: protocol.Some(9), TimeToLive: time.Hour, Delay: protocol.Some(time.Minute),
		CorrelationID: "c", ContentType: "t", ReplyTo: "r", Key: "k", Group: "g", DuplicateID: "d", MessageID: "m", Via: "v",
		XHeaders: []protocol.XHeader{{Name: "n", Type: "int", Value: "7"}}, Extensions: "\x80\x01x\xc0\x05",
		BodyKind: protocol.BodyBytes, Body: strings.Repeat("x", record.SmallContentBytes),
	}
	content := record.EncodeContent(&m)
	meta, err := record.DecodeMeta(record.SpilledMeta(content, 42))
	if err != nil || meta.Message != 42 {
		t.Fatalf("got %+v and %v", meta, err)
	}
	headers, ok := meta.Headers.Verify(content[:200], 42)
	m.Body = ""
	var got protocol.Message
	if err := record.DecodeContent(headers, &got); !ok || err != nil || !reflect.DeepEqual(got, m) {
		t.Fatalf("got %+v, %t and %v", got, ok, err)
	}
	for i := range headers {
		damaged := []byte(content)
		damaged[i] ^= 4
		if _, ok := meta.Headers.Verify(string(damaged), 42); ok {
			t.Errorf("damage to byte %d passes", i)
		}
	}
	_, short := meta.Headers.Verify(headers[:len(headers)-1], 42)
	_, other := meta.Headers.Verify(content, 43)
	_, none := record.HeaderChecksum(0).Verify(content, 0)
	if short || other || none {
		t.Errorf("a short prefix, another message and no checksum gave %t, %t and %t", short, other, none)
	}
}
