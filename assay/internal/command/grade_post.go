package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
)

// withVerifier runs do as the verifier that the environment names.
func withVerifier(ctx context.Context, do func(*verifier.Verifier) error) error {
	v := &verifier.Verifier{Clock: clock.System{}, PublicURL: cmp.Or(getenv("GRADER_PUBLIC_URL"), "http://"+gradesAddress)}
	err := runner.CheckURL(v.PublicURL)
	if err != nil {
		return fmt.Errorf("GRADER_PUBLIC_URL: %w", err)
	}
	if v.Wallet, err = onchain.ReadWallet(getenv, "VERIFIER_PRIVATE_KEY"); err != nil {
		return err
	}
	if v.Chain, err = openChain(ctx); err != nil {
		return err
	}
	defer v.Chain.Close()
	db, err := openDatabase(ctx)
	if err != nil {
		return err
	}
	v.DB = db.Pool
	return errors.Join(do(v), db.Close())
}

func postCommand() *cobra.Command {
	var noHold bool
	cmd := &cobra.Command{
		Use:   "post GRADES_FILE",
		Short: "Post a run's grades to the chain, holding back any below the reference",
		Long: `Post a run's grades to the chain, holding back any below the reference.

The grades are first recomputed from the run's evidence. A host below the reference
(the model maker's own API) gets 7 days to reply. VERIFIER_PRIVATE_KEY pays the gas.
It is safe to run this again, after a crash too: no grade is posted twice.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			grades, err := readGrades(args[0])
			if err != nil {
				return err
			}
			packed, err := grades.Beside(filepath.Dir(args[0]))
			if err != nil {
				return err
			}
			run, err := verifier.Vet(&bundle.Sealed{Grades: grades, Bundle: packed}, time.Now())
			if err != nil {
				return cli.Refused(err)
			}
			run.Waived = noHold
			return withVerifier(cmd.Context(), func(v *verifier.Verifier) error { return post(cmd, v, run, grades) })
		},
	}
	cmd.Flags().BoolVar(&noHold, "no-hold", false, "post all grades below the reference now, if their hosts have waived their 7 days")
	return cmd
}

func post(cmd *cobra.Command, v *verifier.Verifier, run *verifier.Run, file *bundle.Grades) error {
	ctx := cmd.Context()
	if err := v.Registered(ctx); err != nil {
		return err
	}
	if err := v.Record(ctx, run); err != nil {
		return err
	}
	if err := v.Post(ctx); err != nil {
		return fmt.Errorf("%w\nThe run is saved. Run this again to post what remains", err)
	}
	grades, err := v.Grades(ctx, file.Evidence)
	if err != nil {
		return err
	}
	notices, err := v.Notices(ctx)
	if err != nil {
		return err
	}
	held := slices.DeleteFunc(notices, func(n verifier.Notice) bool {
		return !slices.ContainsFunc(grades, func(g verifier.Grade) bool { return g.State == verifier.Held && *g.NoticeID == n.ID })
	})
	// The reference comes first. If a host is held, it cites a bundle that leaves that host out.
	link := v.URL("/evidence/" + bundle.PublicName(grades[0].Result.Evidence))
	return cli.Print(cmd, struct {
		Grades   []verifier.Grade  `json:"grades"`
		Notices  []verifier.Notice `json:"notices"`
		Evidence string            `json:"evidence_url"`
	}{grades, held, link}, func(p *cli.Page) {
		p.Line("HOST\tPASSED\tSTATE\tTRANSACTION")
		for _, g := range grades {
			p.Line("%s\t%d/%d\t%s\t%s", g.Result.Host, g.Result.Passed, g.Result.Total, g.State, *cmp.Or(g.Tx, new("-")))
		}
		for _, n := range held {
			p.Line("\nSend %s this link to its logs and a reply form:\n  %s", n.Result.Host, n.Link)
			p.Line("Grade it again after %s, and post that run.", n.ReplyBy.Format(time.RFC3339))
		}
		if len(held) > 0 {
			p.Line("\nKeep this grades file and its bundle private until then. The posted grades cite a bundle without the held hosts.")
		}
		p.Line("\nWhile `assay grade serve` runs, the evidence is at\n  %s", link)
	})
}

func gradeNoticesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "notices",
		Short: "List the hosts found below the reference, with their links and replies",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withVerifier(cmd.Context(), func(v *verifier.Verifier) error {
				notices, err := v.Notices(cmd.Context())
				if err != nil {
					return err
				}
				return cli.Print(cmd, struct {
					Notices []verifier.Notice `json:"notices"`
				}{notices}, func(p *cli.Page) { noticeList(p, notices) })
			})
		},
	}
}

func noticeList(p *cli.Page, notices []verifier.Notice) {
	if len(notices) == 0 {
		p.Line("No host has been found below its reference.")
	}
	for _, n := range notices {
		state := "reply by " + n.ReplyBy.Format(time.RFC3339)
		if n.Closed {
			state = "closed"
		}
		p.Line("%s for %s: passed %d/%d; %s\n  %s", n.Result.Host, n.Result.ModelID, n.Result.Passed, n.Result.Total, state, n.Link)
		for _, refusal := range n.Result.Refusals {
			p.Line("  It refuses %s.", refusal)
		}
		for _, reply := range n.Replies {
			p.Line("  %s: %s", reply.At.UTC().Format(time.RFC3339), reply.Body)
		}
	}
}
