package stompwire

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// readBodies reads as a client does that skips a body which is too large.
func readBodies(d Decoder, r io.Reader) (bodies []string) {
	for {
		var f Frame
		switch ok, refusal := d.Next(&f); {
		case ok:
			bodies = append(bodies, f.Get("id")+"="+f.Body)
		case refusal != nil && d.CanSkipBody():
			err := d.SkipBody(r)
			bodies = append(bodies, fmt.Sprint(f.Get("id"), " skipped ", err))
			if err != nil {
				return bodies
			}
		case refusal != nil:
			return append(bodies, string(refusal.Code))
		default:
			if _, err := d.Fill(r); err != nil {
				return bodies
			}
		}
	}
}

func TestAClientKeepsItsPlaceHoweverTheStreamIsCut(t *testing.T) {
	const last = "MESSAGE\nid:z\n\nend\x00\n"
	long, nuls := strings.Repeat("x", 5000), strings.Repeat("\x00\n", 2500)
	for _, c := range []struct {
		newline bool
		stream  string
		want    []string
	}{
		{false, "MESSAGE\nid:a\n\n" + long + "\x00" + last, []string{"a skipped <nil>", "z=end"}},
		{false, "MESSAGE\nid:a\ncontent-length:5000\n\n" + nuls + "\x00" + last, []string{"a skipped <nil>", "z=end"}},
		{false, "MESSAGE\nid:a\ncontent-length:99999999999\n\n" + last, []string{"a skipped EOF"}},
		{false, "MESSAGE\nid:" + long + "\n\n\x00" + last, []string{"too-large"}},
		{true, "MESSAGE\nid:a\n\n" + long + "\x00x\x00\n" + last, []string{"a skipped <nil>", "z=end"}},
		{true, "MESSAGE\nid:a\ncontent-length:5000\n\n" + nuls + "\x00\n" + last, []string{"a skipped <nil>", "z=end"}},
		{true, "MESSAGE\nid:a\x00b\n\n\x00c\x00\x00\n\n" + last, []string{"a\x00b=\x00c\x00", "z=end"}},
		{true, "MESSAGE\nid:a\n\n\x00\n" + last, []string{"a=", "z=end"}},
		{true, "MESSAGE\nid:a\n\nb\x00\n\x00\n" + last, []string{"a=b", "bad-frame"}},
	} {
		d := Decoder{Version: V12, MaxFrameBytes: 1000, MaxHeaders: 10, NewlineAfterFrame: c.newline}
		for _, r := range []io.Reader{strings.NewReader(c.stream), iotest.OneByteReader(strings.NewReader(c.stream))} {
			got := readBodies(d, r)
			if !slices.Equal(got, c.want) {
				t.Errorf("%.60q: got %.60q, want %q", c.stream, got, c.want)
			}
		}
	}
}
