package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wompmq/womp/client"
)

func putCommand() *cli.Command {
	return &cli.Command{
		Name:      "put",
		Usage:     "send a message to a queue or a topic",
		UsageText: "womp put DESTINATION [BODY] [FLAGS]",
		Description: `The body is BODY, or the file, or stdin, exactly as it is. The command ends once
the server has confirmed the message.

Examples:
  womp put orders 'two crates'
  womp put orders --file order.xml --key A-17 --priority 7 --ttl 5m -H region=NL
  womp put jobs report --cron '0 2 * * *' --time-zone Europe/Amsterdam
  seq 1000 | womp put topic://numbers --lines`,
		Flags: clientFlags(append(slices.Concat(messageFlags(), scheduleFlags()),
			&cli.StringFlag{Name: "reply-to", Usage: "the `DESTINATION` for an answer"},
			&cli.BoolFlag{Name: "lines", Usage: "send one message a line"},
			&cli.BoolFlag{Name: "print-id", Usage: "print each message's id"},
		)...),
		Action: runPut,
	}
}

func runPut(c *cli.Context) error {
	if err := wantArguments(c, 1, "DESTINATION"); err != nil {
		return err
	}
	schedule, err := scheduleOf(c)
	if err != nil {
		return err
	}
	if c.Bool("lines") {
		return putLines(c, schedule)
	}
	m, err := messageOf(c)
	if err != nil {
		return err
	}
	m.Schedule = schedule
	return withClient(c.Context, c, func(conn *client.Client) error {
		receipt, err := conn.Put(c.Context, c.Args().First(), m)
		if err != nil {
			return err
		}
		return printReceipt(c, receipt)
	})
}

func printReceipt(c *cli.Context, receipt client.Receipt) (err error) {
	if c.Bool("print-id") {
		_, err = fmt.Fprintln(c.App.Writer, printable(receipt.ID))
	}
	return err
}

// putLines sends each line as it arrives, and stops reading at the first failure. Lines
// that are already in flight may be stored after the failed line, so the error accounts
// for every line that was sent.
func putLines(c *cli.Context, schedule *client.Schedule) error {
	m, err := headersOf(c)
	if err != nil {
		return err
	}
	m.Schedule = schedule
	input, err := openBody(c)
	if err != nil {
		return err
	}
	defer input.Close()

	return withClient(c.Context, c, func(conn *client.Client) error {
		ctx, stopSending := context.WithCancel(c.Context)
		defer stopSending()
		sends := make(chan *client.Pending, 1024)
		var inputErr error
		go func() {
			defer close(sends)
			inputErr = sendLines(ctx, c, conn, m, input, sends)
		}()

		var failures []error
		count := 0
		for send := range sends {
			count++
			receipt, err := send.Wait(c.Context)
			if err == nil {
				err = printReceipt(c, receipt)
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("line %d: %w", count, err))
				stopSending()
			}
		}
		if len(failures) > 0 {
			return fmt.Errorf("%w\n%d of the first %d lines were confirmed, and no more were sent", summarise(failures), count-len(failures), count)
		}
		return inputErr
	})
}

func sendLines(ctx context.Context, c *cli.Context, conn *client.Client, m client.Message, input io.Reader, sends chan<- *client.Pending) error {
	duplicateID, asXML := m.DuplicateID, c.Bool("xml")
	lines, readErr := readLines(input)
	for number := 1; ; number++ {
		var line string
		var more bool
		select {
		case line, more = <-lines:
		case <-ctx.Done():
			return ctx.Err()
		}
		if !more {
			return readErr()
		}
		if duplicateID != "" {
			m.DuplicateID = fmt.Sprintf("%s-%d", duplicateID, number)
		}
		var send *client.Pending
		err := setBody(&m, line, asXML)
		if err == nil {
			send, err = conn.PutAsync(ctx, c.Args().First(), m)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w\nthe lines before it were confirmed, and no more were sent", number, err)
		}
		sends <- send
	}
}

// readLines yields lines without their LF or CRLF, and decodes the input as its BOM
// says. It reads on a goroutine of its own, because a read of stdin cannot be
// cancelled.
func readLines(input io.Reader) (lines <-chan string, err func() error) {
	buffered := bufio.NewReader(input)
	scanner := bufio.NewScanner(buffered)
	out := make(chan string, 256)
	go func() {
		defer close(out)
		// The decoder waits for three bytes, which a first line may not have.
		if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xEF {
			scanner = bufio.NewScanner(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
		}
		scanner.Buffer(nil, math.MaxInt)
		for scanner.Scan() {
			out <- scanner.Text()
		}
	}()
	return out, func() error { return scanner.Err() }
}

func summarise(failures []error) error {
	const shown = 5
	if len(failures) > shown {
		failures = append(failures[:shown:shown], fmt.Errorf("and %d more", len(failures)-shown))
	}
	return errors.Join(failures...)
}
