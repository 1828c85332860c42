package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Create the keys and a commented config, without overwriting any file", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result := struct {
				Config  string   `json:"config"`
				Created []string `json:"created"`
			}{configPath(cmd), []string{}}
			if _, err := os.Stat(result.Config); errors.Is(err, fs.ErrNotExist) {
				if err := os.MkdirAll(filepath.Dir(result.Config), 0o755); err != nil {
					return err
				}
				// Only its owner may read it, since RPC URLs often hold a key.
				if err := os.WriteFile(result.Config, config.Template, 0o600); err != nil {
					return err
				}
				result.Created = append(result.Created, result.Config)
			}
			c, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			keys, err := install.Secrets(c, os.Getenv).Init()
			if err != nil {
				return err
			}
			result.Created = append(result.Created, keys...)
			return cli.Print(cmd, result, func(p *cli.Page) {
				if len(result.Created) == 0 {
					p.Line("The config and the keys are already there. Nothing was changed.")
				}
				for _, path := range result.Created {
					p.Line("Created %s", path)
				}
				p.Line("\nBack up %s and the passphrase: without the wallet seed in that folder, all funds are lost.", c.KeyDir())
				p.Line("\nNext:")
				p.Line("  teppi catalog add URL\tchoose what to probe")
				p.Line("  teppi serve\tprobe for free, and serve the grades")
				p.Line("\nNothing is spent until %s has an RPC URL and a budget.", result.Config)
				p.Line("`teppi wallets status` then shows what to fund, and `teppi doctor` checks it all.")
			})
		},
	}
}
