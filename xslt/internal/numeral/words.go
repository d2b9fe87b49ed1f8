package numeral

import "strings"

var (
	belowTwenty = strings.Fields(`Zero One Two Three Four Five Six Seven Eight Nine Ten
		Eleven Twelve Thirteen Fourteen Fifteen Sixteen Seventeen Eighteen Nineteen`)
	tens   = strings.Fields("Zero Ten Twenty Thirty Forty Fifty Sixty Seventy Eighty Ninety")
	scales = [...]struct {
		size int64
		name string
	}{{1e18, "Quintillion"}, {1e15, "Quadrillion"}, {1e12, "Trillion"}, {1e9, "Billion"}, {1e6, "Million"}, {1e3, "Thousand"}, {100, "Hundred"}}
	irregularOrdinals = map[string]string{
		"One": "First", "Two": "Second", "Three": "Third", "Five": "Fifth", "Eight": "Eighth", "Nine": "Ninth", "Twelve": "Twelfth",
	}
)

// words writes a number that is not negative in English, in title case.
func words(number int64, ordinal bool) string {
	text := cardinal(number)
	if !ordinal {
		return text
	}
	last := strings.LastIndexAny(text, " -") + 1
	if irregular := irregularOrdinals[text[last:]]; irregular != "" {
		return text[:last] + irregular
	}
	if stem, found := strings.CutSuffix(text, "y"); found {
		return stem + "ieth"
	}
	return text + "th"
}

func cardinal(number int64) string {
	for _, scale := range scales {
		if number < scale.size {
			continue
		}
		text, rest := cardinal(number/scale.size)+" "+scale.name, number%scale.size
		switch {
		case rest == 0:
			return text
		case rest < 100:
			return text + " and " + cardinal(rest)
		}
		return text + " " + cardinal(rest)
	}
	switch {
	case number < 20:
		return belowTwenty[number]
	case number%10 == 0:
		return tens[number/10]
	}
	return tens[number/10] + "-" + belowTwenty[number%10]
}

func ordinalSuffix(digits string) string {
	digits = padded(digits, 2)
	if last := digits[len(digits)-1] - '0'; last >= 1 && last <= 3 && digits[len(digits)-2] != '1' {
		return [...]string{1: "st", "nd", "rd"}[last]
	}
	return "th"
}

// inCase gives text that is in title case the case of a token such as w, W or Ww.
func inCase(token, text string) string {
	switch token {
	case "w", "n":
		return strings.ToLower(text)
	case "W", "N":
		return strings.ToUpper(text)
	}
	return text
}
