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
		"http":            into(&c.HTTP, orKeyword("off", "off", parseAddress)),
		"stomp":           into(&c.STOMP, orKeyword("off", "off", parseAddress)),
		"openwire":        into(&c.OpenWire, orKeyword("off", "off", parseAddress)),
		"data":            into(&c.Data, r.parsePath),
		"rules":           into(&c.Rules, r.parsePath),
		"memory":          into(&c.MemoryBytes, sizeIn[int64](1, math.MaxInt64)),
		"max-store":       into(&c.MaxStoreBytes, orKeyword("none", 0, ParseSize)),
		"allow-anonymous": into(&c.AllowAnonymous, parseFlag),

		"node":                into(&c.Cluster.Node, parseNodeName),
		"peers":               into(&c.Cluster.Peers, parsePeers),
		"advertise":           into(&c.Cluster.Advertise, parseReachableAddress),
		"cluster-key":         into(&c.Cluster.KeyFile, r.parsePath),
		"allow-plain-cluster": into(&c.Cluster.AllowPlain, parseFlag),
		"election-timeout":    into(&c.Cluster.ElectionTimeout, parseElectionTimeout),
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
