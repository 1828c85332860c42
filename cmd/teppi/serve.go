package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
)

func serveCommand() *cobra.Command {
	var names []string
	hangups := make(chan os.Signal, 1)
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the daemon, which probes sellers and serves their grades", Args: cobra.NoArgs,
		// This comes first, so that a SIGHUP during the start does not end the process either.
		PreRun: func(*cobra.Command, []string) { signal.Notify(hangups, syscall.SIGHUP) },
		RunE: installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
			var roles []daemon.Role
			for _, name := range names {
				roles = append(roles, daemon.Role(strings.TrimSpace(name)))
			}
			// The private Postgres reports its restarts there.
			slog.SetDefault(in.Log)
			// Paid requests go on after Ctrl-C, and so must the watch.
			in.Stalls = clock.WatchStalls(context.WithoutCancel(cmd.Context()))
			go daemon.FollowSettings(cmd.Context(), in, hangups)
			d, err := daemon.Start(cmd.Context(), in, daemon.Options{Roles: roles})
			if err != nil {
				return err
			}
			in.Log.Info("serving", "roles", strings.Join(names, ","), "origin", d.Origin, "console", d.ConsoleURL)
			if in.Config.Budget.PerDay.IsZero() {
				in.Log.Info("budget.per_day is 0, so Teppi sends only unpaid requests and spends nothing")
			}
			return d.Wait(cmd.Context())
		}),
	}
	cmd.Flags().StringSliceVar(&names, "roles", []string{"api", "worker", "console"}, "the parts that this process runs")
	return cmd
}
