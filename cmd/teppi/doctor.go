package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/doctor"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/operator/checkup"
)

func doctorCommand() *cobra.Command {
	var roles []string
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the keys, database, clock, RPCs, wallets and running daemons", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, role := range roles {
				if err := daemon.Role(role).Check(); err != nil {
					return err
				}
			}
			report := doctor.Report{}
			if c, err := loadConfig(cmd); err != nil {
				fix := "correct " + configPath(cmd) + ", which `teppi init` writes"
				report.Checks = []checkup.Check{{Name: "settings", Status: checkup.Failed, Says: err.Error(), Fix: fix}}
			} else {
				report = doctor.Run(cmd.Context(), c, os.Getenv, clock.System{}, roles...)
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
	cmd.Flags().StringSliceVar(&roles, "roles", nil,
		"ask only for the keys of these roles (default: those of a running daemon that has just the keys that are here, or else all)")
	return cmd
}
