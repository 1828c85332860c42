package catalog

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// QueueNextProbes sets the time of each endpoint's next scheduled probe.
func QueueNextProbes(batch *pgx.Batch, ids []string, times []time.Time) {
	batch.Queue(`
		UPDATE capabilities SET next_draw_at = ($2::timestamptz[])[array_position($1, id)] WHERE id = ANY ($1)`, ids, times)
}

// QueueLearned stores, as JSON, what the prober has learned of an endpoint. Beside the prober, only WantedFields reads it.
func QueueLearned[T any](batch *pgx.Batch, id string, learned T) {
	batch.Queue(`UPDATE capabilities SET learned = $2 WHERE id = $1`, id, learned)
}

// QueueReserveSellers keeps other probes away from each seller until the given time, or until it is released.
func QueueReserveSellers(batch *pgx.Batch, sellers []string, until time.Time) {
	batch.Queue(`UPDATE sellers SET next_slot_at = $2 WHERE seller = ANY ($1)`, sellers, until)
}

// Visit is how a probe found a seller.
type Visit struct {
	At time.Time
	// Answered and Silent are both false if no request was made, or if it failed on our side.
	Answered, Silent bool
	// Pause is how long the seller is left alone afterwards, unless it is on hold for longer.
	Pause time.Duration
}

// QueueReleaseSeller lets the next probe of an endpoint's seller begin after the pause, and notes whether the seller answered.
func QueueReleaseSeller(batch *pgx.Batch, c Capability, v Visit) {
	batch.Queue(`
		UPDATE sellers SET next_slot_at = greatest($2, held_until), pace = $7, turn_was_lent = false,
			answered_origin = CASE WHEN $3 THEN $5 ELSE answered_origin END,
			answered_at = CASE WHEN $3 THEN $6 WHEN NOT $4 THEN answered_at END
		WHERE seller = $1`, c.Seller(), v.At.Add(v.Pause), v.Answered, v.Silent, c.Origin(), v.At, v.Pause)
}
