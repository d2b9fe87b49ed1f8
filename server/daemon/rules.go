package daemon

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// warnOfUnusableRules logs each route and validator whose rule is missing or does not compile.
// The settings stay in force, because the rule counts as soon as its file is put right.
func (d *Daemon) warnOfUnusableRules(cfg *config.Config) {
	check := func(element string, from protocol.Destination, rule string) {
		if _, err := d.server.Rules().Load(rule); err != nil {
			d.server.Logger().Warn("a rule in the settings cannot be used, so the messages that need it are refused",
				"element", element, "from", from.String(), "rule", rule, "cause", err.Text)
		}
	}
	for _, route := range cfg.Routes {
		if route.Rule != "" {
			check("<route>", route.From, route.Rule)
		}
	}
	for _, validation := range cfg.Validations {
		check("<validate>", validation.From, validation.Rule)
	}
}
