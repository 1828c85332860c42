package catalog

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Hold is a time in which no probe of a seller starts.
type Hold struct {
	Seller string
	Until  time.Time
	// Because is a whole sentence. It is public, and holds none of the seller's text.
	Because string
}

// Holds returns the holds that have not ended, the longest first: those of one seller, or of all if seller is empty.
func Holds(ctx context.Context, q postgres.Querier, seller string, now time.Time) ([]Hold, error) {
	return postgres.All[Hold](ctx, q, `
		SELECT seller, held_until AS until, held_because AS because FROM sellers
		WHERE held_until > $2 AND (seller = $1 OR $1 = '') ORDER BY held_until DESC, seller`, seller, now)
}

// QueueHold starts a hold, unless the seller has one that lasts longer.
func QueueHold(batch *pgx.Batch, h Hold) {
	batch.Queue(`
		UPDATE sellers SET held_until = $2, held_because = $3, next_slot_at = greatest(next_slot_at, $2)
		WHERE seller = $1 AND (held_until >= $2) IS NOT TRUE`, h.Seller, h.Until, h.Because)
}

// QueueKept counts stored bytes against a seller's daily allowance, which is in megabytes. Once that is spent, the seller is
// held until midnight UTC. A probe that is under way still keeps all that it gets.
func QueueKept(batch *pgx.Batch, seller string, bytes, allowanceMB int, now time.Time) {
	if bytes == 0 {
		return
	}
	const day = 24 * time.Hour
	today := now.UTC().Truncate(day)
	batch.Queue(`UPDATE sellers SET bytes_kept = CASE WHEN bytes_day = $2 THEN bytes_kept ELSE 0 END + $3, bytes_day = $2 WHERE seller = $1`,
		seller, today, bytes)
	because := fmt.Sprintf("Its probes have stored the %d MB that Teppi keeps of one seller in a day.", allowanceMB)
	batch.Queue(`
		UPDATE sellers SET held_until = $2, held_because = $3, next_slot_at = greatest(next_slot_at, $2)
		WHERE seller = $1 AND (held_until >= $2) IS NOT TRUE AND bytes_kept >= $4`, seller, today.Add(day), because, int64(allowanceMB)*1e6)
}
