package evidence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	moveEvery = time.Minute
	// A round is one commit. It stops at either limit, which bounds its memory.
	roundObjects = 256
	roundBytes   = 32 << 20
	sideBySide   = 16
)

// Rows are locked in the order that Publish takes them in.
const lockedInOrder = `key = ANY (ARRAY(SELECT key FROM evidence WHERE ` + given + ` ORDER BY key FOR NO KEY UPDATE))`

// assayBundles lists the evidence of an Assay verifier that shares the database. Assay cannot read a bucket.
const assayBundles = `(SELECT hash_key(evidence) FROM assay_runs)`

// Moved is what a move has committed so far.
type Moved struct {
	Objects int   `json:"objects"`
	Bytes   int64 `json:"bytes"`
	// Erased counts the withheld objects that were deleted from the bucket.
	Erased int `json:"erased"`
	// Returned counts the Assay bundles that a move to the bucket found there, and brought back.
	Returned int `json:"returned"`
	// Damaged lists what the bucket has lost or altered, and so could not come back.
	Damaged []string `json:"damaged"`
}

type object struct {
	Hash   string
	Packed []byte
}

// Register adds the job that keeps moving new evidence to the bucket, if there is one.
func (b *Bucket) Register(workers *river.Workers, db *pgxpool.Pool) []*river.PeriodicJob {
	if b == nil {
		return nil
	}
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[jobs.MoveEvidence]) error {
		// A long backlog is left to the next job.
		turn, cancel := context.WithTimeout(ctx, 9*moveEvery)
		defer cancel()
		if moved, err := b.Fill(turn, db, func(Moved) {}); moved.Objects == 0 || turn.Err() == nil {
			return err
		}
		return nil
	}))
	return []*river.PeriodicJob{jobs.Every(moveEvery, jobs.MoveEvidence{})}
}

// Fill moves all that may move from the database to the bucket, and deletes what
// has been withheld. A row gives its bytes up only after the bucket has given them
// back, so it can be stopped at any point, and run again, or beside another.
// Assay's bundles may not move, and any that are in the bucket come back.
func (b *Bucket) Fill(ctx context.Context, db *pgxpool.Pool, progress func(Moved)) (Moved, error) {
	total := Moved{Damaged: []string{}}
	if err := b.check(ctx, db); err != nil {
		return total, err
	}
	var err error
	if total.Erased, err = b.Erase(ctx, db); err != nil {
		return total, err
	}
	back := Moved{Damaged: []string{}}
	err = b.bringBack(ctx, db, `key IN `+assayBundles, &back, func(Moved) {})
	total.Returned, total.Damaged = back.Objects, back.Damaged
	if err != nil {
		return total, err
	}
	err = rounds(ctx, db, &total, progress, func(tx pgx.Tx) ([]object, bool, error) {
		due, err := postgres.All[object](ctx, tx, `
			SELECT hash_text(key) AS hash, zstd AS packed FROM (
				SELECT key, zstd, sum(length(zstd)) OVER (ROWS UNBOUNDED PRECEDING) - length(zstd) AS before
				FROM evidence WHERE place = 'database' AND gone IS NULL AND key NOT IN `+assayBundles+` LIMIT $1) some_rows
			WHERE before < $2`, roundObjects, roundBytes)
		if err != nil {
			return nil, false, err
		}
		if err := each(ctx, due, func(ctx context.Context, o *object) error { return b.put(ctx, o.Hash, o.Packed) }); err != nil {
			return nil, false, err
		}
		hashes, _ := columnsOf(due)
		// What was withheld meanwhile stays marked for Erase.
		_, err = tx.Exec(ctx, `UPDATE evidence SET place = 'bucket', zstd = NULL WHERE gone IS NULL AND `+lockedInOrder, hashes)
		return due, len(due) > 0, err
	})
	return total, err
}

// Drain copies everything in the bucket back to the database. It deletes no object.
func (b *Bucket) Drain(ctx context.Context, db *pgxpool.Pool, progress func(Moved)) (Moved, error) {
	total := Moved{Damaged: []string{}}
	if b == nil {
		return total, ErrNoBucket
	}
	var err error
	if total.Erased, err = b.Erase(ctx, db); err != nil {
		return total, err
	}
	err = b.bringBack(ctx, db, `true`, &total, progress)
	return total, err
}

