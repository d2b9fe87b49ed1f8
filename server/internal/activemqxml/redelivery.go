package activemqxml

import (
	"math"
	"strconv"
)

// maxFailures is the most failures that the server counts for a message.
const maxFailures = math.MaxUint16

func (c *converter) convertRedeliveryPlugin() {
	var policies []policy
	for _, plugin := range c.broker.find("plugins", "redeliveryPlugin") {
		plugin.acceptIf("fallbackToDeadLetter", "true")
		plugin.acceptIf("sendToDlqIfMaxRetriesExceeded", "true")
		c.noteDifference(plugin, "WOMP makes the first retry at once, and makes none after an OpenWire client's own redelivery policy has given up")
		entries := plugin.find("redeliveryPolicyMap", "redeliveryPolicyMap", "redeliveryPolicyEntries", "redeliveryPolicy")
		defaults := plugin.find("redeliveryPolicyMap", "redeliveryPolicyMap", "defaultEntry", "redeliveryPolicy")
		for _, entry := range mapEntries(entries, defaults) {
			policies = append(policies, policy{entry.pattern, retryAttributes(entry.source), entry.source})
		}
	}
	c.writePolicies(policies)
}

// retryAttributes returns the attributes of <queue> for a <redeliveryPolicy>. The waits are the same from the second
// retry on, which is the first that WOMP delays.
func retryAttributes(e *element) []string {
	const longestDelay = 365 * 24 * 3600 * 1000
	retries := int(e.number("maximumRedeliveries", 6, -1, math.MaxInt32))
	if retries < 0 || retries >= maxFailures {
		e.omitAttribute("maximumRedeliveries", "a message is dead-lettered after %d failures at most", maxFailures)
		retries = maxFailures - 1
	}
	delay, backoff := 0.0, 1.0
	if e.flag("useExponentialBackOff", false) {
		backoff = e.number("backOffMultiplier", 5, 1, 1000)
	}
	if backoff > 1 {
		delay = min(backoff*e.number("initialRedeliveryDelay", 1000, 0, longestDelay), longestDelay)
		e.omitAttribute("redeliveryDelay", "with a back-off, the waits follow from initialRedeliveryDelay")
	} else {
		delay = e.number("redeliveryDelay", 1000, 0, longestDelay)
		e.omitAttribute("initialRedeliveryDelay", "WOMP makes the first retry at once")
	}
	e.acceptIf("maximumRedeliveryDelay", "-1")
	e.acceptIf("useCollisionAvoidance", "false")
	return []string{
		"max-failures", strconv.Itoa(retries + 1),
		"retry-delay", strconv.FormatInt(int64(delay), 10) + "ms",
		"retry-backoff", strconv.FormatFloat(backoff, 'f', -1, 64),
	}
}

// number reads a numeric attribute. One that is out of range is listed, and the fallback takes its place.
func (e *element) number(name string, fallback, least, most float64) float64 {
	n, err := strconv.ParseFloat(e.value(name), 64)
	if err == nil && n >= least && n <= most {
		return n
	}
	e.omitAttribute(name, "it must be a number from %.0f to %.0f", least, most)
	return fallback
}
