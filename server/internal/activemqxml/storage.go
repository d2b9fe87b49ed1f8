package activemqxml

import (
	"path/filepath"
	"regexp"
	"strings"
)

// sizeSyntax is how ActiveMQ spells a size. Its units are powers of 1,024.
var sizeSyntax = regexp.MustCompile(`(?i)^(\d+)\s*([kmg]?)b?$`)

func (c *converter) convertStorage() {
	c.broker.acceptIf("persistent", "true")
	c.convertDataDirectory()
	for _, usage := range c.broker.find("systemUsage", "systemUsage") {
		for _, e := range usage.find("memoryUsage", "memoryUsage") {
			c.convertSize(e, "memory")
		}
		for _, e := range usage.find("storeUsage", "storeUsage") {
			c.convertSize(e, "max-store")
		}
	}
}

func (c *converter) convertSize(e *element, setting string) {
	parts := sizeSyntax.FindStringSubmatch(e.value("limit"))
	if parts == nil {
		e.omitAttribute("limit", "it must be a size such as 64 mb")
		return
	}
	size := parts[1]
	if parts[2] != "" {
		size += strings.ToUpper(parts[2]) + "iB"
	}
	if err := c.output.set(setting, size); err != nil {
		e.omitAttribute("limit", "%v", err)
	}
}

// convertDataDirectory puts WOMP's journal beside KahaDB's directory, or else within the broker's data directory.
// The journal is then on the same disk, and ActiveMQ can still run while its messages are imported.
func (c *converter) convertDataDirectory() {
	source, name, path := c.broker, "dataDirectory", "womp"
	for _, store := range c.broker.find("persistenceAdapter", "kahaDB") {
		if store.has("directory") {
			source, name, path = store, "directory", "../womp"
		}
	}
	if source != c.broker {
		c.broker.omitAttribute("dataDirectory", "WOMP has one data directory, which follows that of <%s>", source.name)
	}
	directory := source.value(name)
	if !filepath.IsAbs(directory) {
		source.omitAttribute(name, "it counts from the directory that ActiveMQ started in; set <data>")
		return
	}
	data := filepath.Join(directory, path)
	if data == filepath.Clean(directory) {
		data += "-journal"
	}
	if err := c.output.set("data", data); err != nil {
		source.omitAttribute(name, "%v", err)
		return
	}
	c.noteDifference(source, "WOMP cannot read ActiveMQ's store, and starts with an empty one in %q", data)
}
