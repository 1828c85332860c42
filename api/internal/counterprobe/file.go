package counterprobe

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/db/postgres"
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

type fileInput struct{ RawBody []byte }

// answered is the entry that a filing answers.
type answered struct {
	CapabilityID   string
	Tier           scoring.Tier
	Origin, Seller string
}

func (s routes) file(ctx context.Context, in *fileInput) (logdoc.Filed, error) {
	if wait := s.limiter.Take(ctx); wait > 0 {
		return logdoc.Filed{}, rest.TooMany(wait, "filings")
	}
	f, err := parse(in.RawBody)
	if err != nil {
		return logdoc.Filed{}, err
	}
	// An entry that is held back is as unknown here as anywhere.
	to, err := postgres.OneByPosition[answered](ctx, s.DB, `
		SELECT c.id, e.tier, c.origin, c.seller FROM published e JOIN capabilities c ON c.id = e.capability_id WHERE e.hash = $1`, f.answers)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return logdoc.Filed{}, rest.NotFound("answers: no published entry has the hash %s; a card's evidence_hashes name its entries", f.answers)
	case err != nil:
		return logdoc.Filed{}, err
	case f.capabilityID != to.CapabilityID:
		return logdoc.Filed{}, rest.BadRequest("entry: its capability_id must be %s, as in the entry that it answers", to.CapabilityID)
	}

	filed := logdoc.Filed{ID: idOf(f.hash), EvidenceHash: f.hash, ProofURL: to.Origin + logdoc.ProofPath}
	if filed.OriginProven, err = s.keep(ctx, f, to, false); !errors.Is(err, errNoRoom) {
		return filed, err
	}
	if proven, _ := s.fetchProofs(ctx, to.Origin); !proven[f.hash] {
		return filed, rest.TooMany(time.Hour, "unproven filings; to file now, first publish "+f.hash+" at "+filed.ProofURL)
	}
	if filed.OriginProven, err = s.keep(ctx, f, to, true); errors.Is(err, errNoRoom) {
		err = rest.TooMany(time.Hour, "filings by this seller in one day")
	}
	return filed, err
}

// keep publishes a filing unless it is on record, and has its proof looked for.
// With onProof, the proof has just been seen.
func (s routes) keep(ctx context.Context, f filing, to answered, onProof bool) (proven bool, err error) {
	now := s.Clock.Now().Truncate(time.Second)
	err = pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, lockName); err != nil {
			return err
		}
		var known bool
		if err := tx.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM counter_probes WHERE hash = $1), EXISTS (SELECT FROM origin_proofs WHERE counter_probe = $1)`,
			f.hash).Scan(&known, &proven); proven || err != nil {
			return err
		}
		var leaves []logdoc.Leaf
		if !known {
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
		} else if err := s.search(ctx, tx, to.Origin, now); err != nil {
			return err
		}
		return ledger.Append(ctx, tx, leaves...)
	})
	return proven, err
}

func insert(ctx context.Context, tx pgx.Tx, f filing, to answered, onProof bool, now time.Time) error {
	charge := int64(max(leastCharge, len(f.canonical)))
	var ofCapability, ofDay, inAll, ofSeller int64
	if err := tx.QueryRow(ctx, `
		SELECT coalesce(sum(bytes) FILTER (WHERE NOT on_proof AND filed_at > $1 AND capability_id = $2), 0),
		       coalesce(sum(bytes) FILTER (WHERE NOT on_proof AND filed_at > $1), 0),
		       coalesce(sum(bytes) FILTER (WHERE NOT on_proof), 0),
		       coalesce(sum(bytes) FILTER (WHERE on_proof AND filed_at > $1 AND (SELECT seller FROM capabilities WHERE id = capability_id) = $3), 0)
		FROM counter_probes`, now.Add(-day), to.CapabilityID, to.Seller).Scan(&ofCapability, &ofDay, &inAll, &ofSeller); err != nil {
		return err
	}
	room := min(unprovenPerCapability-ofCapability, unprovenPerDay-ofDay, unprovenInAll-inAll)
	if onProof {
		room = provenPerSeller - ofSeller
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
	_, err := tx.Exec(ctx, `INSERT INTO counter_probes VALUES ($1, $2, $3, $4, $5, $6)`, f.hash, f.answers, to.CapabilityID, now, charge, onProof)
	return err
}
