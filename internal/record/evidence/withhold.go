package evidence

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// awaited holds for evidence that a probe under way will be judged on.
const awaited = `EXISTS (SELECT FROM probes WHERE state <> 'done' AND strpos(observation::text, evidence.hash) > 0)`

// kept holds for evidence whose bytes can be read, in either place.
const kept = `(evidence.gone IS NULL OR evidence.needed_at IS NOT NULL)`

// Withhold drops the bytes and keeps the reason. It reports whether the bytes
// must first stay, unserved, for a probe under way. An object in a bucket is not
// read again, and is left for Erase.
func Withhold(ctx context.Context, q postgres.Querier, hash, reason string) (lingers bool, err error) {
	err = q.QueryRow(ctx, `
		INSERT INTO evidence (hash, public, gone) VALUES ($1, true, $2)
		ON CONFLICT (hash) DO UPDATE SET public = true, gone = $2,
			zstd = CASE WHEN `+awaited+` THEN evidence.zstd END,
			needed_at = CASE WHEN `+kept+` AND `+awaited+` THEN now() END
		RETURNING needed_at IS NOT NULL`, hash, reason).Scan(&lingers)
	return lingers, err
}

// Sweep drops the withheld bytes that no probe needs any more. A probe names its
// transcripts some minutes after it stores them, so they are left for an hour.
func Sweep(ctx context.Context, q postgres.Querier) error {
	_, err := q.Exec(ctx, `
		UPDATE evidence SET zstd = NULL, needed_at = NULL WHERE needed_at < now() - interval '1 hour' AND NOT `+awaited)
	return err
}
