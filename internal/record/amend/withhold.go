package amend

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// Gone names bytes that are not to be served.
type Gone struct {
	Hash, Reason string
	// NeverKept allows a hash that the store does not have.
	NeverKept bool
}

// Withheld says what Withhold did.
type Withheld struct {
	Hash   string `json:"hash"`
	Reason string `json:"reason"`
	// Withholding is the hash of the logged document. It is empty if the bytes
	// were gone already.
	Withholding string `json:"withholding,omitempty"`
	// Lingers is set while a probe under way still needs the bytes.
	Lingers bool `json:"lingers"`
}

// Withhold drops bytes from the evidence store and logs that it did.
func Withhold(ctx context.Context, tx pgx.Tx, g Gone, now time.Time) (done Withheld, err error) {
	done.Hash = g.Hash
	if done.Reason, err = checkReason(g.Reason); err != nil {
		return done, err
	}
	if err := postgres.Lock(ctx, tx, postgres.LockWithholding); err != nil {
		return done, err
	}
	found, err := postgres.One[struct {
		Kept, Ours bool
		Gone       *string
	}](ctx, tx, `
		SELECT EXISTS (SELECT FROM evidence WHERE key = hash_key($1) AND (gone IS NULL OR needed_at IS NOT NULL)) AS kept,
		       (SELECT gone FROM evidence WHERE key = hash_key($1)) AS gone,
		       EXISTS (SELECT FROM log WHERE hash = $1 AND kind <> ALL ($2)) OR EXISTS (SELECT FROM class_medians WHERE hash = $1)
		       OR EXISTS (SELECT FROM corrections WHERE hash = $1) AS ours`,
		g.Hash, []string{string(logdoc.KindEntry), string(logdoc.KindExtraEntry), string(logdoc.KindCounterProbe)})
	switch {
	case err != nil:
		return done, err
	case found.Gone != nil:
		done.Reason, done.Lingers = *found.Gone, found.Kept
		return done, nil
	case found.Ours:
		return done, refuse("%s is one of Teppi's own statements, which stay: "+
			"only a transcript, a schema, a probe result or a counter-probe can be withheld", g.Hash)
	case found.Kept && g.NeverKept:
		return done, refuse("%s is kept: leave out --never-kept to withhold it", g.Hash)
	case !found.Kept && !g.NeverKept:
		return done, refuse("no evidence has the hash %s: if its bytes were never kept, add --never-kept", g.Hash)
	}

	if done.Lingers, err = evidence.Withhold(ctx, tx, g.Hash, done.Reason, record.Awaited); err != nil {
		return done, err
	}
	document := logdoc.Withholding{Schema: logdoc.WithholdingSchema, Evidence: g.Hash, Reason: done.Reason, At: now.Truncate(time.Second)}
	if done.Withholding, err = evidence.PutPublic(ctx, tx, document); err != nil {
		return done, err
	}
	return done, ledger.Append(ctx, tx, logdoc.Leaf{Kind: logdoc.KindWithholding, Hash: done.Withholding})
}
