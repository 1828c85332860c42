package counterprobe

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/dispute"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scoring"
)

// The allowances of disk, in bytes. A day is the last 24 hours.
const (
	leastCharge           = 4 << 10
	unprovenPerCapability = 2 << 20
	unprovenPerDay        = 16 << 20
	unprovenInAll         = 1 << 30
	provenPerSeller       = 8 << 20
	day                   = 24 * time.Hour
)

var errNoRoom = errors.New("the allowance is used up")

// answered is the entry that a filing answers.
type answered struct {
	CapabilityID   string
	Tier           scoring.Tier
	Origin, Seller string
}

// File publishes a filing, unless it has been already, and queues a search for its proof.
func (o Options) File(ctx context.Context, queue *jobs.Client, body []byte) (logdoc.Filed, error) {
	f, err := parse(body)
	if err != nil {
		return logdoc.Filed{}, err
	}
	// An entry that is held back is as unknown here as anywhere.
	to, err := postgres.One[answered](ctx, o.DB, `
		SELECT e.capability_id, e.tier, c.origin, c.seller FROM published e JOIN capabilities c ON c.id = e.capability_id
		WHERE e.hash = $1`, f.answers)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return logdoc.Filed{}, refuse(Unknown, "answers: no published probe result has the hash %s; %s", f.answers, dispute.WhereResultsAre)
	case err != nil:
		return logdoc.Filed{}, err
	case f.capabilityID != to.CapabilityID:
		return logdoc.Filed{}, refuse(Invalid, "entry: its capability_id must be %s, as in the probe result that it answers", to.CapabilityID)
	}

	filed := logdoc.Filed{ID: idOf(f.hash), EvidenceHash: f.hash, ProofURL: to.Origin + logdoc.ProofPath}
	if filed.OriginProven, err = o.keep(ctx, queue, f, to, false); !errors.Is(err, errNoRoom) {
		return filed, err
	}
	proven, err := o.fetchProofs(ctx, to.Origin)
	switch {
	case errors.Is(err, catalog.ErrNoTurn):
		return filed, refuse(TooMany, "unproven filings, and requests to this seller; first publish %s at %s, and then file again",
			f.hash, filed.ProofURL)
	case err != nil:
		return filed, err
	case !proven[f.hash]:
		return filed, refuse(TooMany, "unproven filings; to file now, first publish %s at %s", f.hash, filed.ProofURL)
	}
	if filed.OriginProven, err = o.keep(ctx, queue, f, to, true); errors.Is(err, errNoRoom) {
		err = refuse(TooMany, "filings by this seller in one day")
	}
	return filed, err
}

// keep publishes a filing unless it is on record, and has its proof looked for.
// With onProof, the proof has just been seen.
func (o Options) keep(ctx context.Context, queue *jobs.Client, f filing, to answered, onProof bool) (proven bool, err error) {
	now := o.Clock.Now().Truncate(time.Second)
	err = postgres.Locked(ctx, o.DB, postgres.LockCounterProbes, func(tx pgx.Tx) error {
		earlier, err := postgres.One[struct{ Filed, Proven bool }](ctx, tx, `
			SELECT EXISTS (SELECT FROM counter_probes WHERE hash = $1) AS filed,
			       EXISTS (SELECT FROM origin_proofs WHERE counter_probe = $1) AS proven`, f.hash)
		proven = earlier.Proven
		if proven || err != nil {
			return err
		}
		var leaves []logdoc.Leaf
		if !earlier.Filed {
			if err := insert(ctx, tx, f, to, onProof, now); err != nil {
				return err
			}
			leaves = append(leaves, logdoc.Leaf{Kind: logdoc.KindCounterProbe, CapabilityID: to.CapabilityID, Tier: to.Tier, Hash: f.hash})
		}
		proven = onProof
		if proven {
			leaf, err := prove(ctx, tx, unproven{f.hash, to.CapabilityID, to.Tier}, to.Origin, now)
			if err != nil {
				return err
			}
			leaves = append(leaves, leaf)
		} else if err := startSearch(ctx, tx, queue, to.Origin, now); err != nil {
			return err
		}
		return ledger.Append(ctx, tx, leaves...)
	})
	return proven, err
}

func insert(ctx context.Context, tx pgx.Tx, f filing, to answered, onProof bool, now time.Time) error {
	charge := int64(max(leastCharge, len(f.canonical)))
	used, err := postgres.One[struct{ OfCapability, OfDay, InAll, OfSeller int64 }](ctx, tx, `
		SELECT coalesce(sum(bytes) FILTER (WHERE NOT on_proof AND filed_at > $1 AND capability_id = $2), 0) AS of_capability,
		       coalesce(sum(bytes) FILTER (WHERE NOT on_proof AND filed_at > $1), 0) AS of_day,
		       coalesce(sum(bytes) FILTER (WHERE NOT on_proof), 0) AS in_all,
		       coalesce(sum(bytes) FILTER (
		           WHERE on_proof AND filed_at > $1 AND (SELECT seller FROM capabilities WHERE id = capability_id) = $3), 0) AS of_seller
		FROM counter_probes`, now.Add(-day), to.CapabilityID, to.Seller)
	if err != nil {
		return err
	}
	room := min(unprovenPerCapability-used.OfCapability, unprovenPerDay-used.OfDay, unprovenInAll-used.InAll)
	if onProof {
		room = provenPerSeller - used.OfSeller
	}
	if charge > room {
		return errNoRoom
	}
	if _, err := evidence.Put(ctx, tx, f.canonical); err != nil {
		return err
	}
	if err := evidence.Publish(ctx, tx, f.hash); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO counter_probes (hash, answers, capability_id, filed_at, bytes, on_proof) VALUES ($1, $2, $3, $4, $5, $6)`,
		f.hash, f.answers, to.CapabilityID, now, charge, onProof)
	return err
}
