package config

import (
	"fmt"
	"math"
)

// flags reads the settings that are both a flag of `womp serve` and an element of <config>.
func (r *reader) flags() map[string]func(string) error {
	c := r.config
	return map[string]func(string) error{
		"listen":          into(&c.Listen, parseAddress),
		"http":            into(&c.HTTP, or("off", "off", parseAddress)),
		"stomp":           into(&c.STOMP, or("off", "off", parseAddress)),
		"data":            into(&c.Data, r.parsePath),
		"rules":           into(&c.Rules, r.parsePath),
		"memory":          into(&c.MemoryBytes, sizeIn[int64](1, math.MaxInt64)),
		"max-store":       into(&c.MaxStoreBytes, or("none", 0, ParseSize)),
		"allow-anonymous": into(&c.AllowAnonymous, parseFlag),
	}
}

// SetFlag gives c a flag's value, which is spelled as in the file.
func (c *Config) SetFlag(name, text string) error {
	set := (&reader{config: c, directory: "."}).flags()[name]
	if set == nil {
		return fmt.Errorf("there is no setting %q", name)
	}
	return set(text)
}
