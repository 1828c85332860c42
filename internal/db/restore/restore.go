// Package restore notices that the database is behind what was signed from it, as after the restore of an older backup.
//
// A file in the data folder keeps the last checkpoint and the last payment. It is copied from committed rows, so a crash can
// leave it behind a healthy database but never ahead of one. Whatever signs asks Behind in its own transaction, and calls
// Guard.Save after the commit. The first process to notice tells the others through the database, so their folders may differ.
package restore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Slack allows for a signature that was under way when signing stopped, and for the clocks of several workers.
const Slack = time.Minute

// marks say how far the database had come. Every database has come as far as the zero value.
type marks struct {
	// Payment is a receipt's payload hash or a transfer's nonce.
	Payment    string    `json:"payment"`
	SignedAt   time.Time `json:"signed_at"`
	Checkpoint string    `json:"checkpoint"`
	Size       int64     `json:"size"`
	// Edge is a hash of the log's first Size leaves, which SQL can recompute.
	Edge string `json:"edge"`
}

// compare has one row, which says what the database lacks. A payment that a reconciliation has
// accounted for is not lacking, and nor is a checkpoint of a log that has been replaced, even if the database has lost its name.
//
// OFFSET 0 hides the marks from the planner, which would otherwise plan the query anew for each payment.
// In the first two tests it keeps Postgres from reading the whole table into a hash.
const compare = `
	SELECT m.payment <> '' AND NOT EXISTS (SELECT FROM receipts WHERE payload_hash = m.payment OFFSET 0)
	       AND NOT EXISTS (SELECT FROM transfers WHERE nonce = m.payment OFFSET 0)
	       AND NOT EXISTS (SELECT FROM reconciliations WHERE finished_at IS NOT NULL AND stopped_at >= m.signed_at) AS lost_payment,
	       m.size > 0 AND NOT EXISTS (
	           SELECT FROM log_names n, log_name newest WHERE n.name = m.log
	           AND (n.generation < newest.generation OR encode(log_edge(m.size), 'hex') = m.edge))
	       AND NOT EXISTS (
	           SELECT FROM reconciliations WHERE finished_at IS NOT NULL AND split_part(lost_checkpoint, E'\n', 1) = m.log) AS lost_leaves,
	       m.payment = '' AND m.size = 0 AND EXISTS (SELECT FROM last_payment WHERE table_oid <> tableoid) AS unvouched,
	       EXISTS (SELECT FROM reconciliations WHERE finished_at IS NULL) AS stopped
	FROM (SELECT $1::text, $2::timestamptz, split_part($3::text, E'\n', 1), $4::bigint, $5::text OFFSET 0)
	     m (payment, signed_at, log, size, edge)`

func (m marks) arguments() []any {
	return []any{m.Payment, m.SignedAt.Add(-Slack), m.Checkpoint, m.Size, m.Edge}
}

// Standing is how the database compares with what is known to have been signed.
type Standing struct {
	LostPayment, LostLeaves bool
	// Unvouched means that the database came from a dump, and that there is no file to compare it with.
	Unvouched bool
	// Stopped means that some process has noticed a loss, or that teppi reconcile has begun.
	Stopped bool
}

// Behind reports whether nothing may be signed.
func (s Standing) Behind() bool { return s != Standing{} }

func (s Standing) suspect() bool { return s.LostPayment || s.LostLeaves || s.Unvouched }

// QueueCheck is Behind as part of a batch.
func QueueCheck(ctx context.Context, batch *pgx.Batch, into *Standing) {
	postgres.QueueOne(batch, into, compare, From(ctx).known().arguments()...)
}

// Behind reports whether nothing may be signed. With no Guard in the context, it goes by what other processes have noticed.
func Behind(ctx context.Context, q postgres.Querier) (bool, error) {
	s, err := postgres.One[Standing](ctx, q, compare, From(ctx).known().arguments()...)
	return s.Behind(), err
}

// Reconciliation is the repair of one restore.
type Reconciliation struct {
	ID int64
	// StoppedAt is when signing stopped.
	StoppedAt time.Time
	// Noticed means that a process saw the loss in its file, which was therefore newer than the backup.
	Noticed bool
	// LostCheckpoint is the largest known checkpoint that the log does not extend, or empty.
	LostCheckpoint string
}

// Stop ends signing in every process until Finish. It returns the reconciliation that is under way, if there is one already.
func Stop(ctx context.Context, q postgres.Querier, now time.Time) (Reconciliation, error) {
	return stop(ctx, q, now, marks{})
}

func stop(ctx context.Context, q postgres.Querier, now time.Time, lost marks) (Reconciliation, error) {
	return postgres.One[Reconciliation](ctx, q, `
		INSERT INTO reconciliations AS r (stopped_at, lost_checkpoint, lost_size, noticed)
		VALUES (greatest($1::timestamptz, $2::timestamptz), nullif($3, ''), $4, $5)
		ON CONFLICT ((true)) WHERE finished_at IS NULL DO UPDATE SET
			stopped_at = greatest(r.stopped_at, $2), lost_size = greatest(r.lost_size, $4), noticed = r.noticed OR $5,
			lost_checkpoint = CASE WHEN $4 > r.lost_size THEN $3 ELSE r.lost_checkpoint END
		RETURNING id, stopped_at, noticed, coalesce(lost_checkpoint, '') AS lost_checkpoint`,
		now, lost.SignedAt, lost.Checkpoint, lost.Size, lost != marks{})
}

// Redate moves the stop of the reconciliation that is under way back to now, if it lies in the future.
func Redate(ctx context.Context, q postgres.Querier, now time.Time) error {
	_, err := q.Exec(ctx, `UPDATE reconciliations SET stopped_at = $1 WHERE finished_at IS NULL AND stopped_at > $1`, now)
	return err
}

// Finish lets signing begin again. It reports false if the reconciliation has changed since it was read.
//
// The reconciliation takes the place of the last payment, so that restoring the same backup again is noticed too.
func Finish(ctx context.Context, tx pgx.Tx, r Reconciliation, now time.Time) (bool, error) {
	if err := postgres.Lock(ctx, tx, postgres.LockReconciliation); err != nil {
		return false, err
	}
	tag, err := tx.Exec(ctx, `
		WITH finished AS (
			UPDATE reconciliations SET finished_at = $4
			WHERE id = $1 AND stopped_at = $2 AND coalesce(lost_checkpoint, '') = $3 AND finished_at IS NULL RETURNING stopped_at)
		UPDATE last_payment p SET id = 'reconciliation', signed_at = stopped_at, table_oid = p.tableoid FROM finished`,
		r.ID, r.StoppedAt, r.LostCheckpoint, now)
	return tag.RowsAffected() == 1, err
}
