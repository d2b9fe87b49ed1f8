package convert

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/openwire"
)

// maxElementDepth bounds the nesting of maps and lists. It allows all that the codec reads.
const maxElementDepth = 32

// parseMap reads a <map> with at most maxValues values, nested ones included.
func parseMap(xml string, maxValues int) (openwire.Map, error) {
	p := valueParser{valuesLeft: maxValues}
	return p.parseDocument(xml, "map")
}

// parseStream reads a <stream> with at most maxValues values, nested ones included.
func parseStream(xml string, maxValues int) (openwire.List, error) {
	p := valueParser{valuesLeft: maxValues}
	entries, err := p.parseDocument(xml, "stream")
	return withoutNames(entries), err
}

func withoutNames(entries openwire.Map) (values openwire.List) {
	for _, entry := range entries {
		values = append(values, entry.Value)
	}
	return values
}

type valueParser struct {
	xmlscan.Scanner
	valuesLeft int
}

func (p *valueParser) parseDocument(xml, root string) (openwire.Map, error) {
	p.Reset(xmlscan.DeclarationFirst(strings.TrimPrefix(xml, "\uFEFF")), xmlscan.Options{MaxDepth: maxElementDepth})
	kind, err := p.nextTag()
	if err != nil || kind != xmlscan.StartTag || p.Name != root {
		return nil, cmp.Or(err, fmt.Errorf("the root is not <%s>", root))
	}
	entries, err := p.parseChildren(root == "map")
	if err != nil {
		return nil, err
	}
	_, err = p.nextTag()
	return entries, err
}

// nextTag moves to the next tag, or to the end of the document.
func (p *valueParser) nextTag() (xmlscan.Kind, error) {
	for {
		switch kind := p.Next(); kind {
		case xmlscan.StartTag, xmlscan.EndTag, xmlscan.Done:
			return kind, p.Err()
		case xmlscan.Text, xmlscan.CDATA:
			if strings.Trim(p.Value(), xmlSpace) != "" {
				return kind, errors.New("a text stands outside every <value>")
			}
		}
	}
}

// parseChildren reads up to the end tag of the current element.
func (p *valueParser) parseChildren(needNames bool) (entries openwire.Map, err error) {
	for {
		kind, err := p.nextTag()
		if err != nil || kind != xmlscan.StartTag {
			return entries, err
		}
		p.valuesLeft--
		if p.Name != "value" || p.valuesLeft < 0 {
			return nil, errors.New("an element is not a <value>, or there are too many")
		}
		name, err := p.parseName()
		if needNames && err != nil {
			return nil, err
		}
		value, err := p.parseValue()
		if err != nil {
			return nil, err
		}
		entries = append(entries, openwire.Entry{Name: name, Value: value})
	}
}

func (p *valueParser) attribute(name string) (value string, found bool) {
	for _, a := range p.Attrs {
		if a.Name == name {
			return a.Value(), true
		}
	}
	return "", false
}

var errNoName = errors.New("a <value> of a map has no name")

func (p *valueParser) parseName() (string, error) {
	if name, found := p.attribute("name"); found {
		return name, nil
	}
	if encoded, found := p.attribute("encoded-name"); found {
		return decodeBase64Text(encoded)
	}
	return "", errNoName
}

func (p *valueParser) parseValue() (any, error) {
	typeName, _ := p.attribute("type")
	encoding, _ := p.attribute("encoding")
	switch typeName {
	case "map":
		return p.parseChildren(true)
	case "list":
		entries, err := p.parseChildren(false)
		return withoutNames(entries), err
	}
	text, err := p.parseText()
	switch {
	case err != nil, typeName == "null":
		return nil, err
	case typeName == "bytes":
		return decodeBase64(text)
	case typeName == "char":
		unit, err := strconv.ParseUint(strings.Trim(text, xmlSpace), 10, 16)
		return openwire.Char(unit), err
	case encoding == "base64":
		text, err = decodeBase64Text(text)
		if err != nil {
			return nil, err
		}
	}
	return parseSimple(typeName, text)
}

// parseText reads up to the end tag of an element that holds no other.
func (p *valueParser) parseText() (string, error) {
	if text, ok := p.Leaf(); ok {
		return text, nil
	}
	var text []byte
	for {
		switch p.Next() {
		case xmlscan.Text, xmlscan.CDATA:
			text = p.AppendValue(text)
		case xmlscan.StartTag:
			return "", errors.New("a <value> that is no map or list holds an element")
		case xmlscan.EndTag, xmlscan.Done:
			return string(text), p.Err()
		}
	}
}

func decodeBase64(text string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
}

func decodeBase64Text(encoded string) (string, error) {
	text, err := decodeBase64(encoded)
	if err == nil && !utf8.Valid(text) {
		err = errors.New("a string in base64 is not UTF-8")
	}
	return string(text), err
}
