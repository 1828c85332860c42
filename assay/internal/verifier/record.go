package verifier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
)

// clockSkew allows for a run made on another machine.
const clockSkew = time.Minute

// Run is a sealed run that is fit to post.
type Run struct {
	sealed  *bundle.Sealed
	results []bundle.Result
	// Waived posts grades below the reference at once.
	Waived bool
}

// Vet refuses a run that does not recount, has no reference, or would not read as recent.
func Vet(sealed *bundle.Sealed, now time.Time) (*Run, error) {
	if findings := sealed.Recount(nil).Findings; len(findings) > 0 {
		return nil, fmt.Errorf("the grades do not follow from their bundle: %s", strings.Join(findings[:min(3, len(findings))], "; "))
	}
	reference := sealed.Grades.ReferenceGrade()
	switch {
	case reference == nil:
		return nil, errors.New("the run has no grade of its reference, so it cannot show which hosts are below it")
	case now.Sub(reference.Time()) > grade.Life:
		return nil,
			fmt.Errorf("the run of %s is over 7 days old, so its grades would have the status unknown: grade the hosts again", sealed.Grades.Stamp)
	case reference.Time().Sub(now) > clockSkew:
		return nil, fmt.Errorf("the run of %s is in the future: check the clock", sealed.Grades.Stamp)
	}
	contents, err := bundle.Open(sealed.Bundle)
	if err != nil {
		return nil, err
	}
	return &Run{sealed: sealed, results: sealed.Grades.Results(contents)}, nil
}

// Record makes each of a run's grades due or held. If any is held, the others
// cite a bundle that leaves its host out. Recording it again changes nothing.
func (v *Verifier) Record(ctx context.Context, run *Run) error {
	return pgx.BeginFunc(ctx, v.DB, func(tx pgx.Tx) error { return v.record(ctx, tx, run) })
}

func (v *Verifier) record(ctx context.Context, tx pgx.Tx, run *Run) error {
	if err := postgres.Lock(ctx, tx, postgres.LockAssayRuns); err != nil {
		return err
	}
	if err := keep(ctx, tx, run.sealed); err != nil {
		return err
	}
	hash := stored(run.sealed.Grades.Evidence)
	known, err := postgres.Value[bool](ctx, tx, `
		SELECT EXISTS (SELECT FROM assay_grades WHERE poster = $1 AND evidence = $2)`, v.poster(), hash)
	if err != nil {
		return err
	}
	if !known {
		return v.recordGrades(ctx, tx, run)
	}
	if !run.Waived {
		return nil
	}
	_, err = tx.Exec(ctx, `UPDATE assay_grades SET state = 'due' WHERE poster = $1 AND evidence = $2 AND state = 'held'`, v.poster(), hash)
	if err != nil {
		return err
	}
	return evidence.Publish(ctx, tx, hash)
}

func (v *Verifier) recordGrades(ctx context.Context, tx pgx.Tx, run *Run) (err error) {
	grades := make([]Grade, len(run.results))
	held := map[string]bool{}
	for i, r := range run.results {
		if grades[i], err = v.notify(ctx, tx, r); err != nil {
			return err
		}
		if run.Waived {
			grades[i].State = Due
		}
		if grades[i].State == Held {
			held[r.Tag] = true
		}
	}
	public := run.sealed
	if len(held) > 0 {
		if public, err = public.Without(func(tag string) bool { return held[tag] }); err != nil {
			return err
		}
		if err := keep(ctx, tx, public); err != nil {
			return err
		}
	}
	for _, g := range grades {
		r := g.Result
		if g.State == Due {
			r.Evidence = public.Grades.Evidence
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO assay_grades (poster, evidence, model, host, at, result, notice_id, state) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			v.poster(), stored(run.sealed.Grades.Evidence), r.ModelID, r.Host, r.Time(), r, g.NoticeID, g.State)
		if err != nil {
			return err
		}
	}
	return evidence.Publish(ctx, tx, stored(public.Grades.Evidence))
}

type openNotice struct {
	ID      int64
	ReplyBy time.Time
}

// notify opens or closes the host's notice, and so decides whether its grade is
// held. A good run within the 7 days leaves the notice open: if it started them
// anew, a host that is only sometimes caught would never be posted as below.
func (v *Verifier) notify(ctx context.Context, tx pgx.Tx, r bundle.Result) (g Grade, err error) {
	g = Grade{Result: r, State: Due}
	if r.BelowReference {
		var notice openNotice
		notice, err = postgres.One[openNotice](ctx, tx, `
			INSERT INTO assay_notices (token, model, host, evidence, reply_by) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (model, host) WHERE NOT closed DO UPDATE SET closed = false
			RETURNING id, reply_by`,
			rand.Text(), r.ModelID, r.Host, stored(r.Evidence), v.Clock.Now().Add(replyTime).Truncate(time.Second))
		g.NoticeID = &notice.ID
		if r.Time().Before(notice.ReplyBy) {
			g.State = Held
		}
	} else {
		_, err = tx.Exec(ctx, `UPDATE assay_notices SET closed = true WHERE model = $1 AND host = $2 AND NOT closed AND reply_by <= $3`,
			r.ModelID, r.Host, r.Time())
	}
	return g, err
}
