package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Extra is a probe outside the schedule. It waits for its seller's turn, behind the scheduled ones.
type Extra struct {
	Trigger judge.Trigger
	// MayPay lets it pay, by the usual rules.
	MayPay bool
	DueAt  time.Time
	// Times is how many such probes are made, one after another. 0 means 1.
	Times int
}

// QueueExtraProbes asks for an extra probe of each endpoint. If one of the same kind is waiting, the two become one.
func QueueExtraProbes(batch *pgx.Batch, ids []string, x Extra) {
	batch.Queue(`
		INSERT INTO extra_probes AS x (capability_id, trigger, may_pay, due_at, at_random, times)
		SELECT id, $2, $3, $4, false, $5 FROM capabilities WHERE id = ANY ($1) AND status = 'active' ORDER BY id
		ON CONFLICT (capability_id, trigger, may_pay) DO UPDATE SET times = greatest(x.times, EXCLUDED.times)`,
		ids, x.Trigger, x.MayPay, x.DueAt, max(1, x.Times))
}

// QueueNoFollowUp takes back an endpoint's follow-up, if one is waiting.
func QueueNoFollowUp(batch *pgx.Batch, id string) {
	batch.Queue(`DELETE FROM extra_probes WHERE capability_id = $1 AND trigger = $2`, id, judge.FollowUp)
}

// DropPaidExtraProbes takes back the extra probes that may pay, and were due by the given time. A restored
// backup lists them as waiting, although they may have been paid since.
func DropPaidExtraProbes(ctx context.Context, q postgres.Querier, dueBy time.Time) error {
	_, err := q.Exec(ctx, `DELETE FROM extra_probes WHERE may_pay AND due_at <= $1`, dueBy)
	return err
}

// StartingExtra is an extra probe whose time and turn have come.
type StartingExtra struct {
	CapabilityID, Seller string
	Trigger              judge.Trigger
	MayPay               bool
}

// TakeExtraProbes returns at most one due probe for each seller that is free. The caller holds postgres.LockDispatch, and starts them.
// A seller can bring rechecks and confirmations about, so those are dropped once it has stored mostBytes today.
func TakeExtraProbes(ctx context.Context, tx pgx.Tx, now time.Time, limit int, mostBytes int64) ([]StartingExtra, error) {
	return postgres.All[StartingExtra](ctx, tx, `
		WITH turns AS (
			SELECT DISTINCT ON (c.seller) x.capability_id, c.seller, x.trigger, x.may_pay, x.times,
				x.trigger IN ('recheck', 'confirmation') AND s.bytes_day = $3 AND s.bytes_kept >= $4 AS dropped
			FROM extra_probes x JOIN capabilities c ON c.id = x.capability_id JOIN sellers s USING (seller)
			WHERE x.due_at <= $1 AND NOT x.at_random AND s.next_slot_at <= $1 AND (SELECT offline_until FROM instance) <= $1
			ORDER BY c.seller, x.trigger IN ('import', 'watch'), x.due_at LIMIT $2),
		finished AS (
			DELETE FROM extra_probes x USING turns t
			WHERE (x.capability_id, x.trigger, x.may_pay) = (t.capability_id, t.trigger, t.may_pay) AND t.times <= 1),
		counted_down AS (
			UPDATE extra_probes x SET times = x.times - 1, due_at = $1 FROM turns t
			WHERE (x.capability_id, x.trigger, x.may_pay) = (t.capability_id, t.trigger, t.may_pay) AND t.times > 1)
		SELECT capability_id, seller, trigger, may_pay FROM turns WHERE dropped IS NOT TRUE`, now, limit, now.UTC(), mostBytes)
}

// PlaceRechecks puts each paid recheck that has no time yet at a random one within this long of being asked for.
func PlaceRechecks(ctx context.Context, tx pgx.Tx, within time.Duration) error {
	// A version 4 UUID comes from the server's strong source of randomness, which random() does not.
	_, err := tx.Exec(ctx, `
		UPDATE extra_probes SET at_random = false,
			due_at = due_at + $1::interval * (('x' || left(gen_random_uuid()::text, 7))::bit(28)::int / 2::float8 ^ 28)
		WHERE at_random`, within)
	return err
}

// The least time between two rechecks of one endpoint, for all callers together.
const (
	UnpaidRecheckGap = 10 * time.Minute
	PaidRecheckGap   = 24 * time.Hour
)

// GrantRecheck asks for an unpaid recheck now, or for a paid one soon. It reports false if there was one too lately.
func GrantRecheck(ctx context.Context, q postgres.Querier, id string, paid bool, now time.Time) (bool, error) {
	gap := UnpaidRecheckGap
	if paid {
		gap = PaidRecheckGap
	}
	return postgres.Value[bool](ctx, q, `
		WITH granted AS (
			INSERT INTO rechecks AS r (capability_id, may_pay, granted_at) VALUES ($1, $2, $3)
			ON CONFLICT (capability_id, may_pay) DO UPDATE SET granted_at = $3 WHERE r.granted_at <= $4 RETURNING capability_id),
		queued AS (
			INSERT INTO extra_probes (capability_id, trigger, may_pay, due_at, at_random, times)
			SELECT capability_id, $5, $2, $3, $2, 1 FROM granted ON CONFLICT DO NOTHING)
		SELECT EXISTS (SELECT FROM granted)`, id, paid, now, now.Add(-gap), judge.Recheck)
}