// bringBack copies to the database the objects whose rows meet an SQL condition.
func (b *Bucket) bringBack(ctx context.Context, db *pgxpool.Pool, which string, total *Moved, progress func(Moved)) error {
	return rounds(ctx, db, total, progress, func(tx pgx.Tx) ([]object, bool, error) {
		// Sizes are not known beforehand, so rounds are short.
		due, err := postgres.All[object](ctx, tx, `
			SELECT hash_text(key) AS hash, NULL::bytea AS packed FROM evidence WHERE place = 'bucket' AND `+kept+` AND `+which+`
			AND hash_text(key) <> ALL ($1) LIMIT $2`,
			total.Damaged, sideBySide)
		if err != nil {
			return nil, false, err
		}
		if err := each(ctx, due, func(ctx context.Context, o *object) (err error) {
			if o.Packed, err = b.getSound(ctx, o.Hash); errors.Is(err, ErrDamaged) {
				return nil
			}
			return err
		}); err != nil {
			return nil, false, err
		}
		sound := slices.DeleteFunc(slices.Clone(due), func(o object) bool {
			if o.Packed == nil {
				total.Damaged = append(total.Damaged, o.Hash)
			}
			return o.Packed == nil
		})
		hashes, packed := columnsOf(sound)
		_, err = tx.Exec(ctx, `
			UPDATE evidence SET place = 'database', zstd = ($2::bytea[])[array_position($1::text[], hash_text(key))]
			WHERE `+kept+` AND `+lockedInOrder, hashes, packed)
		return sound, len(due) > 0, err
	})
}

// Erase deletes the objects of withheld evidence. That includes rows that never
// moved, since a move that was cut short may have left their objects behind.
func (b *Bucket) Erase(ctx context.Context, db *pgxpool.Pool) (erased int, err error) {
	if b == nil {
		return 0, nil
	}
	err = postgres.Locked(ctx, db, postgres.LockEvidenceBucket, func(tx pgx.Tx) error {
		due, err := postgres.Column[string](ctx, tx, `
			SELECT hash_text(key) FROM evidence WHERE gone IS NOT NULL AND needed_at IS NULL AND place IN ('database', 'bucket')`)
		if err != nil {
			return err
		}
		if err := each(ctx, due, func(ctx context.Context, hash *string) error { return b.remove(ctx, *hash) }); err != nil {
			return err
		}
		erased = len(due)
		_, err = tx.Exec(ctx, `UPDATE evidence SET place = 'erased' WHERE `+lockedInOrder, due)
		return err
	})
	return erased, err
}

// check makes sure that this is the bucket to which earlier evidence was moved,
// so that a changed setting can't spread the record over two.
func (b *Bucket) check(ctx context.Context, q postgres.Querier) error {
	if b == nil {
		return ErrNoBucket
	}
	sample, err := postgres.Column[string](ctx, q, `
		SELECT hash_text(key) FROM evidence WHERE place = 'bucket' AND gone IS NULL LIMIT $1`, sideBySide)
	for _, hash := range sample {
		if _, err = b.getSound(ctx, hash); !errors.Is(err, ErrDamaged) {
			return err
		}
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("the evidence that was moved before is not there, so check [evidence] in the settings: %w", err)
	}
	return err
}

// NeedsBucket reports whether any evidence lies in a bucket.
func NeedsBucket(ctx context.Context, q postgres.Querier) (needs bool, err error) {
	return postgres.Value[bool](ctx, q, `SELECT EXISTS (SELECT FROM evidence WHERE place = 'bucket')`)
}

func (b *Bucket) getSound(ctx context.Context, hash string) ([]byte, error) {
	packed, err := b.get(ctx, hash)
	if err == nil {
		_, err = chain{{Hash: hash, Zstd: packed}}.unpack()
	}
	if err != nil {
		return nil, err
	}
	return packed, nil
}

// round moves some objects in one transaction, and reports whether it found any to move.
type round func(pgx.Tx) (done []object, more bool, err error)

// rounds commits round after round, until one finds nothing to do. The lock keeps an upload from crossing a deletion.
// No row is locked while the bucket is asked, so a slow bucket holds up nothing else.
func rounds(ctx context.Context, db *pgxpool.Pool, total *Moved, progress func(Moved), next round) error {
	for more := true; more; progress(*total) {
		var done []object
		if err := postgres.Locked(ctx, db, postgres.LockEvidenceBucket, func(tx pgx.Tx) (err error) {
			done, more, err = next(tx)
			return err
		}); err != nil {
			return err
		}
		for _, o := range done {
			total.Objects, total.Bytes = total.Objects+1, total.Bytes+int64(len(o.Packed))
		}
	}
	return nil
}

func each[T any](ctx context.Context, all []T, do func(context.Context, *T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i := range all {
		group.Go(func() error { return do(ctx, &all[i]) })
	}
	return group.Wait()
}

func columnsOf(objects []object) (hashes []string, packed [][]byte) {
	for _, o := range objects {
		hashes = append(hashes, o.Hash)
		packed = append(packed, o.Packed)
	}
	return hashes, packed
}
