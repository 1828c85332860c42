// Command teppi-check is the part of teppi that sellers and readers need: it checks an endpoint, and verifies, explains or
// disputes its grade. It holds no database and no Ethereum node, so that it is small enough to ship through npm.
package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/standalone"
)

func main() { cli.Main(rootCommand()) }

func rootCommand() *cobra.Command {
	root := cli.AsRoot(standalone.Check())
	root.Use = "teppi-check URL"
	root.Args = oneURL
	// An instance's advice is written for teppi, as "teppi check URL". With this, the same words work after either name.
	check := standalone.Check()
	check.Hidden = true
	root.AddCommand(check, standalone.Verify(), standalone.Explain(), standalone.CounterProbe(), standalone.Version())
	return root
}

func oneURL(_ *cobra.Command, args []string) error {
	switch len(args) {
	case 0:
		return errors.New("give the URL to check: see `teppi-check --help`")
	case 1:
		return nil
	}
	return fmt.Errorf("%.100q is not a command, and only one URL is checked at a time: see `teppi-check --help`", args[0])
}
