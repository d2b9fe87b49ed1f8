package daemon

import "github.com/wompmq/womp/server/internal/activemqxml"

// ActiveMQOptions gives what an activemq.xml itself does not hold.
type ActiveMQOptions = activemqxml.Options

// ConvertActiveMQ returns the config.xml for an activemq.xml, and a report of what could not be carried over.
func ConvertActiveMQ(path string, options ActiveMQOptions) (configXML, report string, err error) {
	result, err := activemqxml.Convert(path, options)
	return result.Config, result.Report, err
}
