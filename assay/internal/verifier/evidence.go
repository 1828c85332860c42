package verifier

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
)

// keep stores a run's bundle and its grades file, and publishes neither.
func keep(ctx context.Context, tx pgx.Tx, s *bundle.Sealed) error {
	hash, err := evidence.Put(ctx, tx, s.Bundle)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO assay_runs (evidence, grades) VALUES ($1, $2) ON CONFLICT DO NOTHING`, hash, s.Grades)
	return err
}

// Sealed returns a run that anyone may read, or pgx.ErrNoRows. A run with a held
// grade is private until that host's 7 days end, unless a grade for the chain cites it.
func (v *Verifier) Sealed(ctx context.Context, run common.Hash) (*bundle.Sealed, error) {
	private, err := postgres.Value[bool](ctx, v.DB, `
		SELECT coalesce(bool_or(g.state = 'held' AND n.reply_by > $2) AND NOT bool_or(g.state <> 'held' AND g.result->>'evidence' = $3), false)
		FROM assay_grades g LEFT JOIN assay_notices n ON n.id = g.notice_id WHERE g.evidence = $1`, stored(run), v.Clock.Now(), run.Hex())
	if err != nil {
		return nil, err
	}
	if private {
		return nil, pgx.ErrNoRows
	}
	return v.sealed(ctx, run)
}

// Evidence returns what a notice's host may read of its run: its own part and the reference's.
func (v *Verifier) Evidence(ctx context.Context, n Notice) (*bundle.Sealed, error) {
	s, err := v.sealed(ctx, n.Result.Evidence)
	if err != nil {
		return nil, err
	}
	return s.Without(func(tag string) bool { return tag != n.Result.Tag && tag != s.Grades.Reference })
}

func (v *Verifier) sealed(ctx context.Context, run common.Hash) (*bundle.Sealed, error) {
	s := new(bundle.Sealed)
	err := v.DB.QueryRow(ctx, `SELECT grades FROM assay_runs WHERE evidence = $1`, stored(run)).Scan(&s.Grades)
	if err == nil {
		s.Bundle, err = evidence.Get(ctx, v.DB, stored(run))
	}
	return s, err
}

// stored is a bundle's name in the evidence store.
func stored(run common.Hash) string { return fmt.Sprintf("sha256:%x", run) }
