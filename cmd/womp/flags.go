package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

// durationValue reads the wire's durations (250, 30s, 7d) and Go's (1m30s, 0.5s).
type durationValue time.Duration

func (d *durationValue) Set(text string) error {
	value, err := protocol.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text)
	}
	if err != nil || value < 0 {
		return errors.New("it must be a duration, such as 250ms, 30s, 5m, 2h or 7d")
	}
	*d = durationValue(value)
	return nil
}

func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func durationFlag(name string, defaultValue time.Duration, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Value: new(durationValue(defaultValue)), Usage: usage}
}

func durationOf(c *cli.Context, name string) time.Duration {
	return time.Duration(*c.Generic(name).(*durationValue))
}

// countFlag returns a flag for a whole number with a minimum. A default below the
// minimum means that the flag was not given.
func countFlag(name string, defaultValue, minimum int, usage string) *cli.IntFlag {
	shown := strconv.Itoa(defaultValue)
	if defaultValue < minimum {
		shown = "none"
	}
	return &cli.IntFlag{Name: name, Value: defaultValue, DefaultText: shown, Base: 10, Usage: usage, Action: func(c *cli.Context, n int) error {
		if n < minimum {
			return usageErrorf(c, "--%s is %d; it must be at least %d", name, n, minimum)
		}
		return nil
	}}
}

// withDefault makes the help describe a default that is not a single number.
func withDefault(text string, flag *cli.IntFlag) cli.Flag {
	flag.DefaultText = text
	return flag
}

// textFlag returns a flag that rejects a blank value, so that an unset shell variable
// cannot widen a command from one message to all messages.
func textFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Action: func(c *cli.Context, text string) error {
		if strings.TrimSpace(text) == "" {
			return usageErrorf(c, "--%s is empty", name)
		}
		return nil
	}}
}

// pairsFlag returns a flag that takes NAME=VALUE, and can be repeated.
func pairsFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Aliases: aliases, Usage: usage, Action: func(c *cli.Context, pairs []string) error {
		for _, pair := range pairs {
			if key, _, ok := strings.Cut(pair, "="); !ok || key == "" {
				return usageErrorf(c, "--%s is %q; it must be NAME=VALUE", name, pair)
			}
		}
		return nil
	}}
}

func keyFlag() cli.Flag { return textFlag("key", "only messages with this `KEY`") }
func idFlag() cli.Flag  { return textFlag("id", "only the message with this `ID`") }
func selectorFlag() cli.Flag {
	return textFlag("selector", "only messages that match `SELECTOR`, such as \"region = 'NL'\"")
}

func filterOf(c *cli.Context) client.Filter {
	return client.Filter{Key: c.String("key"), ID: c.String("id"), Selector: c.String("selector")}
}

func ruleFlag() cli.Flag  { return textFlag("rule", "transform bodies with the server's rule `NAME`") }
func paramFlag() cli.Flag { return pairsFlag("param", "set a parameter of the rule: `NAME=VALUE`") }

func ruleOf(c *cli.Context) (client.Rule, error) {
	rule := client.Rule{Name: c.String("rule"), Params: map[string]string{}}
	for _, pair := range c.StringSlice("param") {
		name, value, _ := strings.Cut(pair, "=")
		rule.Params[name] = value
	}
	if rule.Name == "" && len(rule.Params) > 0 {
		return rule, usageErrorf(c, "--param needs --rule")
	}
	return rule, nil
}
