// Package charset reads text in the character set that a content type or an XML declaration names.
package charset

import (
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// Of returns the charset that a content type gives to data. It returns "" where the data itself decides: by RFC 7303
// a BOM comes before the content type, and "utf-16" leaves the byte order to the data.
func Of(data, contentType string) string {
	if !strings.Contains(contentType, ";") || hasBOM(data) {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(contentType) // a type that cannot be read names no charset
	if strings.EqualFold(parameters["charset"], "utf-16") {
		return ""
	}
	return parameters["charset"]
}

func hasBOM(data string) bool {
	return strings.HasPrefix(data, "\uFEFF") || strings.HasPrefix(data, "\xFF\xFE") || strings.HasPrefix(data, "\xFE\xFF")
}

// Decode returns data as UTF-8. If name is empty, or names UTF-8 or ASCII, data is returned as it is.
func Decode(data, name string) (string, error) {
	for _, same := range [...]string{"", "utf-8", "utf8", "us-ascii", "ascii"} {
		if strings.EqualFold(name, same) {
			return data, nil
		}
	}
	charset := lookUp(name)
	if charset == nil {
		return "", fmt.Errorf("unknown encoding %.40q; use UTF-8", name)
	}
	text, err := charset.NewDecoder().String(data)
	if err == nil && strings.ContainsRune(text, utf8.RuneError) {
		// Decoders write U+FFFD for bytes that mean nothing, and few can encode it.
		if again, _ := charset.NewEncoder().String(text); again != data {
			err = errors.New("some bytes stand for no character")
		}
	}
	if err != nil {
		return "", fmt.Errorf("the text is not %s, as it declares: %w", name, err)
	}
	return text, nil
}

func lookUp(name string) encoding.Encoding {
	if charset, err := ianaindex.IANA.Encoding(name); err == nil && charset != nil {
		return charset
	}
	if charset, err := htmlindex.Get(name); err == nil && charset != encoding.Replacement {
		return charset
	}
	return nil
}

// DiffersFromUTF8 reports whether data spells other characters in the content type's charset than it does in UTF-8.
func DiffersFromUTF8(data, contentType string) bool {
	text, err := Decode(data, Of(data, contentType))
	return err == nil && text != data
}

// AsUTF8 returns a content type with UTF-8 in place of its charset.
func AsUTF8(contentType string) string {
	mediaType, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return contentType
	}
	parameters["charset"] = "utf-8"
	return mime.FormatMediaType(mediaType, parameters)
}
