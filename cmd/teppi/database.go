package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/db/postgres"
)

func databaseCommand() *cobra.Command {
	run := &cobra.Command{
		Use: "exec PROGRAM [ARGUMENT...]", Short: "Run a Postgres program, such as pg_dump or psql, against Teppi's database",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			// It is not migrated, since a backup is restored into an empty database.
			db, err := postgres.Open(cmd.Context(), c.DatabaseURL, c.PostgresDir())
			if err != nil {
				return err
			}
			server := db.Config().ConnConfig
			program := exec.CommandContext(cmd.Context(), args[0], args[1:]...)
			program.Stdin = cmd.InOrStdin()
			program.Stdout = cmd.OutOrStdout()
			program.Stderr = cmd.ErrOrStderr()
			program.Env = append(os.Environ(), "PGHOST="+server.Host, fmt.Sprint("PGPORT=", server.Port),
				"PGUSER="+server.User, "PGPASSWORD="+server.Password, "PGDATABASE="+server.Database)
			if err = program.Run(); err != nil {
				err = fmt.Errorf("%s: %w", args[0], err)
			}
			return errors.Join(err, db.Close())
		},
	}
	run.Flags().SetInterspersed(false)
	return cli.Group("database", "Back up, restore or query the database", run)
}
