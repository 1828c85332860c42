package outcomes

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

// ErrUnknown means that no probe has this id.
var ErrUnknown = errors.New("no such probe")

// Detail is all that is known of one probe.
type Detail struct {
	Probe
	Observation judge.Observation
	// Result is nil until the probe is judged, and if it made no result or that is withheld.
	Result    *judge.Entry
	Published bool
	// Payment is nil if none was signed.
	Payment *Payment
	Jobs    []Job
}

// Payment is a receipt, and the chain's final word on it.
type Payment struct {
	Network, PayTo        string
	Quote                 money.Amount
	OpenedAt, ValidBefore time.Time
	// ResolvedAt is nil while the payment is open. Until then, whoever holds its signature may be able to cash it.
	ResolvedAt  *time.Time
	Charged     money.Amount
	Transaction string
}

// Job is one of a probe's jobs that the queue still holds.
type Job struct {
	ID                     int64
	Kind, State, LastError string
}

// ReadDetail reads one probe.
func ReadDetail(ctx context.Context, q postgres.Querier, id string) (Detail, error) {
	found, err := readProbes(ctx, q, `WHERE p.id = $1`, id)
	if err != nil {
		return Detail{}, err
	}
	if len(found) == 0 {
		return Detail{}, ErrUnknown
	}
	d := Detail{Probe: found[0]}
	if err := d.readObservation(ctx, q); err != nil {
		return d, err
	}
	payments, err := postgres.All[Payment](ctx, q, `
		SELECT network, pay_to, quote, opened_at, valid_before, resolved_at, coalesce(s.amount, 0) AS charged,
		       coalesce(transaction, '') AS transaction
		FROM receipts LEFT JOIN settlements s USING (probe_id) WHERE probe_id = $1`, id)
	if err != nil {
		return d, err
	}
	if len(payments) > 0 {
		d.Payment = &payments[0]
	}
	d.Jobs, err = postgres.All[Job](ctx, q, `
		SELECT id, kind, state::text AS state, coalesce(errors[cardinality(errors)]->>'error', '') AS last_error
		FROM river_job WHERE args @> jsonb_build_object('probe_id', $1::text) ORDER BY id`, id)
	return d, err
}

// readObservation takes it from the probe's row, which gives it up to the result once there is one.
func (d *Detail) readObservation(ctx context.Context, q postgres.Querier) error {
	row, err := postgres.One[struct {
		Observation *judge.Observation
		Published   bool
	}](ctx, q, `SELECT observation, EXISTS (SELECT FROM published WHERE hash = $2) AS published FROM probes WHERE id = $1`, d.ID, d.Entry)
	if err != nil {
		return err
	}
	d.Published = row.Published
	if row.Observation != nil {
		d.Observation = *row.Observation
	}
	documents, err := evidence.GetAll(ctx, q, []string{d.Entry})
	if err != nil || documents[d.Entry] == nil {
		return err
	}
	if err := json.Unmarshal(documents[d.Entry], &d.Result); err != nil {
		return err
	}
	if row.Observation == nil {
		d.Observation = d.Result.Observed
	}
	return nil
}
