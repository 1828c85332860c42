// Package amend holds the operator's two ways to amend the record. Each appends
// a document with its reason, and neither edits an entry or a card.
package amend

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/dispute"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scoring"
)

const (
	maxReasonRunes = 1000
	// page bounds the memory that correcting a whole version takes.
	page = 5000
)

// Refusal means that an amendment makes no sense as it was asked for.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func checkReason(reason string) (string, error) {
	reason = strings.Join(strings.Fields(reason), " ")
	switch {
	case reason == "":
		return "", refuse("give a reason: it is published")
	case !utf8.ValidString(reason) || strings.ContainsFunc(reason, unicode.IsControl):
		return "", refuse("the reason must be plain UTF-8 text")
	case utf8.RuneCountInString(reason) > maxReasonRunes:
		return "", refuse("the reason is longer than %d characters", maxReasonRunes)
	}
	return reason, nil
}

// Faulty picks the entries to set aside: one by its hash, or all that a verifier
// version judged.
type Faulty struct{ Entry, Version string }

// Corrected says what Correct did.
type Corrected struct {
	SetAside int `json:"set_aside"`
	// Already counts the entries that an earlier correction had set aside.
	Already int `json:"already_set_aside"`
	// Capabilities are those whose cards are to be issued again.
	Capabilities []string `json:"capabilities"`
	// Correction is the hash of the one entry's correction.
	Correction string `json:"correction,omitempty"`
}

type entry struct {
	Hash, CapabilityID string
	Tier               scoring.Tier
	Correction         *string
}

// Correct sets entries aside. The issuer logs each correction together with the
// cards that follow from it.
func Correct(ctx context.Context, tx pgx.Tx, f Faulty, reason string, now time.Time) (done Corrected, err error) {
	if reason, err = checkReason(reason); err != nil {
		return done, err
	}
	if err := postgres.Lock(ctx, tx, postgres.LockCorrections); err != nil {
		return done, err
	}
	column, value := "verifier_version", f.Version
	if f.Entry != "" {
		column, value = "hash", f.Entry
	}
	for after := ""; ; {
		entries, err := postgres.All[entry](ctx, tx, `
			SELECT e.hash, e.capability_id, e.tier, c.hash AS correction FROM entries e LEFT JOIN corrections c ON c.entry = e.hash
			WHERE e.`+column+` = $1 AND e.hash > $2 ORDER BY e.hash LIMIT $3`, value, after, page)
		if err != nil {
			return done, err
		}
		if len(entries) == 0 {
			break
		}
		if err := done.add(ctx, tx, entries, reason, now.Truncate(time.Second)); err != nil {
			return done, err
		}
		after = entries[len(entries)-1].Hash
	}
	if done.SetAside+done.Already == 0 {
		return done, nothingFaulty(ctx, tx, f)
	}
	if f.Entry != "" {
		done.Correction, err = postgres.Value[string](ctx, tx, `SELECT hash FROM corrections WHERE entry = $1`, f.Entry)
	}
	if err == nil {
		done.Capabilities, err = postgres.Column[string](ctx, tx, `
			SELECT DISTINCT c.capability_id FROM unpublished_corrections JOIN corrections c USING (hash) JOIN entries e ON e.hash = c.entry
			WHERE e.`+column+` = $1 ORDER BY 1`, value)
	}
	return done, err
}

func (c *Corrected) add(ctx context.Context, tx pgx.Tx, entries []entry, reason string, at time.Time) error {
	var documents [][]byte
	var faulty []string
	for _, e := range entries {
		if e.Correction != nil {
			c.Already++
			continue
		}
		document, err := digest.Canonical(logdoc.Correction{
			Schema: logdoc.CorrectionSchema, CapabilityID: e.CapabilityID, Tier: e.Tier, SetsAside: e.Hash, Reason: reason, At: at,
		})
		if err != nil {
			return err
		}
		documents = append(documents, document)
		faulty = append(faulty, e.Hash)
	}
	c.SetAside += len(faulty)
	hashes, err := evidence.PutAll(ctx, tx, documents)
	if err != nil {
		return err
	}
	return record.AddCorrections(ctx, tx, hashes, faulty, reason, at)
}

func nothingFaulty(ctx context.Context, tx pgx.Tx, f Faulty) error {
	if f.Entry != "" {
		return refuse("%s is not a probe result: %s", f.Entry, dispute.WhereResultsAre)
	}
	versions, err := postgres.Column[string](ctx, tx, `
		SELECT DISTINCT verifier_version FROM entries WHERE verifier_version IS NOT NULL ORDER BY 1`)
	return errors.Join(err, refuse("verifier version %q judged no probe result; those here were judged by %q", f.Version, versions))
}
