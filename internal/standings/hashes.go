package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// mostByHash bounds the documents that one short hash or one transaction can stand for.
const mostByHash = 20

const leafColumns = `l.position, l.kind, coalesce(l.capability_id, '') AS capability_id, coalesce(l.tier::text, '') AS tier, l.hash`

// LeavesByHash lists the documents in the public log whose hash starts with these hex digits, which are in lower case.
func LeavesByHash(ctx context.Context, db postgres.Querier, digits string) ([]logdoc.Leaf, error) {
	return postgres.All[logdoc.Leaf](ctx, db, `
		SELECT `+leafColumns+` FROM log l WHERE hash >= $1 AND hash < $1 || 'g' AND starts_with(hash, $1) ORDER BY hash LIMIT $2`,
		"sha256:"+digits, mostByHash)
}

// LeavesByTransaction lists the published probe results that a transaction paid for or refunded.
func LeavesByTransaction(ctx context.Context, db postgres.Querier, transaction string) ([]logdoc.Leaf, error) {
	return postgres.All[logdoc.Leaf](ctx, db, `
		SELECT `+leafColumns+` FROM log l WHERE hash IN (
			SELECT hash FROM entries WHERE settlement_tx = $1
			UNION ALL SELECT e.hash FROM refunds r JOIN entries e USING (probe_id) WHERE r.transaction = $1 AND e.settlement_tx IS NOT NULL)
		ORDER BY position LIMIT $2`, transaction, mostByHash)
}
