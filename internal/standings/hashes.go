package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// mostByHash bounds the documents that one short hash or one transaction can stand for.
const mostByHash = 20

const leafColumns = `l.position, l.kind, coalesce(l.capability_id, '') AS capability_id, coalesce(l.tier::text, '') AS tier, l.hash`

// LeavesByHash lists the documents in the public log whose hash starts with these hex digits, at most 64 and in lower case.
func LeavesByHash(ctx context.Context, db postgres.Querier, digits string) ([]logdoc.Leaf, error) {
	return postgres.All[logdoc.Leaf](ctx, db, `
		SELECT `+leafColumns+` FROM evidence e JOIN log l ON l.hash = hash_text(e.key)
		WHERE e.key BETWEEN hash_key(rpad($1, 71, '0')) AND hash_key(rpad($1, 71, 'f')) ORDER BY e.key LIMIT $2`,
		"sha256:"+digits, mostByHash)
}

// LeavesByTransaction lists the published probe results that a transaction paid for or refunded.
func LeavesByTransaction(ctx context.Context, db postgres.Querier, transaction string) ([]logdoc.Leaf, error) {
	return postgres.All[logdoc.Leaf](ctx, db, `
		SELECT `+leafColumns+` FROM log l WHERE hash IN (
			SELECT hash FROM entries WHERE settlement_tx IS NOT NULL AND probe_id IN (
				SELECT probe_id FROM settlements WHERE transaction = $1 UNION ALL SELECT probe_id FROM refunds WHERE transaction = $1))
		ORDER BY position LIMIT $2`, transaction, mostByHash)
}
