// Command teppi buys from x402 sellers, keeps what came back, and publishes
// signed grades.
package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/cli"
	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/config"
	"github.com/teppi/teppi/internal/install"
)

func main() { cli.Main(rootCommand()) }

func rootCommand() *cobra.Command {
	root := cli.Root("teppi", "Buy from x402 sellers, keep what came back, and publish signed grades")
	defaultConfig := "teppi.toml"
	if path := os.Getenv("TEPPI_CONFIG"); path != "" {
		defaultConfig = path
	}
	root.PersistentFlags().String("config", defaultConfig, "the settings file (or TEPPI_CONFIG)")
	root.AddCommand(
		initCommand(), serveCommand(), demoCommand(), checkCommand(), scoreCommand(), keysCommand(),
		databaseCommand(), healthCommand(), versionCommand(),
		catalogCommand(), walletsCommand(), pauseCommand(), resumeCommand(),
	)
	root.AddCommand(inspectCommands()...)
	root.AddCommand(recordCommands()...)
	return root
}

func configPath(cmd *cobra.Command) string { return cmd.Flag("config").Value.String() }

func loadConfig(cmd *cobra.Command) (config.Config, error) {
	return config.Load(configPath(cmd), os.Environ())
}

// installed runs a command against the installation that --config names.
func installed(run func(cmd *cobra.Command, args []string, in *install.Installation) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		in, err := install.Open(cmd.Context(), c, os.Getenv, clock.System{}, cli.Logger(cmd, slog.LevelInfo))
		if err != nil {
			return err
		}
		return errors.Join(run(cmd, args, in), in.Close())
	}
}
