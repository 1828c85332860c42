package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Reschedule gives every endpoint that follows the configured rates a new time for its next probe, if those
// rates have changed since the last call. It returns how many it moved.
//
// A Poisson process has no memory, so a wait that is drawn afresh from now keeps the schedule one. That holds only
// because every probe to come is redrawn, however near or far it was. A probe that is already due stays due.
func Reschedule(ctx context.Context, db *pgxpool.Pool, t Timing) (moved int64, err error) {
	err = postgres.Locked(ctx, db, postgres.LockListings, func(tx pgx.Tx) error {
		changed, err := tx.Exec(ctx, `
			INSERT INTO cadence AS c (draws_per_day_new, draws_per_day) VALUES ($1, $2)
			ON CONFLICT (only_row) DO UPDATE SET draws_per_day_new = $1, draws_per_day = $2
			WHERE (c.draws_per_day_new, c.draws_per_day) <> ($1, $2)`, t.Rates.New, t.Rates.Established)
		if err != nil || changed.RowsAffected() == 0 {
			return err
		}
		waiting, err := postgres.All[struct {
			ID                  string
			AddedAt, NextDrawAt time.Time
		}](ctx, tx, `SELECT id, added_at, next_draw_at FROM capabilities WHERE draws_per_day IS NULL AND next_draw_at > $1 ORDER BY id`, t.Now)
		if err != nil {
			return err
		}
		var ids []string
		var before, after []time.Time
		for _, c := range waiting {
			ids = append(ids, c.ID)
			before = append(before, c.NextDrawAt)
		}
		boosts, err := BoostsOf(ctx, tx, ids, t.Now)
		if err != nil {
			return err
		}
		for _, c := range waiting {
			after = append(after, boosts[c.ID].Sooner(t.Rates.Next(c.AddedAt, t.Now, t.Random), t.Now, t.Random))
		}
		// A time that has changed meanwhile stays, since the operator may have just asked for a probe.
		tag, err := tx.Exec(ctx, `
			UPDATE capabilities c SET next_draw_at = n.after FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[]) n (id, before, after)
			WHERE c.id = n.id AND c.next_draw_at = n.before`, ids, before, after)
		moved = tag.RowsAffected()
		return err
	})
	return moved, err
}
