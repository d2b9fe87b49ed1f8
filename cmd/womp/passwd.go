package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/wompmq/womp/server/auth"
	"golang.org/x/term"
)

func passwdCommand() *cli.Command {
	return &cli.Command{
		Name:      "passwd",
		Usage:     "hash a password for a <user> in config.xml",
		UsageText: "womp passwd",
		Description: `Reads the password from standard input, less one final newline, and prints its
hash. On a terminal it asks twice, and does not show what is typed.

Examples:
  womp passwd
  womp passwd < password.txt`,
		Action: printHash,
	}
}

func printHash(c *cli.Context) error {
	if c.NArg() > 0 {
		return usageErrorf(c, "the password is read from standard input, not from an argument")
	}
	read := readPassword
	if isTerminal(os.Stdin) {
		read = askPassword
	}
	password, err := read(c.Context)
	if err != nil {
		return err
	}
	hash, err := auth.Hash(password)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.App.Writer, hash)
	return err
}

func readPassword(context.Context) (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, 64<<10))
	password := strings.TrimPrefix(string(data), "\uFEFF")
	if line, ok := strings.CutSuffix(password, "\n"); ok {
		password = strings.TrimSuffix(line, "\r")
	}
	return password, err
}

// askPassword prompts for the password twice. It restores the terminal's echo even if
// it is interrupted.
func askPassword(ctx context.Context) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	ctx, stop := untilSignal(ctx)
	defer stop()

	var answers [2][]byte
	for i, prompt := range []string{"Password: ", "Again: "} {
		fmt.Fprint(os.Stderr, prompt)
		typed := make(chan error, 1)
		go func() {
			var err error
			answers[i], err = term.ReadPassword(fd)
			typed <- err
		}()
		select {
		case err = <-typed:
		case <-ctx.Done():
			err = errors.New("interrupted")
		}
		fmt.Fprintln(os.Stderr)
		if err != nil {
			return "", err
		}
	}
	if string(answers[0]) != string(answers[1]) {
		return "", errors.New("the two passwords differ")
	}
	return string(answers[0]), nil
}
