// Womp is the WOMP message broker, and its command-line client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
)

// commands lists the commands in the order that help shows them. Each command has a
// file of its own. An error from an action exits with status 1, and an error from
// usageErrorf with status 2.
func commands() []*cli.Command {
	return []*cli.Command{
		serveCommand(),
		putCommand(),
		getCommand(),
		subCommand(),
		requestCommand(),
		browseCommand(),
		moveCommand(),
		delCommand(),
		scheduleCommand(),
		transactionsCommand(),
		statsCommand(),
		kickCommand(),
		xsltCommand(),
		clusterCommand(),
		benchCommand(),
		backupCommand(),
		checkCommand(),
		configCommand(),
		passwdCommand(),
		completionCommand(),
	}
}

// version is set by the linker: -ldflags "-X main.version=1.2.3".
var version string

// The exit statuses.
const (
	exitDone      = 0
	exitError     = 1
	exitUsage     = 2
	exitNoMessage = 3
)

// errNoMessage ends a command that found no message. Nothing is printed.
var errNoMessage = errors.New("no message")

func main() {
	os.Exit(run(os.Args[1:]))
}

// run runs the command that args name, and returns the exit status.
func run(args []string) int {
	ignoreEmptyVariables()
	app := newApp()
	args, err := reorderArguments(app, args)
	if err == nil {
		err = app.Run(append([]string{app.Name}, args...))
	}

	var usage *usageError
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errNoMessage):
		return exitNoMessage
	case errors.As(err, &usage):
		fmt.Fprintf(os.Stderr, "womp: %s\nRun '%s --help' for usage.\n", printableLines(err.Error()), usage.command)
		return exitUsage
	default:
		fmt.Fprintf(os.Stderr, "womp: %s\n", printableLines(err.Error()))
		return exitError
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:      "womp",
		HelpName:  "womp",
		Usage:     "a message broker that speaks XML over TCP",
		UsageText: "womp COMMAND [ARGUMENTS] [FLAGS]",
		Description: `Each command has a --help of its own.

Examples:
  womp serve
  womp put orders 'two crates'
  womp get orders --wait 10s
  womp sub jobs --exec ./work.sh`,
		Version:  versionText(),
		Commands: commands(),

		DisableSliceFlagSeparator: true, // -H colours=red,green is one header
		HideHelpCommand:           true,
		OnUsageError:              onUsageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // run alone picks the status
	}
	applyCommonSettings(app.Commands)
	return app
}

// applyCommonSettings gives every command the same handling of help, usage errors and
// flags.
func applyCommonSettings(commands []*cli.Command) {
	for _, command := range commands {
		command.HideHelpCommand = true // otherwise no queue could be named "help" or "h"
		command.OnUsageError = onUsageError
		for _, flag := range command.Flags {
			switch flag := flag.(type) {
			case *cli.StringSliceFlag:
				flag.KeepSpace = true
			case *cli.BoolFlag:
				flag.DisableDefaultText = !flag.Value
			}
		}
		applyCommonSettings(command.Subcommands)
	}
}

// ignoreEmptyVariables unsets the empty WOMP_ variables, each of which would
// otherwise override its flag's default.
func ignoreEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "WOMP_") {
			os.Unsetenv(name)
		}
	}
}

func versionText() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// untilSignal returns a context that the first SIGINT or SIGTERM cancels. A second
// signal ends the process.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
