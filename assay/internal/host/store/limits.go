package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
)

const window = time.Hour

// Limit is how many requests of a kind any hour may hold. Zero is no limit.
type Limit struct {
	Kind             string
	PerClient, Total int
}

// Refusal says which part of a limit is used up, and for how long.
type Refusal struct {
	Total bool
	Wait  time.Duration
}

// Admit counts a client's request against a limit, unless that is used up. A
// refused request is not counted.
func (s Store) Admit(ctx context.Context, limit Limit, client string, now time.Time) (refusal *Refusal, err error) {
	if limit.PerClient == 0 && limit.Total == 0 {
		return nil, nil
	}
	err = pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockAssayLimit.For(s.Host).For(limit.Kind)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM assay_requests WHERE host = $1 AND kind = $2 AND at <= $3`, s.Host, limit.Kind, now.Add(-window))
		if err != nil {
			return err
		}
		// A limit of n is used up until its nth newest request leaves the window.
		nthNewest, err := postgres.One[struct{ ByClient, ByAll *time.Time }](ctx, tx, `SELECT
			(SELECT at FROM assay_requests WHERE host = $1 AND kind = $2 AND client = $3 AND $4 > 0
			 ORDER BY at DESC OFFSET greatest($4 - 1, 0) LIMIT 1) AS by_client,
			(SELECT at FROM assay_requests WHERE host = $1 AND kind = $2 AND $5 > 0
			 ORDER BY at DESC OFFSET greatest($5 - 1, 0) LIMIT 1) AS by_all`,
			s.Host, limit.Kind, client, limit.PerClient, limit.Total)
		switch {
		case err != nil:
		case nthNewest.ByClient != nil:
			refusal = &Refusal{Wait: nthNewest.ByClient.Add(window).Sub(now)}
		case nthNewest.ByAll != nil:
			refusal = &Refusal{Total: true, Wait: nthNewest.ByAll.Add(window).Sub(now)}
		default:
			_, err = tx.Exec(ctx, `INSERT INTO assay_requests (host, kind, client, at) VALUES ($1, $2, $3, $4)`,
				s.Host, limit.Kind, client, now)
		}
		return err
	})
	return refusal, err
}

// Uncount gives back one request that Admit counted for this client.
func (s Store) Uncount(ctx context.Context, limit Limit, client string) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM assay_requests WHERE ctid = (
		SELECT ctid FROM assay_requests WHERE host = $1 AND kind = $2 AND client = $3 ORDER BY at DESC LIMIT 1 FOR UPDATE SKIP LOCKED)`,
		s.Host, limit.Kind, client)
	return err
}
