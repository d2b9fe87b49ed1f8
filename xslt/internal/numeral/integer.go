package numeral

import (
	"errors"
	"regexp"
	"strings"

	"github.com/wompmq/womp/xslt/internal/xsd"
)

// IntegerPicture is a picture of format-integer().
type IntegerPicture struct {
	token  string
	digits *digitPattern // nil unless the token is a pattern of digits
	style  Style
}

var modifierSyntax = regexp.MustCompile(`^([co](\(.+\))?)?[at]?$`)

// ParseIntegerPicture reads a format token, with an optional modifier after a semicolon.
func ParseIntegerPicture(picture string) (*IntegerPicture, error) {
	token, modifier := picture, ""
	if i := strings.LastIndexByte(picture, ';'); i >= 0 {
		token, modifier = picture[:i], picture[i+1:]
	}
	switch {
	case token == "":
		return nil, errors.New("it needs a format token, such as 1, a, I or w")
	case !modifierSyntax.MatchString(modifier):
		return nil, errors.New("the modifier after the semicolon may only have c or o, and then a or t")
	}
	return newIntegerPicture(token, modifier)
}

func newIntegerPicture(token, modifier string) (*IntegerPicture, error) {
	digits, err := parseDigitPattern(token)
	p := &IntegerPicture{token: token, digits: digits, style: Style{Ordinal: strings.HasPrefix(modifier, "o")}}
	switch {
	case strings.HasSuffix(modifier, "a"):
		p.style.Letters = "alphabetic"
	case strings.HasSuffix(modifier, "t"):
		p.style.Letters = "traditional"
	}
	return p, err
}

// Format writes an xs:integer. Words and ordinals are English.
func (p *IntegerPicture) Format(integer xsd.Atomic) string {
	sign := ""
	digits, negative := strings.CutPrefix(integer.String(), "-")
	if negative {
		sign = "-"
	}
	pattern := p.digits
	if pattern == nil {
		number, fits := integer.Int64()
		if negative {
			number = -number
		}
		if text := p.withoutDigits(number); fits && text != "" {
			return sign + text
		}
		pattern = &digitPattern{zero: '0'}
	}
	text := pattern.format(digits)
	if p.style.Separator != "" {
		text = string(appendDigits(nil, padded(digits, pattern.mandatory), pattern.zero, p.style.Separator, p.style.GroupSize))
	}
	if p.style.Ordinal {
		text += ordinalSuffix(digits)
	}
	return sign + text
}

// withoutDigits returns "" if the token has no form for the number.
func (p *IntegerPicture) withoutDigits(number int64) string {
	switch {
	case number < 0:
		return ""
	case p.token == "w" || p.token == "W" || p.token == "Ww":
		return inCase(p.token, words(number, p.style.Ordinal))
	case p.token == "一":
		return kanji(number)
	case enclosed[p.token] != "":
		if symbols := []rune(enclosed[p.token]); number < int64(len(symbols)) {
			return strings.TrimSpace(string(symbols[number]))
		}
	}
	return p.style.inLetters(number, p.token)
}

// enclosed has the numbers that are one character each, from zero on, by their
// one. A space stands for a missing zero.
var enclosed = map[string]string{
	"①": "⓪①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳㉑㉒㉓㉔㉕㉖㉗㉘㉙㉚㉛㉜㉝㉞㉟㊱㊲㊳㊴㊵㊶㊷㊸㊹㊺㊻㊼㊽㊾㊿",
	"⑴": " ⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
	"⒈": "🄀⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
	"❶": "⓿❶❷❸❹❺❻❼❽❾❿⓫⓬⓭⓮⓯⓰⓱⓲⓳⓴",
	"⓵": " ⓵⓶⓷⓸⓹⓺⓻⓼⓽⓾",
	"➀": "🄋➀➁➂➃➄➅➆➇➈➉",
	"➊": "🄌➊➋➌➍➎➏➐➑➒➓",
	"㈠": " ㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
	"㊀": " ㊀㊁㊂㊃㊄㊅㊆㊇㊈㊉",
}

// kanji writes the numbers below ten thousand.
func kanji(number int64) (text string) {
	digits := []rune("〇一二三四五六七八九")
	if number == 0 {
		return string(digits[0])
	}
	for _, unit := range [...]string{"", "十", "百", "千"} {
		if digit := number % 10; digit == 1 && unit != "" {
			text = unit + text
		} else if digit > 0 {
			text = string(digits[digit]) + unit + text
		}
		number /= 10
	}
	if number > 0 {
		return ""
	}
	return text
}
