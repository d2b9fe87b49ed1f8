package convert

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// xmlSpace is what XML calls white space.
const xmlSpace = " \t\r\n"

// formatSimple spells a value that has one of the types of an x-header.
func formatSimple(value any) (typeName, text string, isSimple bool) {
	switch v := value.(type) {
	case string:
		return "string", v, true
	case bool:
		return "boolean", strconv.FormatBool(v), true
	case int8:
		return "byte", strconv.Itoa(int(v)), true
	case int16:
		return "short", strconv.Itoa(int(v)), true
	case int32:
		return "int", strconv.Itoa(int(v)), true
	case int64:
		return "long", strconv.FormatInt(v, 10), true
	case float32:
		return "float", formatFloat(float64(v), 32), true
	case float64:
		return "double", formatFloat(v, 64), true
	}
	return "", "", false
}

// formatFloat avoids an exponent in all ordinary numbers, because XPath 1.0 reads none.
func formatFloat(n float64, bits int) string {
	switch size := math.Abs(n); {
	case math.IsInf(n, 1):
		return "Infinity"
	case math.IsInf(n, -1):
		return "-Infinity"
	case size != 0 && (size < 1e-7 || size >= 1e21):
		return strconv.FormatFloat(n, 'E', -1, bits)
	}
	return strconv.FormatFloat(n, 'f', -1, bits)
}

// parseSimple is the inverse of formatSimple. A value without a type is a string.
func parseSimple(typeName, text string) (any, error) {
	if typeName == "" || typeName == "string" {
		return text, nil
	}
	text = strings.Trim(text, xmlSpace)
	switch typeName {
	case "boolean":
		isTrue := strings.EqualFold(text, "true")
		if !isTrue && !strings.EqualFold(text, "false") {
			return nil, fmt.Errorf("%.40q is neither true nor false", text)
		}
		return isTrue, nil
	case "byte":
		n, err := strconv.ParseInt(text, 10, 8)
		return int8(n), err
	case "short":
		n, err := strconv.ParseInt(text, 10, 16)
		return int16(n), err
	case "int":
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err
	case "long":
		return strconv.ParseInt(text, 10, 64)
	case "float":
		n, err := strconv.ParseFloat(text, 32)
		return float32(n), err
	case "double":
		return strconv.ParseFloat(text, 64)
	}
	return nil, fmt.Errorf("the type %.40q is unknown", typeName)
}
