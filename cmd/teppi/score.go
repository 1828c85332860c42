package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/scoring"
)

func scoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "score FILE", Short: "Compute a grade from a JSON file of samples (- reads standard input)", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readFile(cmd, args[0])
			if err != nil {
				return err
			}
			in, err := scoring.ParseInput(data)
			var f scoring.Figures
			if err == nil {
				f, err = scoring.Score(in)
			}
			if err != nil {
				return cli.Refused(fmt.Errorf("%s: %w", args[0], err))
			}
			return cli.Print(cmd, f, func(p *cli.Page) { printFigures(p, in.Tier, f) })
		},
	}
}

func readFile(cmd *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	return os.ReadFile(path)
}

func printFigures(p *cli.Page, tier scoring.Tier, f scoring.Figures) {
	p.Line("Grade %s, from %d samples (%s).", f.Band, f.SampleCount, standalone.EvidenceKinds[tier])
	if f.Composite != nil {
		p.Line("The score is %.6f. With as many samples, a flawless seller would score %.6f.", *f.Composite, *f.Ceiling)
	}
	if len(f.Flags) > 0 {
		p.Line("Flags: %s", strings.Join(f.Flags, ", "))
	}
	p.Line("\nCOMPONENT\tWEIGHT\tOBSERVED\tLOWER BOUND\tSAMPLES\tEFFECTIVE")
	for name, c := range f.Components.All() {
		if c == nil {
			p.Line("%s\t\tnull\tnull\t\t", name)
		} else {
			p.Line("%s\t%.2f\t%.6f\t%.6f\t%d\t%.1f", name, c.Weight, c.Point, c.Lower, c.Samples, c.EffectiveSamples)
		}
	}
	p.Line("\nOlder samples weigh less. EFFECTIVE is how many samples of equal weight would tell as much.")
}
