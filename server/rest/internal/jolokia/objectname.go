package jolokia

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

const activeMQDomain = "org.apache.activemq"

// An objectName is the name of an MBean, or a pattern of such names.
type objectName struct {
	domain    string
	keys      map[string]string
	otherKeys bool // the list of keys holds a "*", which stands for any further keys
}

func parseObjectName(text string) (objectName, error) {
	domain, list, ok := strings.Cut(text, ":")
	name := objectName{domain: domain, keys: map[string]string{}}
	for pair := range strings.SplitSeq(list, ",") {
		if pair == "*" {
			name.otherKeys = true
			continue
		}
		key, value, hasValue := strings.Cut(pair, "=")
		_, repeated := name.keys[key]
		ok = ok && hasValue && !repeated
		name.keys[key] = value
	}
	if !ok {
		return name, &exception{http.StatusBadRequest, "javax.management.MalformedObjectNameException",
			fmt.Sprintf("the MBean is %.300q; it must be DOMAIN:KEY=VALUE,… with each key once", text)}
	}
	return name, nil
}

func hasWildcard(value string) bool { return strings.ContainsAny(value, "*?") }

func (n objectName) isPattern() bool {
	return n.otherKeys || hasWildcard(n.domain) || slices.ContainsFunc(slices.Collect(maps.Values(n.keys)), hasWildcard)
}

// matches reports whether the MBean of a destination has this name. Any brokerName stands for this broker.
func (n objectName) matches(m mbean) bool {
	found := 0
	for _, key := range m.keys("") {
		pattern, given := n.keys[key.name]
		if !given && !n.otherKeys || given && key.name != "brokerName" && !matchValue(pattern, key.value) {
			return false
		}
		if given {
			found++
		}
	}
	return found == len(n.keys) && matchValue(n.domain, activeMQDomain)
}

// brokerName returns the name under which a response shows this broker.
func (n objectName) brokerName() string {
	if name := n.keys["brokerName"]; name != "" && !hasWildcard(name) {
		return name
	}
	return "localhost" // ActiveMQ's default
}

// In an MBean's name only "*" and "?" are special. These replacers take the meaning from the other characters that
// are special to path.Match.
var (
	patternEscaper = strings.NewReplacer("/", "\x00", `\`, `\\`, "[", `\[`)
	valueEscaper   = strings.NewReplacer("/", "\x00")
)

func matchValue(pattern, value string) bool {
	matched, err := path.Match(patternEscaper.Replace(pattern), valueEscaper.Replace(value))
	return matched && err == nil
}

// ActiveMQ replaces the characters of a destination's name that an MBean's name cannot hold. The underscores cannot
// be turned back.
var (
	nameEncoder = strings.NewReplacer(":", "_", ",", "_", "'", "_", `"`, "_", "?", "&qe;", "=", "&amp;", "*", "&ast;")
	nameDecoder = strings.NewReplacer("&qe;", "?", "&amp;", "=", "&ast;", "*")
)
