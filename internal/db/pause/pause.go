// Package pause stops and restarts all signing, in every process that shares a
// database. It needs no key.
//
// Whatever signs does so inside a transaction that has called Hold, so once Set
// has returned, nothing more is signed. A signature made before then stays good
// for up to ten minutes.
package pause

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/instance"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Set pauses or resumes, after waiting for any signature that is under way. It
// reports whether that was a change.
func Set(ctx context.Context, q postgres.Querier, paused bool) (changed bool, err error) {
	return instance.SetPaused(ctx, q, paused)
}

// Paused reports whether signing is stopped.
func Paused(ctx context.Context, q postgres.Querier) (paused bool, err error) {
	return postgres.Value[bool](ctx, q, `SELECT paused FROM instance`)
}

// Hold is Paused for a signer: the answer stays true until the transaction ends.
// Signers take turns at it, which also makes their caps exact.
func Hold(ctx context.Context, tx pgx.Tx) (paused bool, err error) {
	return postgres.Value[bool](ctx, tx, `SELECT paused FROM instance FOR UPDATE`)
}
