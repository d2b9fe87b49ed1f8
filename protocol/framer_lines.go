package protocol

import (
	"regexp"
	"strings"
)

// maxLineBytes bounds a line that is no frame.
const maxLineBytes = 64 << 10

// line reads what starts with neither a length nor a tag.
func (f *Framer) line() (Frame, bool) {
	const bom = "\uFEFF"
	data := f.data
	switch {
	case strings.HasPrefix(data, bom):
		f.take(len(bom))
		return Frame{}, false
	case len(data) < len(bom) && strings.HasPrefix(bom, data) && !f.ended:
		return Frame{}, false
	case !f.styleKnown && strings.HasPrefix(data, "\x16\x03"):
		return f.foreign("TLS", "the server's TLS port is in its <tls> setting")
	case strings.HasPrefix(data, "\xFF\xFE"), strings.HasPrefix(data, "\xFE\xFF"):
		return f.fail(Errorf(BadFrame, "a frame in UTF-16 needs its length in bytes, and a line end, before it"))
	}
	end := len(data)
	if n := strings.IndexAny(data[f.scanned:], "\r\n"); n >= 0 {
		end = f.scanned + n
	}
	whole := end < len(data) || f.ended
	if end > maxLineBytes {
		return f.fail(errStrayLine(data))
	}
	if word, possible := typedWord(data[:end]); whole && word != "" {
		f.take(end)
		return Frame{Word: word}, true
	} else if f.style != Typed && (whole || !possible) {
		return f.fail(Errorf(BadFrame, "expected a frame's length, but found %s (a length counts bytes, not characters)", quote(data[:end])))
	}
	if !whole {
		f.scanned = end
		return Frame{}, false
	}
	text := f.take(end)
	switch {
	case httpRequestLine.MatchString(text):
		return f.foreign("HTTP", "the server's HTTP port is its --http setting")
	case !f.styleKnown && (text == "CONNECT" || text == "STOMP" || text == "SEND"):
		return f.foreign("STOMP", "the server's STOMP port is its --stomp setting")
	}
	return Frame{Err: errStrayLine(text)}, true
}

func (f *Framer) foreign(name, hint string) (Frame, bool) {
	frame, ok := f.fail(Errorf(BadFrame, "this port speaks WOMP, not %s; %s", name, hint))
	frame.Foreign = name
	return frame, ok
}

var httpRequestLine = regexp.MustCompile(`^[A-Z-]+ .* HTTP/[0-9.]+$`)

// typedWord returns the word that a line holds, and whether more bytes could
// still make it hold one.
func typedWord(line string) (word string, possible bool) {
	const longest = 16
	if len(line) > longest {
		return "", false
	}
	lower := strings.ToLower(line)
	for _, word := range [...]string{"help", "quit"} {
		if trim(lower) == word {
			return word, true
		}
		possible = possible || strings.HasPrefix(word, lower)
	}
	return "", possible
}

func errStrayLine(line string) *Error {
	return Errorf(BadFrame, `%s is not a frame: send XML, with or without its length on a line before it; "help" shows examples`, quote(line))
}
