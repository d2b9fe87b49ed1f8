package openwire

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func framed(content string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(content)))) + content
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestEachObjectComesBackAndNoPartOfOneDoes(t *testing.T) {
	for _, s := range samples() {
		frame := string(must(Append(nil, s.object)))
		if got, err := Decode(frame); err != nil || !reflect.DeepEqual(got, s.object) {
			t.Errorf("a %T came back as %.200v, %v", s.object, got, err)
		}
		for end := HeaderBytes; end < min(len(frame), 400); end++ {
			if got, err := Decode(framed(frame[HeaderBytes:end])); err == nil {
				t.Errorf("%d bytes of a %T were read as %v", end, s.object, got)
			}
		}
	}
}

func TestABadFrameIsRefusedWithItsCause(t *testing.T) {
	const head = "\x00\x00\x00\x01\x00"
	var nested Object = &ShutdownInfo{}
	for range maxDepth {
		nested = &RemoveInfo{ID: nested}
	}
	wide := &DataArrayResponse{}
	for range 3 {
		wide.Data = append(wide.Data, &DataArrayResponse{Data: make([]Object, 30_000)})
	}
	wide.Data = append(wide.Data, &ShutdownInfo{})
	for cause, frame := range map[string]string{
		"given as 9, and is 6":               "\x00\x00\x00\x09\x0a" + head,
		"1 bytes follow":                     framed("\x0a" + head + "x"),
		"the type 91":                        framed("\x5b"),
		`does not begin with "ActiveMQ"`:     framed("\x01RabbitMQ\x00\x00\x00\x0c\x00"),
		"BrokerID where a *openwire.Session": framed("\x04" + head + "\x01\x7c\x00"),
		"half of a surrogate pair":           framed("\x78\x01\x00\x03\xed\xa0\xbc"),
		"a list of 32767 objects":            framed("\x21" + head + "\x00\x00\x00\x01\x01\x7f\xff"),
		"a field of 2147483647 bytes":        framed("\x01ActiveMQ\x00\x00\x00\x0c\x01\xff\xff\xff\xff"),
		"nested more than 16 deep":           string(must(Append(nil, nested))),
		"more than 65536 objects":            string(must(Append(nil, wide))),
	} {
		_, err := Decode(frame)
		expectError(t, err, cause)
	}
}

func TestAFramesLengthIsCheckedBeforeItArrives(t *testing.T) {
	if n, err := FrameBytes("\x00\x00\x00\x60", 100); n != 100 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	for header, cause := range map[string]string{"\x00\x00\x00\x61": "101 bytes", "\x00\x00\x00\x00": "as 0", "\xff\xff\xff\xff": "as -1"} {
		_, err := FrameBytes(header, 100)
		expectError(t, err, cause)
	}
}

func TestWhatAFieldCannotHoldIsNotWritten(t *testing.T) {
	for cause, object := range map[string]Object{
		"a text of 65536 bytes":   &ConnectionID{strings.Repeat("\x00", 1<<15)},
		"a list of 32768 objects": &DataArrayResponse{Data: make([]Object, 1<<15)},
	} {
		got, err := Append([]byte("before"), object)
		expectError(t, err, cause)
		if string(got) != "before" {
			t.Errorf("the buffer became %.20q", got)
		}
	}
	_, err := EncodeMap(Map{{"n", 1}})
	expectError(t, err, "the type int")
}

func TestTextIsReadInBothKindsOfUTF8(t *testing.T) {
	for _, encoded := range []string{awkwardText, "pêches \xc0\x80 \xed\xa0\xbc\xed\xbd\x90", "pêches \xc0\x80 🍐"} {
		if text, null, err := DecodeText(framed(encoded)); text != awkwardText || null || err != nil {
			t.Errorf("%q was read as %q, %v, %v", encoded, text, null, err)
		}
	}
	for body, wantNull := range map[string]bool{"": true, "\xff\xff\xff\xff": true, EncodeText(""): false} {
		if text, null, err := DecodeText(body); text != "" || null != wantNull || err != nil {
			t.Errorf("%q was read as %q, %v, %v", body, text, null, err)
		}
	}
}

