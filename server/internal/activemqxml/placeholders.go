package activemqxml

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxReplacements ends the replacing in a value whose placeholders refer to themselves.
const maxReplacements = 100

const confProperty = "activemq.conf"

// innermostPlaceholder matches ${NAME} or ${NAME:DEFAULT} where no other placeholder stands inside.
var innermostPlaceholder = regexp.MustCompile(`\$\{([^{}:]*)(:[^{}]*)?\}`)

// placeholders gives values to Spring's ${NAME}. The converter's own environment is not consulted, because it is not
// the environment that ActiveMQ ran in.
type placeholders struct {
	given       map[string]string // by the user
	fromFiles   map[string]string
	used        map[string]bool
	directory   string // of the main file
	assumptions []finding
}

func newPlaceholders(given map[string]string, directory string) *placeholders {
	return &placeholders{given: given, fromFiles: map[string]string{}, used: map[string]bool{}, directory: directory}
}

// replaceIn replaces the placeholders in a tree. A placeholder's default is not used in <plugins>: the real broker
// may have had another value, and a default password would then let a stranger in.
func (p *placeholders) replaceIn(e *element, useDefaults bool) {
	useDefaults = useDefaults && !e.is("plugins")
	for _, a := range e.attributes {
		if a.read {
			continue // the locations of imports and property files have been used already
		}
		value, err := p.replace(a.value, a.at, useDefaults)
		if err == nil {
			a.value = value
		}
		a.unresolved = err
	}
	for _, child := range e.children {
		p.replaceIn(child, useDefaults)
	}
}

func (p *placeholders) replace(text string, at position, useDefaults bool) (string, error) {
	for range maxReplacements {
		match := innermostPlaceholder.FindStringSubmatch(text)
		if match == nil {
			return text, nil
		}
		name, fallback := match[1], match[2]
		value, known := p.lookUp(name, at)
		switch {
		case !known && (fallback == "" || !useDefaults):
			return "", fmt.Errorf("the value of ${%s} is unknown; give it with -D %[1]s=VALUE", name)
		case !known:
			value = fallback[1:]
			p.assume(at, name, "its default was used")
		case isEncrypted(value):
			return "", fmt.Errorf("the value of ${%s} is encrypted; give it with -D %[1]s=VALUE", name)
		}
		text = strings.Replace(text, match[0], value, 1)
	}
	return "", errors.New("its placeholders refer to themselves")
}

func (p *placeholders) lookUp(name string, at position) (value string, known bool) {
	p.used[name] = true
	for _, values := range []map[string]string{p.given, p.fromFiles} {
		if value, known := values[name]; known {
			return value, true
		}
	}
	if name == confProperty {
		p.assume(at, name, "it was taken to be the directory of the converted file")
		return p.directory, true
	}
	return "", false
}

func (p *placeholders) assume(at position, name, assumption string) {
	subject := "${" + name + "}"
	if !slices.ContainsFunc(p.assumptions, func(f finding) bool { return f.subject == subject }) {
		p.assumptions = append(p.assumptions, finding{at, subject, fmt.Sprintf("%s; give another value with -D %s=VALUE", assumption, name)})
	}
}

// findings returns the assumptions, and the given values that no placeholder asked for.
func (p *placeholders) findings(mainFile string) []finding {
	found := p.assumptions
	for _, name := range slices.Sorted(maps.Keys(p.given)) {
		if !p.used[name] {
			found = append(found, finding{position{file: mainFile}, "-D " + name, "no placeholder has this name"})
		}
	}
	return found
}

// isEncrypted recognizes a value that Jasypt has encrypted.
func isEncrypted(value string) bool {
	value = strings.TrimSpace(value)
	return strings.HasPrefix(value, "ENC(") && strings.HasSuffix(value, ")")
}

// locate returns the path of a Spring resource. ActiveMQ's class path starts with its configuration directory.
func (p *placeholders) locate(resource string, at position) (string, error) {
	path, err := p.replace(strings.TrimSpace(resource), at, true)
	if err != nil {
		return "", err
	}
	if name, ok := strings.CutPrefix(path, "classpath:"); ok {
		return filepath.Join(p.directory, name), nil
	}
	path, isFile := strings.CutPrefix(path, "file:")
	if !isFile && strings.Contains(path, "://") {
		return "", errors.New("only files are read, and this is a URL")
	}
	return pathFrom(filepath.Dir(at.file), path), nil
}

func pathFrom(directory, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(directory, path)
}

// readConfigurer reads the property files of a bean, if the bean is one that gives values to placeholders.
func (p *placeholders) readConfigurer(bean *element) {
	if !bean.is("property-placeholder") && !bean.hasClass("PlaceholderConfigurer") {
		return
	}
	bean.read = true
	bean.value("id")
	bean.value("class")
	resources := strings.Split(bean.value("location")+","+bean.value("locations"), ",")
	for _, value := range bean.find("locations", "value") {
		resources, value.text = append(resources, value.text), ""
	}
	for _, resource := range resources {
		if strings.TrimSpace(resource) == "" {
			continue
		}
		if err := p.readFile(resource, bean.at); err != nil {
			bean.omit("a property file was not read: %v", err)
		}
	}
}

func (p *placeholders) readFile(resource string, at position) error {
	path, err := p.locate(resource, at)
	if err != nil {
		return err
	}
	file, err := readProperties(path)
	if err != nil {
		return err
	}
	maps.Copy(p.fromFiles, file.Map())
	return nil
}

// readJavaText reads a file as Java reads a property file, which is in ISO 8859-1. A BOM overrides that.
func readJavaText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(charmap.ISO8859_1.NewDecoder()), string(data))
	return text, err
}

func readProperties(path string) (*properties.Properties, error) {
	text, err := readJavaText(path)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}
