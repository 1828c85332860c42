package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/app/cli"
)

func readGrades(path string) (*bundle.Grades, error) {
	if strings.HasSuffix(path, ".gz") {
		return nil, cli.Refused(fmt.Errorf("%s is a bundle: name the grades_<stamp>.json that cites it", path))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	grades, err := bundle.ParseGrades(data)
	if err != nil {
		return nil, cli.Refused(fmt.Errorf("%s: %w", path, err))
	}
	return grades, nil
}

func recountCommand() *cobra.Command {
	var from, suiteFile string
	cmd := &cobra.Command{
		Use:   "recount GRADES_FILE",
		Short: "Recompute a run's grades from its bundle, the archive of its evidence",
		Long: `Recompute a run's grades from its bundle, the archive of its evidence.

The command looks for the bundle beside the grades file, checks its hash, and judges
its responses again. Exit 1 means that the evidence does not support a grade, and 2
that the bundle is missing.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			grades, err := readGrades(args[0])
			if err != nil {
				return err
			}
			var fixed *suite.Suite
			if suiteFile != "" {
				if fixed, err = (runner.Plan{Suite: suiteFile}).Cases(""); err != nil {
					return cli.Refused(err)
				}
			}
			var packed []byte
			if from == "" {
				packed, err = grades.Beside(filepath.Dir(args[0]))
			} else {
				typed, _ := runner.Clients(nil)
				packed, err = bundle.Download(cmd.Context(), typed, from, grades.Evidence)
			}
			if errors.Is(err, bundle.ErrAbsent) {
				return printRecount(cmd, grades, recounted{grades.Check(), err.Error()})
			} else if err != nil {
				return err
			}
			return printRecount(cmd, grades, recounted{Recounted: (&bundle.Sealed{Grades: grades, Bundle: packed}).Recount(fixed)})
		},
	}
	cmd.Flags().StringVar(&from, "evidence", "", "download the bundle from the folder at this `URL`")
	cmd.Flags().StringVar(&suiteFile, "suite", "", "require the bundle's cases to be those of the fixed suite in this `FILE`")
	return cmd
}

type recounted struct {
	*bundle.Recounted
	// Incomplete is why there was no bundle to count.
	Incomplete string `json:"incomplete,omitempty"`
}

func (r recounted) outcome() error {
	switch {
	case len(r.Findings) > 0:
		return cli.ErrFinding
	case r.Incomplete != "":
		return cli.ErrIncomplete
	}
	return nil
}

func (r recounted) describe(p *cli.Page) {
	for _, finding := range r.Findings {
		p.Line("Finding: %s.", finding)
	}
	switch {
	case r.Incomplete != "":
		p.Line("Incomplete: %s.", r.Incomplete)
	case len(r.Findings) > 0:
		p.Line("The grades do not follow from this evidence.")
	case r.Rejudged > 0:
		p.Line("The bundle matches its hash. Its %d responses were judged again, and give the same counts.", r.Rejudged)
	default:
		p.Line("The bundle matches its hash and gives the same counts. It keeps no responses, so each verdict is the verifier's word.")
	}
}

func printRecount(cmd *cobra.Command, grades *bundle.Grades, r recounted) error {
	err := cli.Print(cmd, struct {
		OK bool `json:"ok"`
		recounted
		Grades []bundle.Entry `json:"grades"`
	}{r.outcome() == nil, r, grades.Grades}, func(p *cli.Page) {
		p.Line("%s, %s, run %s\n", grades.ModelID, grades.ChecksID, grades.Stamp)
		p.Line("HOST\tGRADED\t95%% INTERVAL\tRECOUNTED")
		for _, g := range grades.Grades {
			count := "-"
			if tally := r.Tallies[g.Tag]; r.Opened {
				count = fmt.Sprintf("%d/%d", tally.Passed, tally.Total)
			}
			p.Line("%s\t%d/%d\t%s\t%s", g.Host, g.Passed, g.Total, interval(g.Grade), count)
		}
		p.Line("")
		for _, g := range grades.Grades {
			for _, refusal := range r.Omissions[g.Tag].Refusals {
				p.Line("%s refuses %s.", g.Host, refusal)
			}
			if untested := r.Omissions[g.Tag].Untested(); untested != "" {
				p.Line("%s answered too few cases of %s.", g.Host, untested)
			}
		}
		if r.Incomplete != "" && len(r.Findings) == 0 {
			p.Line("The file's hashes, times and intervals follow from its own names and counts.")
		}
		r.describe(p)
	})
	return cmp.Or(err, r.outcome())
}
