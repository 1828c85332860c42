package issue

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// selectMedians finds a day's medians for a capability: its class's, if that has
// one, before the whole tier's.
const selectMedians = `
	SELECT day::text, tier, class, median_ms AS ms, hash FROM class_medians
	WHERE day = $1 AND class = ANY (ARRAY['', (SELECT class FROM capabilities WHERE id = $2)]) ORDER BY class DESC`

type median struct {
	Day   string
	Tier  scoring.Tier
	Class string
	// MS is nil when nothing is rated yet.
	MS   *float64
	Hash string
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// classMedian returns the day's median for a capability, taking the tier's
// medians if no card has needed them yet.
func classMedian(ctx context.Context, tx pgx.Tx, r *history, tier scoring.Tier) (median, error) {
	day := dayOf(r.asOf)
	applies := func(m median) bool {
		return m.Day == day && m.Tier == tier && (m.Class == "" || m.Class == r.capability.Class)
	}
	if i := slices.IndexFunc(r.medians, applies); i >= 0 {
		return r.medians[i], nil
	}
	if err := takeMedians(ctx, tx, day, tier); err != nil {
		return median{}, err
	}
	return postgres.One[median](ctx, tx, `
		SELECT day::text, tier, class, median_ms AS ms, hash FROM class_medians
		WHERE day = $1 AND tier = $2 AND class IN ('', $3) ORDER BY class DESC`, day, tier, r.capability.Class)
}

// takeMedians lists the whole tier, and each class that is large enough, at one
// point in the log, so that a stranger can check who belongs on each list.
func takeMedians(ctx context.Context, tx pgx.Tx, day string, tier scoring.Tier) error {
	if err := postgres.Lock(ctx, tx, postgres.LockClassMedians); err != nil {
		return err
	}
	taken, err := postgres.Value[bool](ctx, tx, `SELECT EXISTS (SELECT FROM class_medians WHERE day = $1 AND tier = $2)`, day, tier)
	if taken || err != nil {
		return err
	}
	rated, err := postgres.One[struct {
		LogSize        int64
		Classes, Cards []string
		P95s           []float64
	}](ctx, tx, `
		SELECT (SELECT coalesce(max(position) + 1, 0) FROM log) AS log_size,
		       array_agg(card_class) AS classes, array_agg(card_hash) AS cards, array_agg(p95_ms) AS p95s
		FROM (SELECT card_class, card_hash, p95_ms FROM standings WHERE tier = $1 AND composite IS NOT NULL AND p95_ms IS NOT NULL
		      ORDER BY p95_ms, card_hash COLLATE "C") rated`, tier)
	if err != nil {
		return err
	}
	whole := scorecard.Class{Schema: scorecard.ClassSchema, Day: day, Tier: tier, LogSize: rated.LogSize, Members: []scorecard.Member{}}
	byClass := map[string][]scorecard.Member{}
	for n, class := range rated.Classes {
		member := scorecard.Member{Card: rated.Cards[n], P95MS: rated.P95s[n]}
		whole.Members = append(whole.Members, member)
		byClass[class] = append(byClass[class], member)
	}
	for class, members := range byClass {
		if len(members) < scorecard.SmallestClass || class == "" {
			continue
		}
		list := whole
		list.Class, list.Members = &class, members
		if err := keepClass(ctx, tx, list); err != nil {
			return err
		}
	}
	return keepClass(ctx, tx, whole)
}

func keepClass(ctx context.Context, tx pgx.Tx, list scorecard.Class) error {
	hash, err := evidence.PutPublic(ctx, tx, list)
	if err != nil {
		return err
	}
	var ms *float64
	if median, ok := list.Median(); ok {
		ms = &median
	}
	_, err = tx.Exec(ctx, `INSERT INTO class_medians (day, tier, class, median_ms, hash) VALUES ($1, $2, coalesce($3, ''), $4, $5)`,
		list.Day, list.Tier, list.Class, ms, hash)
	return err
}
