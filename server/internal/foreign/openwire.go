package foreign

import "strconv"

// WarnOfConsumerSettings warns of the settings of an OpenWire consumer that are not obeyed.
func WarnOfConsumerSettings(priority, maxPending int, retroactive bool, warn Warn) {
	for _, o := range []option{
		{"consumer.priority", strconv.Itoa(priority)},
		{"consumer.maximumPendingMessageLimit", strconv.Itoa(maxPending)},
		{"consumer.retroactive", strconv.FormatBool(retroactive)},
	} {
		if _, f := unsupportedOptions.find(o.name); f.isAskedBy(o.value) {
			warn(o.name, f.instead)
		}
	}
}
