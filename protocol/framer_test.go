package protocol

import (
	"runtime"
	"slices"
	"strings"
	"testing"
)

// split feeds a stream in reads of the given size, then ends it. It returns each
// frame's XML, word or error code; a fatal one is marked with "!".
func split(stream string, readSize int) (frames []string, style Style) {
	f := NewFramer(200)
	drain := func() {
		for frame, ok := f.Next(); ok; frame, ok = f.Next() {
			text := frame.XML + frame.Word
			if frame.Err != nil {
				text = string(frame.Err.Code) + frame.Foreign
			}
			if frame.Fatal {
				text += "!"
			}
			frames = append(frames, text)
		}
	}
	for read := range slices.Chunk([]byte(stream), readSize) {
		f.Feed(read)
		clear(read) // the caller reuses its buffer
		drain()
	}
	f.End()
	drain()
	return frames, f.Style()
}

var streams = []struct {
	name, stream string
	style        Style
	want         []string
}{
	{"LF", "4\n<a/>\r\n \t4\r\n<b/><c/>", Counted, []string{"<a/>", "<b/>", "<c/>"}},
	{"CR", "4\r<a/>004\n<b/>", CountedCR, []string{"<a/>", "<b/>"}},
	{"CRLF", "5\r\n\n<a/>0\n", CountedCRLF, []string{"\n<a/>", ""}},
	{"typed first", "\uFEFF<a/>\n4\n<b/>", Typed, []string{"<a/>", "<b/>"}},
	{"words set no style", "HELP \r\n4\n<a/>help\nquit", Counted, []string{"help", "<a/>", "help", "quit"}},
	{"stray lines, typed", "hi\n<a/>hello <b/>\n</a>\n7<c/>\n< 3\n<d/>", Typed, []string{"bad-frame", "<a/>", "bad-frame", "bad-frame", "bad-frame", "bad-frame", "<d/>"}},
	{"stray text, counted", "4\n<a/>e>4\n<b/>", Counted, []string{"<a/>", "bad-frame!"}},
	{"a length cut at a tag", "3\n<a></a>4\n<b/>", Counted, []string{"<a>", "bad-frame!"}},
	{"too long", "201\n<a/>", Counted, []string{"too-large!"}},
	{"beyond any integer", "99999999999999999999999\n", Counted, []string{"too-large!"}},
	{"too long, typed", "<a>" + strings.Repeat("x", 200) + "</a><b/>", Typed, []string{"too-large!"}},
	{"cut short", "9\n<a/>", Counted, []string{"bad-frame!"}},
	{"cut short, typed", "<a/><b>", Typed, []string{"<a/>", "bad-xml!"}},
	{"HTTP", "POST /<a/> HTTP/1.1\r\n\r\n<a/>", Typed, []string{"bad-frameHTTP!"}},
	{"STOMP", "CONNECT\n\n\x00<a/>", Typed, []string{"bad-frameSTOMP!"}},
	{"TLS", "\x16\x03\x01<a/>", Typed, []string{"bad-frameTLS!"}},
	{"UTF-16 without a length", "\xff\xfe<\x00", Typed, []string{"bad-frame!"}},
	{"comments between frames", "<!-- <a/> --><b/><!---->\n", Typed, []string{"<b/>"}},
}

// typedFrames each end where they seem to, given a line end, even those that are mistyped.
var typedFrames = []string{
	"<?xml version='1.0'?>\n<!-- </m> -->\n<m>\n<![CDATA[</m>]]]><?p </m>?><!-- </m> --></m >",
	`<m a='/>' b=">'"><p><m><m/></m></p>it's a > b</m>`,
	"<é>\n<é>\n</é>\n</é>",
	`<!DOCTYPE m [<!ENTITY e "<a>">]>` + "\n<m>&e;</m>",
	"<get>\n<destination>q</target>\n</get>",
	"<get>\n<destination>q\n</get>",
	"<get><destination>q<destination></get>",
	"<get><destination>q</destination></gte>",
	"<get>\n<destination>q</destination>\n<get>",
	"<get><a>q</a></a><del/></get>",
	"<m><x id=\"a>v</x>\n</m>",
	"<m><body>a < b, a<b, <!x</body></m>",
	"<?xml version='1.0'?>oops",
}

func TestFramesAreFoundHoweverTheReadsFall(t *testing.T) {
	for _, readSize := range []int{1, 2, 3, 7, 1000} {
		for _, c := range streams {
			if got, style := split(c.stream, readSize); !slices.Equal(got, c.want) || style != c.style {
				t.Errorf("%s, in reads of %d: got %q in style %d", c.name, readSize, got, style)
			}
		}
		for _, frame := range typedFrames {
			if got, _ := split(frame+"\n<ping/>", readSize); !slices.Equal(got, []string{frame, "<ping/>"}) {
				t.Errorf("%q, in reads of %d: got %q", frame, readSize, got)
			}
		}
	}
}

func TestTheFramerAnswersWithoutWaitingForMore(t *testing.T) {
	for _, stream := range []string{"<a></a>", "<a/>", "4\r<a/>", "help\r", "201\n", "4\n<a/>4\n<b/>ge>", "\x16\x03"} {
		f := NewFramer(200)
		f.Feed([]byte(stream))
		for _, ok := f.Next(); ok; _, ok = f.Next() {
		}
		if f.Buffered() > 0 {
			t.Errorf("%q: it holds %d bytes back", stream, f.Buffered())
		}
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestADeclaredLengthReservesNoMemory(t *testing.T) {
	f := NewFramer(32 << 20)
	if size := allocatedBy(func() {
		for _, read := range []string{"30000000\n", "<message>", "<headers>"} {
			f.Feed([]byte(read))
			f.Next()
		}
	}); size > 64<<10 {
		t.Fatalf("%d bytes were allocated", size)
	}
}

func TestADribbledFrameIsCopiedOnlyAFewTimes(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	for _, stream := range []string{"1048576\n" + filler, "<a>" + filler + "</a>", "<a b='" + filler + "'/>", "<a><![CDATA[" + filler + "]]></a>"} {
		f, data, frames := NewFramer(2<<20), []byte(stream), 0
		size := allocatedBy(func() {
			for read := range slices.Chunk(data, 16) {
				f.Feed(read)
				if frame, ok := f.Next(); ok && len(frame.XML) >= len(filler) {
					frames++
				}
			}
		})
		if frames != 1 || size > 6<<20 {
			t.Errorf("%.12q: %d frames, %d bytes allocated", stream, frames, size)
		}
	}
}

func FuzzFramer(f *testing.F) {
	for _, c := range streams {
		f.Add(c.stream, uint8(1))
	}
	for _, frame := range typedFrames {
		f.Add(frame+"\n<a/>", uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream string, readSize uint8) {
		if len(stream) > 200 {
			return // which limit is met first may depend on the reads
		}
		want, _ := split(stream, len(stream)+1)
		got, _ := split(stream, int(readSize%8)+1)
		if n := len(want) - 1; n >= 0 && len(got) == len(want) && strings.HasSuffix(want[n], "!") && strings.HasSuffix(got[n], "!") {
			got, want = got[:n], want[:n] // the fatal error may depend on the reads too
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in small reads %q, at once %q", got, want)
		}
		if r := parse(stream); r.Err == nil && strings.HasPrefix(stream, "<") && !strings.Contains(stream, "\x00") && !strings.Contains(stream, "<?") {
			if len(want) != 1 || !same(*parse(want[0]), *r) {
				t.Fatalf("a good request was split into %q", want)
			}
		}
	})
}
