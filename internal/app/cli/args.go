package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// explainArguments makes each command answer a wrong number of arguments with its usage, where cobra gives only the count.
// A command that holds others keeps cobra's message, since its stray argument is a misspelt command.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	accepts := cmd.Args
	if accepts == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if accepts(cmd, args) == nil {
			return nil
		}
		// The arguments are not repeated, since one may be a key that was pasted by mistake.
		problem, rest := "too many arguments", strings.TrimPrefix(cmd.Use, cmd.Name())
		if names := strings.Fields(rest); len(args) == 0 && len(names) > 0 {
			problem = strings.TrimSuffix(names[0], "...") + " is missing"
		}
		return fmt.Errorf("%s: run `%s%s`, or see `%[2]s --help`", problem, cmd.CommandPath(), rest)
	}
}
