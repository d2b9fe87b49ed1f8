package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a completion script for bash, zsh or fish",
		UsageText: "womp completion SHELL",
		Description: `Examples:
  source <(womp completion bash)
  source <(womp completion zsh)
  womp completion fish | source`,
		Action: printCompletion,
	}
}

func printCompletion(c *cli.Context) error {
	if err := wantArguments(c, 0, "SHELL"); err != nil {
		return err
	}
	var script string
	var err error
	switch shell := c.Args().First(); strings.ToLower(shell) {
	case "bash":
		script = bashCompletion(commands())
	case "zsh":
		script = "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion(commands())
	case "fish":
		if script, err = c.App.ToFishCompletion(); err != nil {
			return err
		}
	default:
		return usageErrorf(c, "SHELL is %q; it must be bash, zsh or fish", shell)
	}
	_, err = fmt.Fprint(c.App.Writer, script)
	return err
}

// bashCompletion returns a script that lists every command and flag itself. The CLI
// library's own script runs the half-typed command to ask for completions, and after
// "--" that run would send a message or purge a queue.
func bashCompletion(commands []*cli.Command) string {
	var cases strings.Builder
	var describe func(path string, command *cli.Command)
	describe = func(path string, command *cli.Command) {
		for _, sub := range command.Subcommands {
			describe(path+sub.Name+" ", sub)
		}
		if len(command.Subcommands) > 0 {
			fmt.Fprintf(&cases, "    %q) offer=%q ;;\n", path, strings.Join(commandNames(command.Subcommands), " "))
			return
		}
		flags := strings.Join(append(flagNames(command), "--help"), " ")
		fmt.Fprintf(&cases, "    %q*) [[ $word == -* ]] && offer=%q ;;\n", path, flags)
	}
	describe("womp ", &cli.Command{Subcommands: commands})

	return `_womp() {
  local word=${COMP_WORDS[COMP_CWORD]} line="womp " offer= i
  for ((i = 1; i < COMP_CWORD; i++)); do line+="${COMP_WORDS[i]} "; done
  case $line in
` + cases.String() + `  esac
  COMPREPLY=($(compgen -W "$offer" -- "$word"))
}
complete -o default -F _womp womp
`
}
