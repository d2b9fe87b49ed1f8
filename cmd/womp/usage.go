package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/internal/spelling"
)

// usageError is a mistake in the command line itself.
type usageError struct {
	command string // "womp get"
	text    string
}

func (e *usageError) Error() string { return e.text }

// usageErrorf returns an error that exits with status 2 and points to the
// command's help.
func usageErrorf(c *cli.Context, format string, args ...any) error {
	return &usageError{c.Command.HelpName, fmt.Sprintf(format, args...)}
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usageErrorf(c, "%s", strings.Replace(err.Error(), " for flag -", " for flag --", 1))
}

// wantArguments returns a usage error unless the command has all of the required
// arguments, and at most optional further arguments. required holds the names for the
// error's text.
func wantArguments(c *cli.Context, optional int, required ...string) error {
	if c.NArg() < len(required) {
		return usageErrorf(c, "%s is missing", required[c.NArg()])
	}
	if most := len(required) + optional; c.NArg() > most {
		hint := ""
		if most > 0 {
			hint = " (an argument that holds spaces needs quotes)"
		}
		return usageErrorf(c, "unexpected argument %q%s", c.Args().Get(most), hint)
	}
	return nil
}

// reorderArguments rewrites a command line as command, flags, "--", arguments, because
// the CLI library treats every flag after the first argument as an argument.
func reorderArguments(app *cli.App, args []string) ([]string, error) {
	if len(args) > 0 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	if slices.Equal(args, []string{"version"}) {
		args = []string{"--version"}
	}

	command := &cli.Command{Subcommands: app.Commands, Flags: []cli.Flag{cli.VersionFlag}}
	var path, earlyFlags, flags, operands []string
	usageErr := func(format string, args ...any) error {
		return &usageError{strings.Join(append([]string{app.Name}, path...), " "), fmt.Sprintf(format, args...)}
	}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case word == "--":
			operands, args = append(operands, args...), nil
		case isFlag(word):
			name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
			if slices.Contains(cli.HelpFlag.Names(), name) {
				return append(path, "--help"), nil
			}
			flag := findFlag(command, name)
			if inner := findInnerFlag(command, name); flag == nil && inner != nil {
				// The flag comes before its command, as in "womp --server HOST put", so
				// it is kept until the command is known.
				earlyFlags = append(earlyFlags, word)
				if takesValue(inner) && !hasValue && len(args) > 0 {
					earlyFlags, args = append(earlyFlags, args[0]), args[1:]
				}
				continue
			}
			if flag == nil {
				written, _, _ := strings.Cut(word, "=")
				return nil, usageErr("unknown flag %s%s", written, suggestion(written, flagNames(command)))
			}
			if takesValue(flag) && !hasValue {
				if len(args) == 0 {
					return nil, usageErr("%s needs a value", word)
				}
				value, hasValue, args = args[0], true, args[1:]
			}
			// The library refuses two spellings of one flag, as in -H a=1 --header b=2.
			word = "--" + flag.Names()[0]
			if hasValue {
				word += "=" + value
			}
			flags = append(flags, word)
		case len(command.Subcommands) > 0:
			next := command.Command(word)
			if next == nil {
				names := commandNames(command.Subcommands)
				return nil, usageErr("unknown command %q%s", word, cmp.Or(suggestion(word, names), "; the commands are "+strings.Join(names, ", ")))
			}
			// A flag before a subcommand stays with the command that declares it.
			path, command, flags = append(append(path, flags...), word), next, nil
			args, earlyFlags = append(earlyFlags, args...), nil
		default:
			operands = append(operands, word)
		}
	}

	switch {
	case len(path) == 0 && len(flags) > 0:
		return flags, nil
	case len(command.Subcommands) > 0 && command.Action == nil:
		return nil, usageErr("a command is missing: %s", strings.Join(commandNames(command.Subcommands), ", "))
	}
	return slices.Concat(path, flags, []string{"--"}, operands), nil
}

// isFlag reports whether a word is a flag. "-" and negative numbers are arguments.
func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func findFlag(command *cli.Command, name string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

// findInnerFlag finds a flag of any command below this one.
func findInnerFlag(command *cli.Command, name string) cli.Flag {
	for _, sub := range command.Subcommands {
		if flag := cmp.Or(findFlag(sub, name), findInnerFlag(sub, name)); flag != nil {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

// flagNames returns the long names of a command's flags, with their dashes.
func flagNames(command *cli.Command) []string {
	var names []string
	for _, flag := range command.VisibleFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}

func commandNames(commands []*cli.Command) []string {
	var names []string
	for _, command := range commands {
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	return names
}

// suggestion names the nearest of the known words, if one is near.
func suggestion(word string, known []string) string {
	nearest := spelling.Nearest(strings.ToLower(word), known, spelling.Edits, 2)
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %s?)", nearest)
}
