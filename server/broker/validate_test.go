package broker_test

import (
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/rules"
)

const (
	validOrders   = "<orders><order><itemNumber>7</itemNumber></order></orders>"
	invalidOrders = "<orders><order/></orders>"
)

func newValidatingHarness(t *testing.T) (*harness, *client) {
	r := newHarness(t, `
		<validate from="checked.>" rule="checkorders"/>
		<validate from="topic://checked" rule="checkorders"/>
		<validate from="unruly" rule="missing"/>
		<composite name="alias" to="plain, checked.a"/>
		<route from="routed" to="checked.a"/>
		<route from="checked.routed" to="plain"/>`)
	r.rules = rules.Open("../../testdata/rules")
	return r, r.connect()
}

func TestAnInvalidMessageIsRefusedWholeByAnyWayThatItComes(t *testing.T) {
	r, c := newValidatingHarness(t)
	for _, to := range []string{"checked.a", "plain, checked.a", "alias", "routed", "checked.routed", "topic://checked"} {
		c.refused(protocol.RuleFailed, "PUT", "destination="+to, "body="+invalidOrders)
		c.refused(protocol.RuleFailed, "PUT", "destination="+to, "body=no XML", "delivery-mode=NONPERSISTENT")
	}
	c.refused(protocol.UnknownRule, "PUT", "destination=unruly", "body="+validOrders)
	r.holds("plain")
	r.holds("checked.a")
}

func TestAValidMessageIsStoredAsItWasSentAfterOneRunOfTheRule(t *testing.T) {
	r, c := newValidatingHarness(t)
	c.put("checked.a, checked.b", validOrders)
	c.put("plain", invalidOrders)
	is(t, "runs of the rule", r.validations, 1)
	r.crash()
	r.holds("checked.b", validOrders)
}

func TestAnInvalidMessageFailsItsTransaction(t *testing.T) {
	r, c := newValidatingHarness(t)
	c.ok("BEGIN", "transaction=t")
	c.put("checked.a", validOrders, "transaction=t")
	c.refused(protocol.RuleFailed, "PUT", "destination=checked.a", "body="+invalidOrders, "transaction=t")
	c.refused(protocol.RuleFailed, "COMMIT", "transaction=t")
	r.holds("checked.a")
}

func TestADriverThatCannotValidateRefusesTheMessage(t *testing.T) {
	r, c := newValidatingHarness(t)
	c.send("PUT", "destination=checked.a", "body="+validOrders)
	job := r.jobs[0]
	r.jobs = nil
	is(t, "the job's error", job.Run(struct{ broker.Env }{r}), nil)
	r.step(func() { r.broker.Done(job) })
	r.settle()
	is(t, "the code", c.reply().Err.Code, protocol.RuleFailed)
	r.holds("checked.a")
}
