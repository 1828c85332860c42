package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// FreeCheckGap is the least time between two free checks of one seller.
	FreeCheckGap = time.Minute
	// callersToGoFirst is how many callers must ask about an endpoint before its free checks go ahead of its seller's others.
	callersToGoFirst = 2
	// longestIdle is how soon a seller with nothing due is looked at again, since it may have gained an endpoint.
	longestIdle = time.Hour
)

// PlanFreeChecks brings the list of endpoints to check in line with the catalog, and with what buyers ask about.
// A new endpoint's first check falls anywhere in the next period, so that a large catalog starts no burst.
func PlanFreeChecks(ctx context.Context, q postgres.Querier, every time.Duration, now time.Time) error {
	asked, err := interest.AskedAbout(ctx, q, callersToGoFirst, now)
	if err != nil {
		return err
	}
	// Each statement commits alone, and dispatch skips the rows that one has locked, so neither waits long for the other.
	if _, err := q.Exec(ctx, `
		WITH added AS (
			INSERT INTO free_checks (capability_id, seller, asked_about, checked_at)
			SELECT id, seller, false, $1::timestamptz - $2::interval * random() FROM capabilities c
			WHERE status = 'active' AND NOT EXISTS (SELECT FROM free_checks f WHERE f.capability_id = c.id)
			ORDER BY id ON CONFLICT DO NOTHING RETURNING seller)
		INSERT INTO free_check_turns (seller, next_at) SELECT DISTINCT seller, $1 FROM added ORDER BY seller ON CONFLICT DO NOTHING`,
		now, every); err != nil {
		return err
	}
	if _, err := q.Exec(ctx, `
		DELETE FROM free_checks f USING capabilities c WHERE c.id = f.capability_id AND c.status <> 'active'`); err != nil {
		return err
	}
	_, err = q.Exec(ctx, `
		UPDATE free_checks SET asked_about = NOT asked_about WHERE asked_about <> (capability_id IN (SELECT unnest($1::text[])))`, asked)
	return err
}

// FreeCheckRound says which free checks may start now.
type FreeCheckRound struct {
	Now   time.Time
	Every time.Duration
	// Limit is how many sellers are looked at.
	Limit int
	// A seller gets none if it has a scheduled probe before ProbesBefore, or has stored MostBytes today.
	ProbesBefore time.Time
	MostBytes    int64
	Rules        Rules
}

// freeCheckTurn is a seller that is free, with the endpoint that is next in its line, if it has any.
type freeCheckTurn struct {
	Seller          string
	MustWait        bool
	ID, Method, URL *string
	Sendable        bool
	ByHand          bool
	CheckedAt       *time.Time
}

// The cost of this grows with the sellers whose turn has come, and not with their endpoints.
const selectFreeCheckTurns = `
	SELECT t.seller, c.id, c.method, c.url, f.checked_at, coalesce(c.status = 'active', false) AS sendable,
	       coalesce(c.pay IS NOT NULL AND NOT c.asked, false) AS by_hand,
	       t.stored_enough OR t.seller IN (
	           SELECT seller FROM capabilities WHERE status = 'active' AND next_draw_at < $4
	           UNION ALL
	           SELECT seller FROM extra_probes JOIN capabilities ON id = capability_id WHERE trigger = 'confirmation' AND due_at < $5
	       ) AS must_wait
	FROM (
		SELECT t.seller, coalesce(s.bytes_day = $6 AND s.bytes_kept >= $7, false) AS stored_enough
		FROM free_check_turns t JOIN sellers s USING (seller)
		WHERE t.next_at <= $1 AND s.next_slot_at <= $1 AND (SELECT offline_until FROM instance) <= $1
		ORDER BY t.next_at LIMIT $3 FOR UPDATE OF t SKIP LOCKED) t
	LEFT JOIN LATERAL (
		SELECT f.capability_id, f.checked_at FROM (VALUES (true), (false)) line (asked_about), LATERAL (
			SELECT capability_id, checked_at FROM free_checks WHERE seller = t.seller AND asked_about = line.asked_about
			ORDER BY checked_at LIMIT 1 FOR UPDATE SKIP LOCKED) f
		ORDER BY line.asked_about AND f.checked_at <= $2 DESC, f.checked_at LIMIT 1) f ON true
	LEFT JOIN capabilities c ON c.id = f.capability_id`

// TakeFreeChecks returns at most one due endpoint for each seller that is free. The caller holds postgres.LockDispatch, and starts them.
func TakeFreeChecks(ctx context.Context, tx pgx.Tx, r FreeCheckRound) (ids, sellers []string, err error) {
	soonest := r.Now.Add(FreeCheckGap)
	turns, err := postgres.All[freeCheckTurn](ctx, tx, selectFreeCheckTurns,
		r.Now, r.Now.Add(-r.Every), r.Limit, r.ProbesBefore, soonest, r.Now.UTC(), r.MostBytes)
	if err != nil || len(turns) == 0 {
		return nil, nil, err
	}
	var passed, looked []string
	var nextAt []time.Time
	for _, t := range turns {
		next := soonest
		switch {
		case t.ID == nil:
			next = r.Now.Add(longestIdle)
		case t.CheckedAt.Add(r.Every).After(r.Now):
			next = r.Now.Add(min(t.CheckedAt.Add(r.Every).Sub(r.Now), longestIdle))
		case t.MustWait:
		case !t.Sendable || !t.ByHand && r.Rules.Denies(*t.Method, *t.URL):
			// Nothing is sent, so the seller keeps its turn.
			passed = append(passed, *t.ID)
			next = r.Now
		default:
			passed = append(passed, *t.ID)
			ids = append(ids, *t.ID)
			sellers = append(sellers, t.Seller)
		}
		looked = append(looked, t.Seller)
		nextAt = append(nextAt, next)
	}
	_, err = tx.Exec(ctx, `
		WITH passed AS (UPDATE free_checks SET checked_at = $1 WHERE capability_id = ANY ($2))
		UPDATE free_check_turns t SET next_at = n.at FROM unnest($3::text[], $4::timestamptz[]) n (seller, at) WHERE t.seller = n.seller`,
		r.Now, passed, looked, nextAt)
	return ids, sellers, err
}

// QueuePutOffFreeChecks keeps free checks away from a seller until the given time.
func QueuePutOffFreeChecks(batch *pgx.Batch, seller string, until time.Time) {
	batch.Queue(`UPDATE free_check_turns SET next_at = greatest(next_at, $2) WHERE seller = $1`, seller, until)
}
