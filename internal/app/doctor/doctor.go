// Package doctor checks everything that a payment rests on. To the checks that the console also shows, it adds
// those that need a key. It signs nothing and calls no seller.
package doctor

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/operator/checkup"
)

// Report lists the checks. One that rests on a failed one is left out.
type Report struct {
	OK     bool            `json:"ok"`
	Checks []checkup.Check `json:"checks"`
}

// Run makes every check that can be made. It asks for the keys of the given roles or, with none,
// of the roles that this machine is seen to run.
func Run(ctx context.Context, c config.Config, getenv func(string) string, clk clock.Clock, roles ...string) Report {
	checker := checkup.Checker{Config: c, Clock: clk}
	held := loadKeys(install.Secrets(c, getenv))
	connections := checker.Connections(ctx, checkup.Connections{})
	if !connections.ProxyValid {
		c.Probe.Proxy = ""
	}
	var stored []checkup.Check
	if in, err := install.Open(ctx, c, getenv, clk, slog.New(slog.DiscardHandler)); err != nil {
		stored = failure("database", err, "start the server that database_url or DATABASE_URL names, or leave both empty for a private one")
	} else {
		defer in.Close()
		behind, behindErr := restore.Behind(in.Restore.Context(ctx), in.DB)
		mismatch, mismatchErr := checker.Mismatch(ctx, in.DB)
		// Reading the wallets stores them and their balances, which must not go into a database that is behind, or for other networks.
		if held.opensSeed() && !behind && mismatch == "" && cmp.Or(behindErr, mismatchErr) == nil {
			stored = readWallets(ctx, in, connections)
		}
		sizing, sizingErr := checker.Sizing(ctx, in.DB)
		checks, err := checker.Instance(ctx, in.DB, connections, sizing)
		err = cmp.Or(err, sizingErr, behindErr, mismatchErr)
		stored = append(stored, checks...)
		if behind {
			stored = withProblem(stored, restore.BehindProblem())
		}
		if err == nil && len(roles) == 0 {
			var processes []health.Process
			processes, err = health.Processes(ctx, in.DB)
			roles = held.rolesAmong(processes)
		}
		if err != nil {
			stored = append(stored, failure("database", err, "give Teppi's user a database of its own, and check that it answers steadily")...)
		}
	}
	checks := slices.Concat(held.checks(roles), connections.Checks, []checkup.Check{checker.Budget()}, stored)
	return Report{OK: !checkup.AnyFailed(checks), Checks: checks}
}

// readWallets checks the seed against the database, and stores the balances that the chain shows now.
func readWallets(ctx context.Context, in *install.Installation, connections checkup.Connections) []checkup.Check {
	pool, err := in.Wallets(ctx)
	if err != nil {
		return failure("wallets", err, "restore the keys that this database was first used with")
	}
	if !connections.Reach(in.Config.Networks()) {
		return nil
	}
	if _, err = pool.Funders(ctx); err == nil {
		_, err = pool.Status(ctx)
	}
	if err != nil {
		return failure("wallets", err, "run `teppi doctor` again once the database and the RPC answer steadily")
	}
	return nil
}

// withProblem adds a failed check, unless a running daemon has raised the same problem.
func withProblem(checks []checkup.Check, p health.Problem) []checkup.Check {
	if slices.ContainsFunc(checks, func(c checkup.Check) bool { return c.Name == p.Name }) {
		return checks
	}
	return append(checks, checkup.Check{Name: p.Name, Status: checkup.Failed, Says: p.Says, Fix: p.Fix})
}

func failure(name string, err error, fix string) []checkup.Check {
	return []checkup.Check{{Name: name, Status: checkup.Failed, Says: err.Error(), Fix: fix}}
}
