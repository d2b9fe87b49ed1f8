// Package numeral writes numbers, dates and times as xsl:number and the
// formatting functions of XPath do.
package numeral

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Format is the format attribute of xsl:number.
type Format struct {
	prefix, suffix string
	// tokens is the rest: runs of letters and digits, with separators between them.
	tokens string
}

// Style is the other attributes of xsl:number that shape a number.
type Style struct {
	Separator string
	GroupSize int
	Letters   string // "alphabetic", "traditional" or ""
	Ordinal   bool   // only WriteIntegers heeds it
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
func isPunctuation(r rune) bool  { return !isAlphanumeric(r) }

// ParseFormat reads a format. Every string is one.
func ParseFormat(text string) Format {
	rest := strings.TrimLeftFunc(text, isPunctuation)
	if rest == "" {
		return Format{prefix: text}
	}
	tokens := strings.TrimRightFunc(rest, isPunctuation)
	return Format{text[:len(text)-len(rest)], rest[len(tokens):], tokens}
}

// Write passes the parts of a list to write, formatted as in XSLT 1.0.
func (f Format) Write(numbers []int64, style Style, write func(string)) {
	if len(numbers) > 0 {
		f.write(len(numbers), func(i int, token string) string { return style.format(numbers[i], token) }, write)
	}
}

// WriteIntegers passes the parts of a list to write, formatted as in XSLT 3.0.
func (f Format) WriteIntegers(integers []xsd.Atomic, style Style, write func(string)) {
	if f.tokens == "" {
		f.suffix = f.prefix
	}
	f.write(len(integers), func(i int, token string) string {
		picture := IntegerPicture{token: token, style: style}
		picture.digits, _ = parseDigitPattern(token) // an invalid token stands for "1"
		return picture.Format(integers[i])
	}, write)
}

func (f Format) write(count int, format func(i int, token string) string, write func(string)) {
	write(f.prefix)
	token, separator, rest := "1", ".", f.tokens
	for i := range count {
		if rest != "" {
			if i > 0 {
				separator, rest = cutWhile(rest, isPunctuation)
			}
			token, rest = cutWhile(rest, isAlphanumeric)
		}
		if i > 0 {
			write(separator)
		}
		write(format(i, token))
	}
	write(f.suffix)
}

func cutWhile(s string, f func(rune) bool) (run, rest string) {
	rest = strings.TrimLeftFunc(s, f)
	return s[:len(s)-len(rest)], rest
}

// alphabets are the sequences that count a, b, … z, aa, ab, by their first letter.
var alphabets = func() map[string][]rune {
	table := map[string][]rune{}
	for _, letters := range []string{
		"abcdefghijklmnopqrstuvwxyz",
		"αβγδεζηθικλμνξοπρστυφχψω",
		"абвгдежзиклмнопрстуфхцчшщыэюя",
		"אבגדהוזחטיכלמנסעפצקרשת",
		"アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヰヱヲン",
		"イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセス",
		"あいうえおかきくけこさしすせそたちつてとなにぬねのはひふへほまみむめもやゆよらりるれろわゐゑをん",
		"いろはにほへとちりぬるをわかよたれそつねならむうゐのおくやまけふこえてあさきゆめみしゑひもせす",
	} {
		for _, alphabet := range [][]rune{[]rune(letters), []rune(strings.ToUpper(letters))} {
			table[string(alphabet[0])] = alphabet
		}
	}
	return table
}()

// additive has the traditional numerals that write each digit as a letter: nine
// units, nine tens and nine hundreds, by their first letter.
var additive = map[string]string{
	"α": "αβγδεϛζηθικλμνξοπϟρστυφχψωϡ",
	"א": "אבגדהוזחטיכלמנסעפצקרשתךםןףץ",
	"ა": "აბგდევზჱთიკლმნჲოპჟრსტჳფქღყშ",
	"а": "авгдеѕзиѳіклмнѯопчрстуфхѱѡц",
}

func traditional(number int64, letters []rune) (text string) {
	for ; number > 0; number, letters = number/10, letters[9:] {
		if digit := number % 10; digit > 0 {
			text = string(letters[digit-1]) + text
		}
	}
	return hebrewExceptions.Replace(text)
}

// Hebrew writes 15 and 16 as 9+6 and 9+7.
var hebrewExceptions = strings.NewReplacer("יה", "טו", "יו", "טז")

// inLetters writes a number in the alphabet or the numerals that a token names.
// It returns "" if the token names none, or if they do not reach the number.
func (s Style) inLetters(number int64, token string) string {
	const largestRoman = 4999
	switch {
	case number < 1:
	case token == "i" && s.Letters != "alphabetic" && number <= largestRoman:
		return strings.ToLower(roman(number))
	case token == "I" && s.Letters != "alphabetic" && number <= largestRoman:
		return roman(number)
	case (token == "i" || token == "I") && s.Letters == "alphabetic":
		return alphabetic(number+'i'-'a', alphabets[string(token[0]-('i'-'a'))])
	case s.Letters == "traditional" && additive[token] != "":
		if number < 1000 {
			return traditional(number, []rune(additive[token]))
		}
	case alphabets[token] != nil:
		return alphabetic(number, alphabets[token])
	}
	return ""
}

func (s Style) format(number int64, token string) string {
	if letters := s.inLetters(number, token); letters != "" {
		return letters
	}
	zero, width := '0', 1
	if one, size := utf8.DecodeLastRuneInString(token); isOne(one) && strings.Trim(token[:len(token)-size], string(one-1)) == "" {
		zero, width = one-1, utf8.RuneCountInString(token)
	}
	digits := strconv.FormatInt(number, 10)
	if zero == '0' && len(digits) >= width && s.Separator == "" {
		return digits
	}
	return string(appendDigits(nil, padded(digits, width), zero, s.Separator, s.GroupSize))
}

func isOne(r rune) bool { return unicode.IsDigit(r) && r == zeroOf(r)+1 }

// zeroOf returns the zero in the script of a digit. Unicode keeps each script's
// ten digits together, from zero up.
func zeroOf(digit rune) rune {
	first := digit
	for unicode.IsDigit(first - 1) {
		first--
	}
	return digit - (digit-first)%10
}

// IsZero reports whether r is the digit zero of some script.
func IsZero(r rune) bool { return unicode.IsDigit(r) && r == zeroOf(r) }

func padded(digits string, width int) string {
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}

// appendDigits writes ASCII digits in the script of zero, in groups from the right.
func appendDigits(dst []byte, digits string, zero rune, separator string, groupSize int) []byte {
	for i := range len(digits) {
		if i > 0 && groupSize > 0 && (len(digits)-i)%groupSize == 0 {
			dst = append(dst, separator...)
		}
		dst = utf8.AppendRune(dst, zero+rune(digits[i]-'0'))
	}
	return dst
}

func alphabetic(number int64, alphabet []rune) (text string) {
	for base := int64(len(alphabet)); number > 0; number = (number - 1) / base {
		text = string(alphabet[(number-1)%base]) + text
	}
	return text
}

func roman(number int64) string {
	values := [...]int64{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}
	var text strings.Builder
	for i, symbol := range [...]string{"M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"} {
		for ; number >= values[i]; number -= values[i] {
			text.WriteString(symbol)
		}
	}
	return text.String()
}
