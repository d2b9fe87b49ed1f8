package convert

import (
	"encoding/base64"
	"strconv"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/openwire"
)

// minValueBytes is the size of the shortest <value> that this package writes.
const minValueBytes = len(`<value type="map"></value>`)

func formatMap(entries openwire.Map) string {
	return string(append(appendEntries([]byte("<map>"), entries), "</map>"...))
}

func formatStream(values openwire.List) string {
	return string(append(appendItems([]byte("<stream>"), values), "</stream>"...))
}

func appendEntries(xml []byte, entries openwire.Map) []byte {
	for _, entry := range entries {
		if xmlscan.IsText(entry.Name) {
			xml, _ = xmlscan.EscapeAttr(append(xml, `<value name="`...), entry.Name)
		} else {
			xml = base64.StdEncoding.AppendEncode(append(xml, `<value encoded-name="`...), []byte(entry.Name))
		}
		xml = finishValue(append(xml, '"'), entry.Value)
	}
	return xml
}

func appendItems(xml []byte, values openwire.List) []byte {
	for _, value := range values {
		xml = finishValue(append(xml, "<value"...), value)
	}
	return xml
}

// finishValue writes the rest of a <value> whose start tag is open.
func finishValue(xml []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		xml = append(xml, ` type="null">`...)
	case []byte:
		xml = base64.StdEncoding.AppendEncode(append(xml, ` type="bytes">`...), v)
	case openwire.Char:
		xml = strconv.AppendUint(append(xml, ` type="char">`...), uint64(v), 10)
	case openwire.Map:
		xml = appendEntries(append(xml, ` type="map">`...), v)
	case openwire.List:
		xml = appendItems(append(xml, ` type="list">`...), v)
	default:
		typeName, text, _ := formatSimple(v)
		xml = append(append(xml, ` type="`...), typeName...)
		if xmlscan.IsText(text) {
			xml, _ = xmlscan.EscapeText(append(xml, `">`...), text)
		} else {
			xml = base64.StdEncoding.AppendEncode(append(xml, `" encoding="base64">`...), []byte(text))
		}
	}
	return append(xml, "</value>"...)
}
