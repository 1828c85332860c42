// Command teppi buys from x402 sellers, keeps what came back, and publishes
// signed grades.
package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
)

func main() { cli.Main(rootCommand()) }

func rootCommand() *cobra.Command {
	root := cli.Root("teppi", "Buy from paid APIs (x402 sellers), keep their answers, and publish signed grades")
	defaultConfig := "teppi.toml"
	if path := os.Getenv("TEPPI_CONFIG"); path != "" {
		defaultConfig = path
	}
	root.PersistentFlags().String("config", defaultConfig, "the settings file (or TEPPI_CONFIG)")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"For anyone, with no config:", []*cobra.Command{
			demoCommand(), standalone.Check(), standalone.Explain(), standalone.Verify(), standalone.CounterProbe(),
			scoreCommand(), standalone.Version(),
		}},
		{"Running an instance:", []*cobra.Command{
			initCommand(), serveCommand(), catalogCommand(), keysCommand(), databaseCommand(), healthCommand(),
		}},
		{"Managing money:", []*cobra.Command{
			planCommand(), doctorCommand(), walletsCommand(), pauseCommand(), resumeCommand(), auditCommand(), reconcileCommand(),
		}},
		{"Managing evidence:", []*cobra.Command{correctCommand(), evidenceCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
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
		in, err := install.Open(cmd.Context(), c, os.Getenv, clock.NewGuard(clock.System{}, nil), cli.Logger(cmd, slog.LevelInfo))
		if err != nil {
			return err
		}
		cmd.SetContext(in.Restore.Context(in.Bucket.Context(cmd.Context())))
		return errors.Join(run(cmd, args, in), in.Close())
	}
}
