package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/gradepage"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/app/cli"
)

const gradesAddress = "127.0.0.1:8788"

func gradeServeCommand() *cobra.Command {
	var planFile, listen string
	cmd := &cobra.Command{
		Use:   "serve [--plan FILE]",
		Short: "Serve the grades page, the evidence and hosts' notices, and regrade on schedule",
		Long: `Serve the grades page, the evidence and hosts' notices, and regrade on schedule.

The plan's hosts are graded and posted at the first start, and then on Mondays and
Thursdays at 07:00 UTC. Alerts are logged, and posted to GRADER_ALERT_URL if it is set.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			s := &verifier.Schedule{Log: cli.Logger(cmd, slog.LevelInfo), AlertURL: getenv("GRADER_ALERT_URL")}
			if s.AlertURL != "" && runner.CheckURL(s.AlertURL) != nil {
				return errors.New("GRADER_ALERT_URL is not an http or https URL")
			}
			if planFile != "" {
				if s.Plans, err = verifier.ReadPlans(planFile); err != nil {
					return cli.Refused(err)
				}
			}
			if s.Runner, err = newRunner(s.Log); err != nil {
				return err
			}
			s.Client = s.Runner.Typed
			listener, err := net.Listen("tcp", listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			return withVerifier(cmd.Context(), func(v *verifier.Verifier) error {
				s.Verifier = v
				if getenv("GRADER_PUBLIC_URL") == "" {
					v.PublicURL = "http://" + listener.Addr().String()
					s.Log.Warn("GRADER_PUBLIC_URL is not set, so the links in notices work on this machine only")
				}
				return serveGrades(cmd, s, listener)
			})
		},
	}
	cmd.Flags().StringVar(&planFile, "plan", "", "the TOML `FILE` of models and hosts to regrade")
	cmd.Flags().StringVar(&listen, "listen", gradesAddress, "the page's `ADDRESS`")
	return cmd
}

func serveGrades(cmd *cobra.Command, s *verifier.Schedule, listener net.Listener) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	// Runs cost money, and would be wasted on a wallet that cannot post them.
	if err := s.Registered(ctx); err != nil {
		return err
	}
	queue, err := s.Queue(ctx, cli.Logger(cmd, slog.LevelWarn))
	if err != nil {
		return err
	}
	if err := queue.Start(ctx); err != nil {
		return fmt.Errorf("start the schedule: %w", err)
	}
	s.Log.Info("serving grades", "url", "http://"+listener.Addr().String(), "verifier", s.Wallet.Address, "models", len(s.Plans))
	err = serveSite(ctx, &gradepage.Site{Verifier: s.Verifier, Log: s.Log}, listener)
	stop()
	<-queue.Stopped()
	return err
}

// serveSite returns once ctx has ended and the requests under way are answered.
func serveSite(ctx context.Context, site *gradepage.Site, listener net.Listener) error {
	server := &http.Server{Handler: site.Handler(), ReadTimeout: 30 * time.Second, WriteTimeout: 5 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // whoever is left is cut off next
	return server.Close()
}
