package record

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// read knows the number 1 and the text 2.
func read[T string | []byte](fields T) (n uint64, text, skipped string, err error) {
	r := NewReader(fields)
	for r.More() {
		switch tag := r.Tag(); tag {
		case 1:
			n = r.Number()
		case 2:
			text = r.Text()
		default:
			r.Skip(tag)
		}
	}
	return n, text, r.Skipped(), r.Err()
}

func TestAnUnknownFieldIsSkippedOrRefusedAsItsTagSays(t *testing.T) {
	for tag := range 256 {
		unknown := AppendTextField(nil, byte(tag), "\x01\x02later")
		if tag >= SkippableNumber {
			unknown = AppendNumberField(nil, byte(tag), 1<<40)
		}
		fields := AppendTextField(append(AppendNumberField(nil, 1, uint64(math.MaxUint64)), unknown...), 2, "pears")
		n, text, skipped, err := read(fields)
		switch {
		case tag == 1 || tag == 2:
		case tag < SkippableText:
			if !strings.Contains(fmt.Sprint(err), fmt.Sprintf("field %d is required", tag)) {
				t.Errorf("tag %d: got %v", tag, err)
			}
		case err != nil || n != math.MaxUint64 || text != "pears" || skipped != string(unknown):
			t.Errorf("tag %d: got %d, %q, %q, %v", tag, n, text, skipped, err)
		}
	}
}

func TestAFieldThatIsCutShortIsAnError(t *testing.T) {
	for _, field := range []string{"\x01\x80\x01", "\x02\x03abc", "\x80\x03abc", "\xc0\x80\x01"} {
		for end := 1; end < len(field); end++ {
			if _, _, skipped, err := read(field[:end]); err == nil || skipped != "" {
				t.Errorf("%q: got %q, %v", field[:end], skipped, err)
			}
		}
	}
}

func FuzzSkippedFieldsReadBackUnchanged(f *testing.F) {
	f.Add("\x01\x07\x80\x02ab\x02\x01x\xff\x80\x00")
	f.Fuzz(func(t *testing.T, fields string) {
		_, _, skipped, _ := read(fields)
		if _, _, again, err := read(skipped); err != nil || again != skipped {
			t.Errorf("%q became %q, %v", skipped, again, err)
		}
	})
}
