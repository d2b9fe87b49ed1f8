package stomp_test

import "testing"

func TestAPeriodWithoutRepetitionsIsOneDelayedMessage(t *testing.T) {
	b := start(t, "")
	b.connect().call("SEND", "m", "destination:q", "AMQ_SCHEDULED_DELAY:600000", "AMQ_SCHEDULED_PERIOD:1000", "AMQ_SCHEDULED_REPEAT:0")
	b.wantStates("q", "delayed")
}

// Artemis would make a topic of a name without a prefix.
func TestASubscriptionNameOnAQueueIsLogged(t *testing.T) {
	b, log := startWithLog(t)
	b.connect("client-id:a").subscribe("prices", "durable-subscription-name:audit")
	log.wantWarning("durable-subscription-name")
}

func TestASelectorOnAPropertyThatOnlyOtherBrokersSetIsAcceptedAndLogged(t *testing.T) {
	b, log := startWithLog(t)
	b.connect().call("SEND", "m", "destination:q", "JMSXState:open")
	b.connect().subscribe("q", "selector:JMSXState = 'open'").receive("m")
	log.wantWarning("JMSXState")
}

func TestAnInstructionIsLoggedOnceWhetherItIsAHeaderOrAnOption(t *testing.T) {
	b, log := startWithLog(t)
	b.connect().subscribe("a", "consumer-window-size:65536")
	b.connect().subscribe("b?consumer-window-size=65536")
	log.wantWarning("consumer-window-size")
}
