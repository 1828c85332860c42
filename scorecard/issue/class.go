package issue

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const (
	smallestClass = 5
	wholeTier     = ""
)

type median struct {
	// MS is nil when nothing is rated yet.
	MS   *float64
	Hash string
}

// classMedian returns the day's median for a class, taking it if no card has
// needed it yet.
func classMedian(ctx context.Context, tx pgx.Tx, now time.Time, tier scoring.Tier, class string) (median, error) {
	day := now.UTC().Format(time.DateOnly)
	stored := func() (median, error) {
		return postgres.One[median](ctx, tx, `SELECT median_ms, hash FROM class_medians WHERE day = $1 AND tier = $2 AND class = $3`, day, tier, class)
	}
	if m, err := stored(); !errors.Is(err, pgx.ErrNoRows) {
		return m, err
	}
	if err := postgres.Lock(ctx, tx, "class medians"); err != nil {
		return median{}, err
	}
	if m, err := stored(); !errors.Is(err, pgx.ErrNoRows) {
		return m, err
	}

	members, err := postgres.All[scorecard.Member](ctx, tx, `
		SELECT card_hash, p95_ms FROM standings s JOIN capabilities c ON c.id = s.capability_id
		WHERE tier = $1 AND composite IS NOT NULL AND p95_ms IS NOT NULL AND $2 IN ('', c.class) ORDER BY p95_ms, card_hash`, tier, class)
	if err != nil {
		return median{}, err
	}
	list := scorecard.Class{Schema: scorecard.ClassSchema, Day: day, Tier: tier, Members: members}
	var m median
	switch {
	case class == wholeTier:
		m, err = keepClass(ctx, tx, list)
	case len(members) < smallestClass:
		m, err = classMedian(ctx, tx, now, tier, wholeTier)
	default:
		list.Class = &class
		m, err = keepClass(ctx, tx, list)
	}
	if err != nil {
		return median{}, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO class_medians VALUES ($1, $2, $3, $4, $5)`, day, tier, class, m.MS, m.Hash)
	return m, err
}

func keepClass(ctx context.Context, tx pgx.Tx, list scorecard.Class) (m median, err error) {
	if ms, ok := list.Median(); ok {
		m.MS = &ms
	}
	data, err := digest.Canonical(list)
	if err == nil {
		m.Hash, err = evidence.Put(ctx, tx, data)
	}
	return m, err
}
