package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/xslt"
	"github.com/wompmq/womp/xslt/tree"
)

func xsltCommand() *cli.Command {
	return &cli.Command{
		Name:      "xslt",
		Usage:     "try a rule on a document, with no server",
		UsageText: "womp xslt STYLESHEET [DOCUMENT] [FLAGS]",
		Description: `Applies an XSLT stylesheet to an XML or JSON document, or to standard input,
and prints the result. Unlike the server, it reads any local file that they
refer to.

Examples:
  womp xslt rules/sortinvoice.xsl order.xml
  womp xslt rules/json-to-orders.xsl order.json
  womp get orders | womp xslt rules/bigorders.xsl --param min=10`,
		Flags: []cli.Flag{
			paramFlag(),
			durationFlag("rule-time", 10*time.Second, "fail after `DURATION`; 0 for never"),
			&cli.StringFlag{Name: "rule-bytes", Value: "128MiB", Usage: "fail when the output and the values on the way pass `SIZE`"},
			countFlag("rule-depth", 3000, 1, "fail when calls are nested more than `N` deep"),
		},
		Action: tryRule,
	}
}

func tryRule(c *cli.Context) error {
	if err := wantArguments(c, 1, "STYLESHEET"); err != nil {
		return err
	}
	maxBytes, err := config.ParseSize(c.String("rule-bytes"))
	if err != nil || maxBytes == 0 {
		return usageErrorf(c, "--rule-bytes is %q; it must be a size, such as 512MiB", c.String("rule-bytes"))
	}
	source, err := os.ReadFile(c.Args().First())
	if err != nil {
		return err
	}
	sheet, err := xslt.Compile(source, xslt.CompileOptions{Name: filepath.ToSlash(c.Args().First()), Load: readLocal})
	if err != nil {
		return err
	}
	name, document, err := readDocument(c.Args().Get(1))
	if err != nil {
		return err
	}
	options := xslt.Options{
		Params: map[string]string{}, Name: name, Load: readLocal, LoadEntities: true,
		Message: func(text string) { fmt.Fprintln(c.App.ErrWriter, printableLines(text)) },
		Warning: func(err *xslt.Error) { fmt.Fprintln(c.App.ErrWriter, "womp: warning:", printable(err.Error())) },
	}
	options.JSON = rules.ReadsAsJSON(sheet, document, contentTypeOf(name))
	for _, pair := range c.StringSlice("param") {
		name, value, _ := strings.Cut(pair, "=")
		options.Params[name] = value
	}
	limits := rules.Limits{Time: durationOf(c, "rule-time"), Bytes: maxBytes, Depth: c.Int("rule-depth")}
	var out bytes.Buffer // so that a failure prints no half of a result
	if _, err := limits.Transform(c.Context, sheet, &out, document, options); err != nil {
		return err
	}
	if isTerminal(os.Stdout) && !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
		out.WriteByte('\n')
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}

// contentTypeOf stands in for a message's content type, which a file does not have.
func contentTypeOf(file string) string {
	if strings.EqualFold(filepath.Ext(file), ".json") {
		return "application/json"
	}
	return ""
}

func readLocal(name string) ([]byte, error) { return os.ReadFile(filepath.FromSlash(name)) }

// readDocument decodes a file, or standard input if file is empty or "-".
func readDocument(file string) (name, text string, err error) {
	var data []byte
	if file == "" || file == "-" {
		name = "standard input"
		data, err = io.ReadAll(os.Stdin)
	} else {
		name = filepath.ToSlash(file)
		data, err = os.ReadFile(file)
	}
	if err != nil {
		return "", "", err
	}
	if text, err = tree.Decode(data); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	return name, text, nil
}