func TestMapsAreBoundedInDepthAndSize(t *testing.T) {
	deep := Map{}
	for range maxDepth {
		deep = Map{{"m", deep}}
	}
	_, err := DecodeMap(must(EncodeMap(deep)), 100)
	expectError(t, err, "nested more than 16 deep")

	three := must(EncodeMap(Map{{"list", List{nil, nil}}}))
	if _, err := DecodeMap(three, 3); err != nil {
		t.Error(err)
	}
	_, err = DecodeMap(three, 2)
	expectError(t, err, "more than 2 values")
	_, err = DecodeStream("\x00\x00\x00", 2)
	expectError(t, err, "more than 2 values")
	_, err = DecodeStream("\x0e", 2)
	expectError(t, err, "unknown type 14")
}

func deflate(plain string) string {
	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	must(writer.Write([]byte(plain)))
	must(0, writer.Close())
	return compressed.String()
}

func TestACompressedBytesMessageEndsAtItsDeclaredLength(t *testing.T) {
	for _, want := range []string{"", "pears"} {
		m := Message{Kind: BytesMessage, Compressed: true, Content: framed(want)[:4] + deflate(want+strings.Repeat("\x00", 1000))}
		for _, maxBytes := range []int{len(want), 2000} {
			if body, err := m.Body(maxBytes); body != want || err != nil {
				t.Errorf("with a limit of %d the body is %q, %v; want %q", maxBytes, body, err, want)
			}
		}
	}
	for content, want := range map[string]string{
		framed("pears")[:4] + deflate("pea"):  "declares 5 bytes, but holds 3",
		"\xff\xff\xff\xff" + deflate("pears"): "declares 4294967295 bytes, but holds 5",
		"\x00\x00":                            "unexpected EOF",
	} {
		_, err := (&Message{Kind: BytesMessage, Compressed: true, Content: content}).Body(2000)
		expectError(t, err, want)
	}
}

func TestACompressedBodyIsInflatedUpToALimit(t *testing.T) {
	plain := strings.Repeat("pears ", 1000)
	for kind, prefix := range map[MessageKind]string{ObjectMessage: "", BytesMessage: framed(plain)[:4]} {
		m := Message{Kind: kind, Compressed: true, Content: prefix + deflate(plain)}
		if body, err := m.Body(len(plain)); body != plain || err != nil {
			t.Errorf("the body of the kind %d has %d bytes: %v", kind, len(body), err)
		}
		_, err := m.Body(len(plain) - 1)
		expectError(t, err, "more than 5999 bytes")
		m.Content = m.Content[:len(m.Content)-1]
		_, err = m.Body(len(plain))
		expectError(t, err, "compressed body cannot be read")
	}
}

// What can be read can be written, and then reads the same.
func FuzzDecode(f *testing.F) {
	for _, s := range samples() {
		f.Add(string(must(Append(nil, s.object))[HeaderBytes:]))
	}
	f.Fuzz(func(t *testing.T, content string) {
		object, err := Decode(framed(content))
		if err != nil {
			return
		}
		frame, err := Append(nil, object)
		if err != nil {
			expectError(t, err, "that its field holds") // ordinary UTF-8 can be shorter than modified
			return
		}
		if again, err := Decode(string(frame)); err != nil || !reflect.DeepEqual(again, object) {
			t.Errorf("%#v came back as %#v, %v", object, again, err)
		}
	})
}

func FuzzDecodeValues(f *testing.F) {
	f.Add(must(EncodeStream(List{nil, true, int8(1), Char(2), int16(3), int32(4), int64(5), float32(6), 7.0, awkwardText, []byte{8}, Map{{"l", List{nil}}}})))
	f.Fuzz(func(t *testing.T, encoded string) {
		values, err := DecodeStream(encoded, 1000)
		if err != nil {
			return
		}
		first, err := EncodeStream(values)
		if err != nil {
			expectError(t, err, "that its field holds")
			return
		}
		if second := must(EncodeStream(must(DecodeStream(first, 1000)))); second != first {
			t.Errorf("%q became %q", first, second)
		}
	})
}

func FuzzModifiedUTF8(f *testing.F) {
	f.Add(toModifiedUTF8(awkwardText + "\uFFFD"))
	f.Fuzz(func(t *testing.T, encoded string) {
		text, ok := fromModifiedUTF8(encoded)
		if !ok {
			return
		}
		if again, _ := fromModifiedUTF8(toModifiedUTF8(text)); !utf8.ValidString(text) || again != text {
			t.Errorf("%q was read as %q, and then as %q", encoded, text, again)
		}
	})
}
