package activemqxml

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// containers are the root elements that hold beans: that of Spring, and that of OSGi Blueprint.
var containers = []string{"beans", "blueprint"}

// adopt adds a child. Spring's long forms are reduced to the short ones: <property name="x" value="y"/> becomes the
// attribute x, a <property name="x"> that holds elements becomes <x>, and a <list> gives way to its members.
func (e *element) adopt(child *element) {
	name := child.attribute("name")
	switch {
	case child.is("list") && len(child.attributes) == 0:
		e.children = append(e.children, child.children...)
	case !child.is("property") || name == nil:
		e.children = append(e.children, child)
	default:
		if value, simple := child.propertyValue(); simple {
			e.attributes = append(e.attributes, &attribute{name: name.value, value: value, at: child.at})
			return
		}
		child.name = name.value
		child.attributes = slices.DeleteFunc(child.attributes, func(a *attribute) bool { return a == name })
		e.children = append(e.children, child)
	}
}

// propertyValue returns the value of a <property> that has just one. A reference to a bean is written #ID.
func (e *element) propertyValue() (value string, simple bool) {
	switch {
	case len(e.attributes) == 2 && len(e.children) == 0 && e.has("value"):
		return e.attribute("value").value, true
	case len(e.attributes) == 2 && len(e.children) == 0 && e.has("ref"):
		return "#" + e.attribute("ref").value, true
	case len(e.attributes) == 1 && len(e.children) == 1 && e.children[0].is("value"):
		return e.children[0].text, true
	}
	return "", false
}

// loadContext reads the files that the main file imports, replaces the placeholders, and finds the broker.
func (c *converter) loadContext(root *element) error {
	directory, err := filepath.Abs(filepath.Dir(root.at.file))
	if err != nil {
		return err
	}
	c.directory = directory
	values := newPlaceholders(c.options.Properties, directory)
	c.loadImports(root, values)
	for _, bean := range c.beans() {
		values.readConfigurer(bean)
	}
	for _, root := range c.roots {
		values.replaceIn(root, true)
	}
	c.differences = append(c.differences, values.findings(root.at.file)...)

	for _, bean := range c.beans() {
		switch {
		case bean.is("broker") && c.broker == nil:
			c.broker, bean.read = bean, true
		case bean.is("broker"):
			bean.omit("a server is one broker, and only the first was converted")
		}
	}
	if c.broker == nil {
		return fmt.Errorf("%s: <%s> holds no <broker> element, and imports none; give the activemq.xml that defines the broker", root.at, root.name)
	}
	return nil
}

// loadImports adds a file's root to c.roots, and then the roots of the files that it imports.
func (c *converter) loadImports(root *element, values *placeholders) {
	c.roots = append(c.roots, root)
	root.read = root.is(containers...)
	for _, e := range root.find("import") {
		resource := e.attribute("resource")
		if resource == nil {
			e.omit("it names no resource")
			continue
		}
		resource.read = true
		imported, err := c.readImport(resource, values)
		if err != nil {
			e.omit("its settings are unknown: %v", err)
		} else if imported != nil {
			c.loadImports(imported, values)
		}
	}
}

// readImport returns nil for a file that has been read already.
func (c *converter) readImport(resource *attribute, values *placeholders) (*element, error) {
	path, err := values.locate(resource.value, resource.at)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(c.roots, func(root *element) bool { return isSameFile(root.at.file, path) }) {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, data)
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// beans returns the top-level elements of all files.
func (c *converter) beans() (beans []*element) {
	for _, root := range c.roots {
		if root.is(containers...) {
			beans = append(beans, root.children...)
		} else {
			beans = append(beans, root)
		}
	}
	return beans
}

// property returns the bean that a property holds or refers to as #ID, or nil.
func (c *converter) property(e *element, name string) *element {
	if inline := e.within(name); len(inline) == 1 {
		return inline[0]
	}
	id, _ := strings.CutPrefix(e.value(name), "#")
	for _, bean := range c.beans() {
		if a := bean.attribute("id"); a != nil && a.value == id {
			a.read = true
			return bean
		}
	}
	return nil
}

// hasClass reports whether an element is a <bean> whose class name ends so.
func (e *element) hasClass(suffix string) bool {
	class := e.attribute("class")
	return e.is("bean") && class != nil && strings.HasSuffix(strings.TrimSpace(class.value), suffix)
}
