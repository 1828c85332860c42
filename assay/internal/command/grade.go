package command

import "github.com/spf13/cobra"

// graderCommands are the commands of verifiers, and of those who read grades.
func graderCommands() []*cobra.Command { return nil }
