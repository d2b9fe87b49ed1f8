package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/server/daemon"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name:      "config",
		Usage:     "write a config.xml from another broker's configuration",
		UsageText: "womp config COMMAND [ARGUMENTS] [FLAGS]",
		Description: `Examples:
  womp config from-activemq conf/activemq.xml > config.xml`,
		Subcommands: []*cli.Command{{
			Name:      "from-activemq",
			Usage:     "print the config.xml for an activemq.xml",
			UsageText: "womp config from-activemq FILE [FLAGS]",
			Description: `Also reads the files that FILE imports, its property files, and JAAS's files beside it.
Each element and attribute that cannot be carried over is listed with its line, on standard
error and in a comment at the top of the output.

Examples:
  womp config from-activemq conf/activemq.xml > config.xml
  womp config from-activemq conf/activemq.xml -D activemq.data=/var/lib/activemq/data
  womp config from-activemq conf/activemq.xml --tls-cert server.pem --tls-key server.key`,
			Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "define", Aliases: []string{"D"}, Usage: "give a placeholder its value, as `NAME=VALUE`; repeatable"},
				&cli.StringFlag{Name: "tls-cert", Usage: "serve the TLS connectors with the certificate chain in the PEM `FILE`"},
				&cli.StringFlag{Name: "tls-key", Usage: "and with the private key in the PEM `FILE`"},
			},
			Action: convertActiveMQ,
		}},
	}
}

func convertActiveMQ(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "from-activemq takes one file, the activemq.xml")
	}
	options := daemon.ActiveMQOptions{Properties: map[string]string{}, CertFile: c.String("tls-cert"), KeyFile: c.String("tls-key")}
	if (options.CertFile == "") != (options.KeyFile == "") {
		return usageErrorf(c, "--tls-cert and --tls-key go together; give both or neither")
	}
	for _, definition := range c.StringSlice("define") {
		name, value, ok := strings.Cut(definition, "=")
		if !ok || name == "" {
			return usageErrorf(c, "-D takes NAME=VALUE")
		}
		options.Properties[name] = value
	}
	configXML, report, err := daemon.ConvertActiveMQ(c.Args().First(), options)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(c.App.Writer, configXML); err != nil {
		return err
	}
	_, err = fmt.Fprint(c.App.ErrWriter, report)
	return err
}
