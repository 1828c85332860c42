package catalog

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/postgres"
)

// keepBoosts outlasts any delay of a scheduled probe that could still be counted as missed at the right rate.
const keepBoosts = 30 * 24 * time.Hour

// BoostsFixed reports whether a day's boosts have been fixed.
func BoostsFixed(ctx context.Context, q postgres.Querier, day time.Time) (bool, error) {
	return postgres.Value[bool](ctx, q, `SELECT EXISTS (SELECT FROM boost_days WHERE day = $1)`, day)
}

// FixBoosts sets the boosts of a day to come, by capability id. Only the first call for a day has any effect.
func FixBoosts(ctx context.Context, db *pgxpool.Pool, day time.Time, perDay map[string]float64) error {
	return postgres.Locked(ctx, db, postgres.LockListings, func(tx pgx.Tx) error {
		// With both locks, nobody is picking a probe's time from the boosts that were known before.
		if err := postgres.Lock(ctx, tx, postgres.LockDispatch); err != nil {
			return err
		}
		first, err := tx.Exec(ctx, `INSERT INTO boost_days (day) VALUES ($1) ON CONFLICT DO NOTHING`, day)
		if err != nil || first.RowsAffected() == 0 {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM boost_days WHERE day < $1`, day.Add(-keepBoosts))
		random, end := draws.Unpredictable(), day.Add(24*time.Hour)
		for _, id := range slices.Sorted(maps.Keys(perDay)) {
			batch.Queue(`INSERT INTO boosts (capability_id, day, per_day) VALUES ($1, $2, $3)`, id, day, perDay[id])
			// The next probe's time was picked without this boost. Later ones are picked with it.
			if at := (draws.Boosts{{Day: day, PerDay: perDay[id]}}).Sooner(end, day, random); at.Before(end) {
				batch.Queue(`UPDATE capabilities SET next_draw_at = $2 WHERE id = $1 AND next_draw_at > $2`, id, at)
			}
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// BoostsOf returns these endpoints' boosts that had not ended at a given moment.
func BoostsOf(ctx context.Context, q postgres.Querier, ids []string, since time.Time) (map[string]draws.Boosts, error) {
	if len(ids) == 0 {
		return map[string]draws.Boosts{}, nil
	}
	rows, err := postgres.All[struct {
		CapabilityID string
		draws.Boost
	}](ctx, q, `SELECT capability_id, day, per_day FROM boosts WHERE capability_id = ANY ($1) AND day > $2 ORDER BY day`,
		ids, since.Add(-24*time.Hour))
	boosts := map[string]draws.Boosts{}
	for _, row := range rows {
		boosts[row.CapabilityID] = append(boosts[row.CapabilityID], row.Boost)
	}
	return boosts, err
}
