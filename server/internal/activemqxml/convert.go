// Package activemqxml converts ActiveMQ's activemq.xml to WOMP's config.xml.
//
// The file is read into a tree of elements. Each step of the conversion marks the elements and attributes that it
// reads, and whatever is unmarked at the end is listed, so a step cannot drop a setting by forgetting it. Each
// element of the output is parsed by package config before it is added, so the output loads.
package activemqxml

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wompmq/womp/server/config"
)

// Options gives what the file itself does not hold.
type Options struct {
	// Properties are values for ${NAME} placeholders. They override those in the file's property files.
	Properties map[string]string
	// CertFile and KeyFile are the PEM files that take the place of a Java key store.
	CertFile, KeyFile string
}

// withCheckedFiles makes the PEM files' paths absolute, and checks that a server could load the files.
func (o Options) withCheckedFiles() (Options, error) {
	if o.CertFile == "" && o.KeyFile == "" {
		return o, nil
	}
	if _, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile); err != nil {
		return o, fmt.Errorf("reading the certificate and its key, which must be PEM: %w", err)
	}
	var errCert, errKey error
	o.CertFile, errCert = filepath.Abs(o.CertFile)
	o.KeyFile, errKey = filepath.Abs(o.KeyFile)
	return o, errors.Join(errCert, errKey)
}

// Result is a converted configuration.
type Result struct {
	// Config is the text of config.xml. It begins with Report, as a comment.
	Config string
	// Report lists what was not carried over, and what behaves differently.
	Report string
}

// converter holds one conversion's state.
type converter struct {
	options     Options
	directory   string     // of the main file
	roots       []*element // of the main file, and of the files that it imports
	broker      *element
	output      output
	differences []finding
}

// Convert reads an activemq.xml and the files that it names. What cannot be converted is reported, and is no error.
func Convert(path string, options Options) (Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Result{}, err
	}
	root, err := parseDocument(path, data)
	if err != nil {
		return Result{}, err
	}
	options, err = options.withCheckedFiles()
	if err != nil {
		return Result{}, err
	}
	c := &converter{options: options}
	if err := c.loadContext(root); err != nil {
		return Result{}, err
	}
	c.convertBroker()
	report := c.report()
	text := c.output.document(report)
	if _, err := config.Parse("config.xml", []byte(text)); err != nil {
		return Result{}, fmt.Errorf("the converted configuration does not load: %w", err)
	}
	return Result{Config: text, Report: report}, nil
}

func (c *converter) convertBroker() {
	c.broker.value("id")
	c.broker.acceptIf("useJmx", "false")
	c.broker.acceptIf("schedulerSupport", "true")
	listeners := c.convertConnectors()
	c.convertStorage()
	startup := c.convertStartupDestinations()
	deadLetters := c.convertPolicies()
	fed := c.convertVirtualDestinations(startup)
	c.convertNetworkConnectors()
	c.convertJMSBridges()
	c.convertSecurity(listeners, topology{startup, deadLetters, fed})
}
