package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/sandbox/demo"
)

type demoReport struct {
	Origin  string       `json:"origin"`
	Console string       `json:"console"`
	RPC     string       `json:"rpc"`
	Config  string       `json:"config"`
	Grades  []demo.Grade `json:"grades"`
	Try     []string     `json:"try"`
}

func demoCommand() *cobra.Command {
	var o demo.Options
	cmd := &cobra.Command{
		Use: "demo", Short: "Grade ten test sellers on a local chain, then keep probing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Dir == "" {
				if o.Dir, err = os.MkdirTemp("", "teppi-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(o.Dir)
			}
			shown := 0
			o.Log, o.Progress = cli.Logger(cmd, slog.LevelWarn), func(day, days int) {
				// Nine sellers in ten join for the last 30 days.
				if day >= shown+30 || day > days-30 && day >= shown+3 {
					shown = day
					cli.Progress(cmd, "  day %d of %d", day, days)
				}
			}
			cli.Progress(cmd, "Starting ten test sellers on a local chain, and running four months of probes on a simulated clock.")
			ctx := cmd.Context()
			d, err := demo.Start(ctx, o)
			if err != nil && ctx.Err() != nil {
				cli.Progress(cmd, "Stopped before the history was scored.")
				return nil
			} else if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, d.Close()) }()
			report := demoReport{Origin: d.Origin, Console: d.ConsoleURL, RPC: d.RPC, Config: d.ConfigFile}
			if report.Grades, err = d.Grades(ctx); err != nil {
				return err
			}
			report.suggest(text.Quote(os.Args[0]))
			if err := cli.Print(cmd, report, report.print); err != nil {
				return err
			}
			<-ctx.Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:8402", "the address of the explorer and the API")
	cmd.Flags().StringVar(&o.OperatorListen, "operator-listen", "127.0.0.1:8403", "the address of the operator's console")
	cmd.Flags().StringVar(&o.Dir, "data-dir", "", "keep the demo's data here (default: a temporary folder, removed at exit)")
	return cmd
}

func (r *demoReport) suggest(program string) {
	named := func(name string) demo.Grade {
		return r.Grades[max(0, slices.IndexFunc(r.Grades, func(g demo.Grade) bool { return g.Name == name }))]
	}
	if len(r.Grades) > 0 {
		r.Try = []string{
			"curl " + text.Quote(r.Origin+"/v1/check?url="+named("thief").URL),
			program + " check " + named("honest").URL,
			fmt.Sprintf("%s verify %s --origin %s --rpc %s", program, named("thief").ID, r.Origin, r.RPC),
		}
	}
}

func (r demoReport) print(p *cli.Page) {
	p.Line("\nSELLER\tKIND OF EVIDENCE\tGRADE\tSCORE\tSAMPLES\tNOTES")
	for _, g := range r.Grades {
		composite, notes := "-", g.Figures.Flags
		if g.Figures.Composite != nil {
			composite = fmt.Sprintf("%.3f", *g.Figures.Composite)
		}
		for _, d := range g.Defects {
			notes = append(notes, d.Defect)
		}
		kind := standalone.EvidenceKinds[g.Tier]
		p.Line("%s\t%s\t%s\t%s\t%d\t%s", g.Name, kind, g.Figures.Band, composite, g.Figures.SampleCount, strings.Join(notes, ", "))
	}
	p.Line("\nExplorer and API\t%s\nOperator's console\t%s\n\nTry, in another terminal:", r.Origin, r.Console)
	for _, command := range r.Try {
		p.Line("  %s", command)
	}
	p.Line("\nTeppi keeps probing in real time. Press Ctrl-C to stop.")
}
