package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/doctor"
	"github.com/teppi/teppi/internal/base/clock"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the keys, database, clock, RPCs and wallets before paying", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := doctor.Report{}
			if c, err := loadConfig(cmd); err != nil {
				fix := "correct " + configPath(cmd) + ", which `teppi init` writes"
				report.Checks = []doctor.Check{{Name: "settings", Status: doctor.Failed, Says: err.Error(), Fix: fix}}
			} else {
				report = doctor.Run(cmd.Context(), c, os.Getenv, clock.System{})
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			err := cli.Print(cmd, report, func(p *cli.Page) {
				for _, c := range report.Checks {
					p.Line("%s\t%s\t%s", c.Status, c.Name, c.Says)
					if c.Fix != "" {
						p.Line("\t\tfix: %s", c.Fix)
					}
				}
			})
			if err == nil && !report.OK {
				return cli.ErrFinding
			}
			return err
		},
	}
}
