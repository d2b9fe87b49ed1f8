package openwire

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// readInPieces returns the objects and the errors of a stream, up to the first error that ends it.
func readInPieces(stream []byte, pieceBytes int) (results []any) {
	f := Framer{MaxFrameBytes: 200}
	buffer := make([]byte, pieceBytes)
	for piece := range slices.Chunk(stream, pieceBytes) {
		f.Feed(buffer[:copy(buffer, piece)])
		for object, err := f.Next(); object != nil || err != nil; object, err = f.Next() {
			if send, ok := errors.AsType[*UnreadableSendError](err); ok {
				results = append(results, send.Start.Header, send.Bytes)
			} else if err != nil {
				return append(results, err.Error())
			} else {
				results = append(results, object)
			}
		}
		f.Trim()
		clear(buffer)
	}
	return results
}

func TestAnOversizedSendIsPassedOverAndAnyOtherOversizedFrameEndsTheStream(t *testing.T) {
	header := Header{CommandID: 7, ResponseRequired: true}
	stream := must(Append(nil, &Message{Header: header, Kind: BytesMessage, Content: strings.Repeat("x", 300)}))
	want := []any{header, len(stream), &FlushCommand{}, "an OpenWire frame has 208 bytes, and the limit is 200"}
	stream = must(Append(stream, &FlushCommand{}))
	stream = must(Append(stream, &ConnectionID{Value: strings.Repeat("x", 200)}))
	for pieceBytes := 1; pieceBytes <= len(stream); pieceBytes++ {
		if got := readInPieces(stream, pieceBytes); !reflect.DeepEqual(got, want) {
			t.Fatalf("in pieces of %d bytes: got %v; want %v", pieceBytes, got, want)
		}
	}
}

// How a stream is cut into pieces changes nothing.
func FuzzFramer(f *testing.F) {
	for i, s := range samples() {
		f.Add(must(Append(must(Append(nil, s.object)), s.object)), uint8(i))
	}
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		if whole, cut := readInPieces(stream, len(stream)+1), readInPieces(stream, int(piece)+1); !reflect.DeepEqual(whole, cut) {
			t.Errorf("whole, the stream gives %v; in pieces, %v", whole, cut)
		}
	})
}
