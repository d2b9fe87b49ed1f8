package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/client"
)

// plainProgram matches a command's first word if the shell takes that word literally.
var plainProgram = regexp.MustCompile(`^\s*(\w[\w./-]*|[./][\w./-]+)(?:\s+[^\s(]|\s*$)`)

// execHandler returns a handler that runs the --exec command. A message reaches the
// command only through stdin and variables, never through the command's text.
func execHandler(c *cli.Context) (client.Handler, error) {
	command, reply := c.String("exec"), c.Bool("reply")
	// Check that the program exists, because a typing mistake would fail every message
	// of the queue, one after another.
	if word := plainProgram.FindStringSubmatch(command); word != nil {
		const runnable = `case $1 in */*) test -f "$1" && test -x "$1" ;; *) command -v "$1" ;; esac`
		if err := exec.Command("sh", "-c", runnable, "sh", word[1]).Run(); errors.As(err, new(*exec.ExitError)) {
			return nil, fmt.Errorf("--exec: %s is not found, or not executable", word[1])
		}
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WOMP_X_") })

	return func(ctx context.Context, d *client.Delivery) error {
		var answer strings.Builder
		var lastErrorLine lastLine
		process := exec.Command("sh", "-c", command)
		process.Env = slices.Concat(inherited, messageVariables(&d.Message))
		process.Stdin, process.Stdout, process.Stderr = strings.NewReader(d.Body), os.Stdout, io.MultiWriter(&lastErrorLine, os.Stderr)
		process.WaitDelay = time.Second // bounds the wait for processes that the command leaves in the background
		answering := reply && d.ReplyTo != ""
		if answering {
			process.Stdout = &answer
		}
		if err := process.Start(); err != nil {
			return &fatalError{fmt.Errorf("--exec: %w", err)}
		}

		err := process.Wait()
		switch {
		case process.ProcessState.Success():
			err = nil
			if answering {
				err = d.Reply(ctx, client.Message{Body: answer.String()})
			}
		case lastErrorLine.String() != "":
			err = fmt.Errorf("%w: %s", err, lastErrorLine.String())
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "womp: message %s failed: %s\n", printable(d.ID), printable(err.Error()))
		}
		return err
	}, nil
}

var notInVariable = regexp.MustCompile(`\W`)

// messageVariables returns a message's headers as environment variables.
func messageVariables(m *client.Message) []string {
	variables := []string{
		"WOMP_MESSAGE_ID=" + m.ID,
		"WOMP_DESTINATION=" + m.Destination,
		"WOMP_TIMESTAMP=" + strconv.FormatInt(m.Timestamp.UnixMilli(), 10),
		"WOMP_DELIVERY_COUNT=" + strconv.Itoa(m.DeliveryCount),
		"WOMP_KEY=" + m.Key,
		"WOMP_GROUP=" + m.Group,
		"WOMP_CORRELATION_ID=" + m.CorrelationID,
		"WOMP_REPLY_TO=" + m.ReplyTo,
		"WOMP_CONTENT_TYPE=" + m.ContentType,
	}
	for _, header := range slices.Backward(m.Headers) { // of two headers with the same name, the first wins
		variables = append(variables, "WOMP_X_"+strings.ToUpper(notInVariable.ReplaceAllString(header.Name, "_"))+"="+header.Value)
	}
	return variables
}

// lastLine keeps the end of what is written to it.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 512
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(len(l.tail)-kept, 0):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(string(l.tail))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
