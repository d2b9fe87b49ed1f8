package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

// Default returns the settings of a server that has no config.xml.
func Default() *Config {
	return &Config{
		Listen:       "127.0.0.1:9667",
		HTTP:         "127.0.0.1:9668",
		STOMP:        "127.0.0.1:61613",
		OpenWire:     "off",
		Data:         "./data",
		Rules:        "./rules",
		MemoryBytes:  64 << 20,
		DeliveryMode: protocol.Persistent,
		AutoCreate:   true,
		Cluster:      Cluster{ElectionTimeout: 300 * time.Millisecond},
		Limits: Limits{
			Limits:              protocol.DefaultLimits(),
			MaxSelectorBytes:    16 << 10,
			MaxSelectorDepth:    100,
			MaxTransactionOps:   100_000,
			MaxTransactionBytes: 256 << 20,
			MaxBacklogBytes:     32 << 20,
			XATimeout:           5 * time.Minute,
			DuplicateWindow:     10 * time.Minute,
			MaxDuplicateIDs:     1_000_000,
			RuleTime:            10 * time.Second,
			RuleBytes:           128 << 20,
			RuleDepth:           3000,
			MaxConnections:      20_000,
			MaxSubscriptions:    250_000,
			MaxDestinations:     250_000,
			MaxGroups:           2_000_000,
			MaxSchedules:        100_000,
			MaxProducers:        250_000,
		},
	}
}

// Load reads a config.xml over the defaults.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse is Load for a file's contents. Relative paths in it count from name's
// directory. The error has a line for each mistake: "config.xml:77: cause".
func Parse(name string, data []byte) (*Config, error) {
	r := &reader{config: Default(), directory: filepath.Dir(name)}
	if root := r.parseDocument(data); root != nil {
		r.readRoot(root)
		r.refuseCycles()
	}
	if len(r.problems) == 0 {
		return r.config, nil
	}
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, m := range r.problems {
		all = append(all, fmt.Errorf("%s:%d: %w", name, m.line, m.cause))
	}
	return nil, errors.Join(all...)
}

// reader fills a Config from one file, and collects the file's errors.
type reader struct {
	config    *Config
	directory string
	locations locations
	hops      []hop
	problems  []problem
}

type problem struct {
	line  int
	cause error
}

func (r *reader) fail(line int, format string, args ...any) {
	r.problems = append(r.problems, problem{line, fmt.Errorf(format, args...)})
}
