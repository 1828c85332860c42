package evidence

import (
	"context"
	"slices"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Awaited lists the evidence on which the probes under way will be judged.
type Awaited func(context.Context, postgres.Querier) ([]string, error)

// kept holds for evidence whose bytes can be read, in either place.
const kept = `(evidence.gone IS NULL OR evidence.needed_at IS NOT NULL)`

// Withhold drops the bytes and keeps the reason. It reports whether the bytes
// must first stay, unserved, for a probe under way. An object in a bucket is not
// read again, and is left for Erase.
func Withhold(ctx context.Context, q postgres.Querier, hash, reason string, awaited Awaited) (lingers bool, err error) {
	// In a transaction, the lock makes a probe that stores these bytes commit either before the list is read, or after they are gone.
	if _, err := q.Exec(ctx, `SELECT FROM evidence WHERE key = hash_key($1) FOR NO KEY UPDATE`, hash); err != nil {
		return false, err
	}
	needed, err := awaited(ctx, q)
	if err != nil {
		return false, err
	}
	return postgres.Value[bool](ctx, q, `
		INSERT INTO evidence (key, public, gone) VALUES (hash_key($1), true, $2)
		ON CONFLICT (key) DO UPDATE SET public = true, gone = $2,
			zstd = CASE WHEN $3 THEN evidence.zstd END, needed_at = CASE WHEN $3 AND `+kept+` THEN now() END
		RETURNING needed_at IS NOT NULL`, hash, reason, slices.Contains(needed, hash))
}

// IsWithheld reports whether the bytes with this hash are withheld.
func IsWithheld(ctx context.Context, q postgres.Querier, hash string) (bool, error) {
	return postgres.Value[bool](ctx, q, `SELECT EXISTS (SELECT FROM evidence WHERE key = hash_key($1) AND gone IS NOT NULL)`, hash)
}

// Sweep drops the withheld bytes that no probe needs any more. A probe names its
// transcripts some minutes after it stores them, so they are left for an hour.
func Sweep(ctx context.Context, q postgres.Querier, awaited Awaited) error {
	const old = `needed_at < now() - interval '1 hour'`
	if found, err := postgres.Value[bool](ctx, q, `SELECT EXISTS (SELECT FROM evidence WHERE `+old+`)`); !found {
		return err
	}
	needed, err := awaited(ctx, q)
	if err != nil {
		return err
	}
	_, err = q.Exec(ctx, `UPDATE evidence SET zstd = NULL, needed_at = NULL WHERE `+old+` AND NOT `+given, needed)
	return err
}
