package convert

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/openwire"
)

// largeMessages returns a message of each kind whose body OpenWire cannot carry as it is stored.
func largeMessages() map[string]*protocol.Message {
	text := strings.Repeat("\U0001F350", budget.LargeBytes)
	return map[string]*protocol.Message{
		"text":   {Body: text, ContentType: "text/csv"},
		"map":    {Body: formatMap(openwire.Map{{Name: "pears", Value: text}}), BodyKind: protocol.BodyXML, ContentType: typeMap},
		"stream": {Body: formatStream(openwire.List{text}), BodyKind: protocol.BodyXML, ContentType: typeStream},
	}
}

func TestConnectionsShareTheConvertedFormOfALargeBody(t *testing.T) {
	var shared Shared
	for name, m := range largeMessages() {
		for _, modifiedUTF8 := range []bool{false, true} {
			want := must(FromWOMP(m, limits))
			if modifiedUTF8 && want.Kind == openwire.MapMessage {
				want.Content = openwire.MapInModifiedUTF8(want.Content)
			}
			dispatched := make([]*openwire.Message, 8)
			var connections sync.WaitGroup
			for i := range dispatched {
				connections.Go(func() { dispatched[i] = must(shared.FromWOMP(m, limits, modifiedUTF8)) })
			}
			connections.Wait()
			runtime.GC()
			for _, got := range append(dispatched, must(shared.FromWOMP(m, limits, modifiedUTF8))) {
				if got.Kind != want.Kind || got.Content != want.Content || got.Properties != want.Properties {
					t.Fatalf("the %s differs from one that is converted alone", name)
				}
				if unsafe.StringData(got.Content) != unsafe.StringData(dispatched[0].Content) {
					t.Fatalf("a connection has its own copy of the %s", name)
				}
			}
		}
	}
}

func TestAConversionIsForgottenWithItsBody(t *testing.T) {
	var shared Shared
	for _, m := range largeMessages() {
		stored := m.ContentType + m.Body // as in the broker, where the headers and the body are one string
		m.ContentType, m.Body = stored[:len(m.ContentType)], stored[len(m.ContentType):]
		must(shared.FromWOMP(m, limits, false))
	}
	testwait.Until(t, "the conversions to be removed", func() bool {
		runtime.GC()
		for range shared.conversions.Range {
			return false
		}
		return true
	})
}

// The runtime keeps every string of one byte outside the heap, and ends the process at a weak pointer to such a string.
func TestALargeBodyMayConvertToOneByte(t *testing.T) {
	var shared Shared
	body := `<stream><value type="null"/>` + strings.Repeat(" ", budget.LargeBytes) + `</stream>`
	m := &protocol.Message{Body: body, BodyKind: protocol.BodyXML, ContentType: typeStream}
	for range 2 {
		if got := must(shared.FromWOMP(m, limits, false)); got.Kind != openwire.StreamMessage || got.Content != "\x00" {
			t.Fatalf("the message has the kind %d and the content %.40q; want a stream of one null", got.Kind, got.Content)
		}
	}
}
