package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// LockName names an advisory lock. Releases that share a database must agree on the names, so never change one.
type LockName string

// Teppi's locks. Work that needs several takes them in this order, so that two processes cannot deadlock.
const (
	LockWalletUpkeep   LockName = "wallet upkeep"
	LockReconciliation LockName = "reconciliation"
	LockWalletPool     LockName = "wallet pool"
	LockSigningKeys    LockName = "signing keys"
	LockListings       LockName = "listings"
	LockLookups        LockName = "asked"
	LockDispatch       LockName = "dispatch"
	LockRescue         LockName = "lost jobs"
	LockWatchers       LockName = "watchers"
	LockCorrections    LockName = "corrections"
	LockWithholding    LockName = "withholding"
	LockEvidenceBucket LockName = "evidence bucket"
	LockCounterProbes  LockName = "counter-probes"
	// LockCards is for one capability id. Take several in the order of their ids.
	LockCards        LockName = "cards of"
	LockClassMedians LockName = "class medians"
	LockLog          LockName = "log"
)

// Assay's locks, in their order. Each comment says what to pass to For.
const (
	LockAssayQueue    LockName = "migrate" // the job queue's schema
	LockAssaySchedule LockName = "assay schedule"
	LockAssayRuns     LockName = "assay runs"
	LockAssayPost     LockName = "assay post"    // the poster
	LockAssayWallet   LockName = "assay wallet"  // the wallet's address
	LockAssayBatches  LockName = "assay batches" // the host
	LockAssayLimit    LockName = "assay limit"   // the host, and then the kind of request
	LockAssayReplies  LockName = "assay replies" // the notice's id
	LockAssayAlerts   LockName = "assay alerts"
)

const lockSQL = `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`

// For narrows a lock to one thing, such as one endpoint.
func (n LockName) For(key string) LockName { return n + " " + LockName(key) }

// Lock waits for a lock, and holds it until the transaction ends.
func Lock(ctx context.Context, tx pgx.Tx, name LockName) error {
	_, err := tx.Exec(ctx, lockSQL, name)
	return err
}

// QueueLock is Lock as part of a batch.
func QueueLock(batch *pgx.Batch, name LockName) { batch.Queue(lockSQL, name) }

// TryLock takes a lock only if it is free, and reports whether it was.
func TryLock(ctx context.Context, tx pgx.Tx, name LockName) (bool, error) {
	return Value[bool](ctx, tx, `SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))`, name)
}

// Locked runs work in a transaction that holds a lock.
func Locked(ctx context.Context, db *pgxpool.Pool, name LockName, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if err := Lock(ctx, tx, name); err != nil {
			return err
		}
		return work(tx)
	})
}

// LockMigrations waits for the lock that comes before all others, and holds it until the connection closes.
func LockMigrations(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('teppi migrations'))`)
	return err
}
