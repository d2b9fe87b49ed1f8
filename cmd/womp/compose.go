package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/charset"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/tree"
)

// messageFlags are the flags that put and request build a message from.
func messageFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the body from `FILE`; - is stdin", TakesFile: true},
		&cli.BoolFlag{Name: "xml", Usage: "check that the body is XML, and send it as a payload rather than as text"},
		pairsFlag("header", "add a header of your own: `NAME=VALUE`", "H"),
		&cli.StringFlag{Name: "key", Usage: "a `KEY` to get the message by"},
		&cli.IntFlag{Name: "priority", Value: protocol.DefaultPriority, Base: 10, Usage: "`N` from 0 to 9, highest first"},
		durationFlag("ttl", 0, "drop the message if it is not taken within `DURATION`"),
		durationFlag("delay", 0, "hold the message back for `DURATION`"),
		&cli.StringFlag{Name: "group", Usage: "handle in order with the other messages of `GROUP`"},
		&cli.StringFlag{Name: "duplicate-id", Usage: "store nothing if a message with this `ID` came lately"},
		&cli.StringFlag{Name: "correlation-id", Usage: "an `ID` that is passed along"},
		&cli.StringFlag{Name: "content-type", Usage: "the body's media `TYPE`"},
		&cli.BoolFlag{Name: "non-persistent", Usage: "do not keep the message through a restart"},
	}
}

// headersOf returns the message that the flags describe, without its body.
func headersOf(c *cli.Context) (client.Message, error) {
	m := client.Message{
		Key:           c.String("key"),
		TimeToLive:    durationOf(c, "ttl"),
		Delay:         durationOf(c, "delay"),
		Group:         c.String("group"),
		DuplicateID:   c.String("duplicate-id"),
		CorrelationID: c.String("correlation-id"),
		ContentType:   c.String("content-type"),
		ReplyTo:       c.String("reply-to"),
	}
	if c.IsSet("priority") {
		m.Priority = new(c.Int("priority"))
		if *m.Priority < 0 || *m.Priority > 9 {
			return m, usageErrorf(c, "--priority is %d; it must be 0 to 9", *m.Priority)
		}
	}
	if c.Bool("non-persistent") {
		m.DeliveryMode = protocol.NonPersistent
	}
	for _, pair := range c.StringSlice("header") {
		name, value, _ := strings.Cut(pair, "=")
		m.Headers = append(m.Headers, client.Header{Name: name, Value: value})
	}
	return m, nil
}

// openBody returns the second argument, or the file, or stdin.
func openBody(c *cli.Context) (io.ReadCloser, error) {
	switch file := c.String("file"); {
	case c.NArg() > 1 && c.IsSet("file"):
		return nil, usageErrorf(c, "give either BODY or --file, not both")
	case c.NArg() > 1:
		return io.NopCloser(strings.NewReader(c.Args().Get(1))), nil
	case c.IsSet("file") && file != "-":
		return os.Open(file)
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(c.App.ErrWriter, "Reading from the terminal; end with Ctrl-D.")
	}
	return io.NopCloser(os.Stdin), nil
}

// messageOf returns the one message that a command line describes.
func messageOf(c *cli.Context) (client.Message, error) {
	m, err := headersOf(c)
	if err != nil {
		return m, err
	}
	input, err := openBody(c)
	if err != nil {
		return m, err
	}
	defer input.Close()
	var body strings.Builder
	if _, err := io.Copy(&body, input); err != nil {
		return m, err
	}
	err = setBody(&m, body.String(), c.Bool("xml"))
	return m, err
}

func setBody(m *client.Message, body string, asXML bool) (err error) {
	m.Body, m.BodyKind = body, protocol.BodyText
	if asXML {
		m.BodyKind = protocol.BodyXML
		m.Body, err = xmlBody(body, m.ContentType)
	} else if charset.DiffersFromUTF8(body, m.ContentType) {
		m.BodyKind = protocol.BodyBytes
	}
	if err != nil {
		return fmt.Errorf("the body is not XML: %w", err)
	}
	return nil
}

// xmlBody checks a document, and returns its root element as it is written, but in UTF-8.
// It returns the whole document if the DOCTYPE declares attributes or entities, on which the root depends.
func xmlBody(data, contentType string) (string, error) {
	document, err := decodeXML(data, contentType)
	if err != nil {
		return "", err
	}
	var scanner xmlscan.Scanner
	scanner.Reset(document, xmlscan.Options{})
	var start, end int
	for kind := scanner.Next(); kind != xmlscan.Done; kind = scanner.Next() {
		switch {
		case kind == xmlscan.Doctype && (strings.Contains(scanner.Raw, "<!ATTLIST") || strings.Contains(scanner.Raw, "<!ENTITY")):
			_, err := tree.Parse(context.Background(), document)
			return document, err
		case kind == xmlscan.StartTag && scanner.Depth() == 1:
			start = scanner.Start
		case kind == xmlscan.EndTag:
			end = scanner.End
		}
	}
	if err := scanner.Err(); err != nil {
		return "", err
	}
	return document[start:end], nil
}

func decodeXML(data, contentType string) (string, error) {
	if name := charset.Of(data, contentType); name != "" {
		return charset.Decode(data, name)
	}
	return xmlscan.Decode(xmlscan.DeclarationFirst(data))
}
