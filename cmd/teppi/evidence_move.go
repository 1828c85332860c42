package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/record/evidence"
)

func evidenceMoveCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "move", Short: "Move evidence to the S3 bucket in the config, or back to the database", Args: cobra.NoArgs,
		Long: `Move stored requests, responses, schemas, counter-probes and latency lists to the
bucket that [evidence] names in the config. Probe results, scorecards and Assay's
bundles stay in the database. Teppi reads each object back before it deletes the
database's copy, so you can stop the move and run it again, even while the daemon runs.

Stop the workers before --to database, or they will move it all out again.`,
		RunE: installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
			move := in.Bucket.Fill
			if to == "database" {
				move = in.Bucket.Drain
			} else if to != "bucket" {
				return cli.Refused(fmt.Errorf("--to is %q: it must be bucket or database", to))
			}
			now := rate.Sometimes{Interval: 5 * time.Second}
			now.Do(func() {})
			moved, err := move(cmd.Context(), in.DB, func(m evidence.Moved) { now.Do(func() { cli.Progress(cmd, "%d moved", m.Objects) }) })
			if errors.Is(err, evidence.ErrNoBucket) {
				return cli.Refused(err)
			} else if err != nil {
				return fmt.Errorf("stopped after %d objects; run it again to continue: %w", moved.Objects, err)
			}
			if err := cli.Print(cmd, moved, func(p *cli.Page) {
				p.Line("Moved %d objects (%d bytes) to the %s.", moved.Objects, moved.Bytes, to)
				if moved.Returned > 0 {
					p.Line("Brought %d of Assay's bundles back to the database, where Assay reads them.", moved.Returned)
				}
				for _, hash := range moved.Damaged {
					p.Line("%s is missing or altered in the bucket: restore it there, and run this again.", hash)
				}
			}); err != nil || len(moved.Damaged) == 0 {
				return err
			}
			return cli.ErrFinding
		}),
	}
	cmd.Flags().StringVar(&to, "to", "bucket", "where to move it: bucket or database")
	return cmd
}
