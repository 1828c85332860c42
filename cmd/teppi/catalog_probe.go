package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/operator/plan"
	"github.com/teppi/teppi/internal/rules/findings"
)

const (
	mostTimes      = 1000
	pollRoundEvery = 500 * time.Millisecond
	stopRoundIn    = 30 * time.Second
)

type catalogProbeFlags struct {
	method           string
	times            int
	all, yes, dryRun bool
}

// roundReport has no outcomes after a dry run.
type roundReport struct {
	plan.RoundCost
	Outcomes map[string]int `json:"outcomes,omitempty"`
}

func catalogProbeCommand() *cobra.Command {
	var f catalogProbeFlags
	cmd := &cobra.Command{
		Use: "probe ID_OR_URL... | --all", Short: "Probe endpoints now, and pay those that the rules and the budget allow",
		RunE: installed(f.run),
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "probe every active endpoint")
	flags.IntVar(&f.times, "times", 1, "how many times to probe each")
	flags.StringVar(&f.method, "method", "", "the HTTP method, if the catalog has a URL under several")
	flags.BoolVar(&f.yes, "yes", false, "do not ask before spending; only a terminal is ever asked")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the cost, and probe nothing")
	return cmd
}

func (f *catalogProbeFlags) run(cmd *cobra.Command, args []string, in *install.Installation) error {
	ctx := cmd.Context()
	chosen, err := f.choose(ctx, in, args)
	if err != nil {
		return catalogError(err)
	}
	var report roundReport
	if report.RoundCost, err = plan.CostOfRound(ctx, in.DB, in.Config, chosen, f.times); err != nil {
		return err
	}
	showRoundCost(cmd, in, report.RoundCost)
	if f.dryRun {
		return cli.Print(cmd, report, func(*cli.Page) {})
	}
	if err := needWorker(ctx, in); err != nil {
		return err
	}
	if report.Priced+report.Unpriced > 0 && !f.yes && !cli.Confirm(cmd) {
		return cli.Refused(errors.New("nothing was probed"))
	}
	round := catalog.Round{Times: f.times, At: in.Clock.Now()}
	for _, c := range chosen {
		round.IDs = append(round.IDs, c.ID)
	}
	if err := round.Start(ctx, in.DB); err != nil {
		return err
	}
	if report.Outcomes, err = awaitRound(cmd, in, round); err != nil {
		return stopRound(ctx, in, round, err)
	}
	return cli.Print(cmd, report, report.show)
}

func (f *catalogProbeFlags) choose(ctx context.Context, in *install.Installation, args []string) (chosen []catalog.Capability, err error) {
	switch {
	case f.all == (len(args) > 0):
		return nil, cli.Refused(errors.New("name the endpoints by id or URL, or give --all, but not both"))
	case f.times < 1 || f.times > mostTimes:
		return nil, cli.Refused(fmt.Errorf("--times must be from 1 to %d, not %d", mostTimes, f.times))
	case f.all:
		chosen, err = catalog.List(ctx, in.DB, catalog.Filter{Status: catalog.Active})
		if err == nil && len(chosen) == 0 {
			err = cli.Refused(errors.New("the catalog has no active endpoint: add some with `teppi catalog add` or `teppi catalog import`"))
		}
		return chosen, err
	}
	for _, arg := range args {
		c, err := catalog.Find(ctx, in.DB, f.method, arg)
		if err != nil {
			return nil, err
		}
		if c.Status != catalog.Active {
			return nil, cli.Refused(fmt.Errorf("%s is %s: run `teppi catalog resume %s` first", c.URL, c.Status, c.ID))
		}
		if !slices.ContainsFunc(chosen, func(other catalog.Capability) bool { return other.ID == c.ID }) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

func showRoundCost(cmd *cobra.Command, in *install.Installation, c plan.RoundCost) {
	budget := in.Config.Budget
	cli.Progress(cmd, "Probes to make: %d. Of those, %d may be paid at a known price, for %s in all.", c.Probes, c.Priced, c.Cost.Dollars())
	if c.Unpriced > 0 {
		cli.Progress(cmd, "Another %d may be paid at a price that is not known yet, for at most %s more.",
			c.Unpriced, budget.PerCall.Times(int64(c.Unpriced)).Dollars())
	}
	if budget.PerDay.IsZero() {
		cli.Progress(cmd, "Teppi sends only unpaid requests until you set budget.per_day.")
	} else if c.Priced+c.Unpriced > 0 {
		cli.Progress(cmd, "The budget of %s a day, and %s for one seller, still applies.",
			budget.PerDay.Dollars(), budget.PerSellerPerDay.Dollars())
	}
}

func needWorker(ctx context.Context, in *install.Installation) error {
	running, err := health.Processes(ctx, in.DB)
	if err == nil && !slices.ContainsFunc(running, func(p health.Process) bool { return slices.Contains(p.Roles, string(daemon.Worker)) }) {
		err = errors.New("no worker is running to make the probes: start `teppi serve`, and run this again")
	}
	return err
}

func awaitRound(cmd *cobra.Command, in *install.Installation, round catalog.Round) (map[string]int, error) {
	ctx := cmd.Context()
	bar := cli.NewBar(cmd)
	defer bar.End()
	for {
		progress, err := round.Progress(ctx, in.DB)
		if err != nil {
			return nil, err
		}
		done := 0
		for _, n := range progress.Outcomes {
			done += n
		}
		bar.Show(done, done+progress.Left)
		if progress.Left == 0 {
			return progress.Outcomes, nil
		}
		if err := needWorker(ctx, in); err != nil {
			return nil, err
		}
		if err := (clock.System{}).Wait(ctx, pollRoundEvery); err != nil {
			return nil, err
		}
	}
}

// stopRound sees to it that an interrupted command does not go on spending.
func stopRound(ctx context.Context, in *install.Installation, round catalog.Round, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopRoundIn)
	defer cancel()
	if err := round.Stop(ctx, in.DB); err != nil {
		return fmt.Errorf("%w; the remaining probes could not be cancelled, and will still be made: %w", cause, err)
	}
	return fmt.Errorf("%w; the probes that had not started are cancelled", cause)
}

func (r roundReport) show(p *cli.Page) {
	p.Line("PROBES\tOUTCOME\tMEANING")
	for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
		why := findings.NotPaid.Get(outcome)
		if outcome == "paid" {
			why.Meaning = "Each is judged once the chain shows what was charged."
		}
		p.Line("%d\t%s\t%s %s", r.Outcomes[outcome], outcome, why.Meaning, why.Fix)
	}
}
