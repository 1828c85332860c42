// Package command holds the flags and wiring of the assay program.
package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/migrations"
)

// Root returns the program with all of its commands.
func Root() *cobra.Command {
	root := cli.Root("assay", "Sign receipts for a language model's answers, and grade the hosts that serve the model")
	root.AddCommand(hostCommand(), keygenCommand(), registerCommand(), askCommand(), verifyCommand())
	root.AddCommand(gradeCommand(), postCommand(), statusCommand(), recountCommand(), demoCommand(), versionCommand())
	return root
}

// getenv reads a variable without the spaces or carriage return that an
// environment file may leave around it.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func dataDir() string { return cmp.Or(getenv("DATA_DIR"), "data") }

// openDatabase connects to DATABASE_URL or, without one, to a private server
// under DATA_DIR, and brings its tables up to date.
func openDatabase(ctx context.Context) (*postgres.DB, error) {
	dir, err := filepath.Abs(filepath.Join(dataDir(), "postgres"))
	if err != nil {
		return nil, err
	}
	db, err := postgres.Open(ctx, getenv("DATABASE_URL"), dir)
	if err != nil {
		return nil, err
	}
	if err := migrations.Up(ctx, db.Pool); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openChain reaches the chain that the environment names.
func openChain(ctx context.Context) (*onchain.Client, error) {
	config, err := onchain.ReadConfig(getenv)
	if err != nil {
		return nil, err
	}
	return onchain.Dial(ctx, config)
}
