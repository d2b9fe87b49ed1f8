package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func jsonFlag(usage string) cli.Flag { return &cli.BoolFlag{Name: "json", Usage: usage} }

// messageJSON is a message as --json prints it, under the wire's names.
type messageJSON struct {
	MessageID           string            `json:"message-id"`
	Destination         string            `json:"destination"`
	Timestamp           int64             `json:"timestamp"`
	State               protocol.State    `json:"state,omitempty"`
	Redelivered         bool              `json:"redelivered"`
	DeliveryCount       int               `json:"delivery-count"`
	DeliveryMode        string            `json:"delivery-mode,omitempty"`
	Priority            *int              `json:"priority,omitempty"`
	TimeToLive          int64             `json:"time-to-live,omitempty"`
	Delay               int64             `json:"delay,omitempty"`
	Key                 string            `json:"key,omitempty"`
	Group               string            `json:"group,omitempty"`
	DuplicateID         string            `json:"duplicate-id,omitempty"`
	CorrelationID       string            `json:"correlation-id,omitempty"`
	ReplyTo             string            `json:"reply-to,omitempty"`
	ContentType         string            `json:"content-type,omitempty"`
	OriginalDestination string            `json:"original-destination,omitempty"`
	DeadReason          string            `json:"dead-reason,omitempty"`
	OriginalTimeToLive  int64             `json:"original-time-to-live,omitempty"`
	Headers             map[string]string `json:"headers,omitempty"`
	Encoding            string            `json:"encoding,omitempty"`
	Body                string            `json:"body"`
}

func newMessageJSON(m *client.Message) messageJSON {
	out := messageJSON{
		MessageID:           m.ID,
		Destination:         m.Destination,
		Timestamp:           m.Timestamp.UnixMilli(),
		State:               m.State,
		Redelivered:         m.DeliveryCount > 1,
		DeliveryCount:       m.DeliveryCount,
		Priority:            m.Priority,
		TimeToLive:          m.TimeToLive.Milliseconds(),
		Delay:               m.Delay.Milliseconds(),
		Key:                 m.Key,
		Group:               m.Group,
		DuplicateID:         m.DuplicateID,
		CorrelationID:       m.CorrelationID,
		ReplyTo:             m.ReplyTo,
		ContentType:         m.ContentType,
		OriginalDestination: m.OriginalDestination,
		DeadReason:          m.DeadReason,
		OriginalTimeToLive:  m.OriginalTimeToLive.Milliseconds(),
		Headers:             map[string]string{},
		Body:                m.Body,
	}
	if m.DeliveryMode != 0 {
		out.DeliveryMode = m.DeliveryMode.String()
	}
	for _, header := range m.Headers {
		out.Headers[header.Name] = m.Header(header.Name)
	}
	if !utf8.ValidString(m.Body) {
		out.Encoding, out.Body = "base64", base64.StdEncoding.EncodeToString([]byte(m.Body))
	}
	return out
}

// writeJSON writes a value on one line. It also escapes the control characters that
// JSON allows but a terminal would act on.
func writeJSON(w io.Writer, value any) error {
	var plain, safe strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r < 0x7f || strconv.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

// writeMessage writes the exact body followed by end. With --json it writes the whole
// message as JSON instead.
func writeMessage(c *cli.Context, m *client.Message, end string) (err error) {
	if c.Bool("json") {
		err = writeJSON(c.App.Writer, newMessageJSON(m))
	} else {
		_, err = io.WriteString(c.App.Writer, m.Body+end)
	}
	return err
}

// terminalNewline keeps the prompt off the last line of a body.
func terminalNewline(body string) string {
	if isTerminal(os.Stdout) && !strings.HasSuffix(body, "\n") {
		return "\n"
	}
	return ""
}

// surviveBrokenPipe makes a write to a closed stdout return an error instead of ending
// the process, so that a message that was not written can be requeued.
func surviveBrokenPipe() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
