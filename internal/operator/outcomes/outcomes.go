// Package outcomes tells the operator what became of probes, and what to do about it.
//
// It reads results that are not public yet, so only the console and the operator's commands may use it.
package outcomes

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
)

// entriesPerRead bounds the probe results that are in memory at once.
const entriesPerRead = 1000

// Note explains one code, for one endpoint.
type Note struct {
	Code string `json:"code"`
	Says string `json:"says"`
	// Fix is empty where there is nothing to do.
	Fix string `json:"fix,omitempty"`
	// Command is the fix as a shell command, where there is one.
	Command string `json:"command,omitempty"`
}

// Route is an endpoint's method and URL.
type Route struct{ Method, URL string }

// NotPaid explains why a probe of the endpoint was not paid.
func (r Route) NotPaid(code string) Note {
	f := findings.NotPaid.Get(code)
	return Note{Code: code, Says: cmp.Or(f.Meaning, code), Fix: f.Fix, Command: r.command(code)}
}

// Judged explains how a probe of the endpoint was judged, or why it was inconclusive.
func (r Route) Judged(code string) Note {
	n := Note{Code: code, Says: cmp.Or(findings.OfProbe(code).Meaning, code)}
	if code != judge.Passed && code != judge.Quoted {
		n.Fix, n.Command = findings.OperatorFix(code), r.command(code)
	}
	return n
}

func (r Route) command(code string) string {
	target := text.Quote(r.URL) + " --method " + text.Quote(r.Method)
	switch code {
	case "no_terms", "no_rail", "wrong_method":
		return "teppi check " + target
	case "needs_input", judge.RefusedOurInput:
		return "teppi catalog add " + target + " --inputs FILE"
	case "free_only":
		return "teppi catalog add " + target + " --free-only=false"
	}
	return ""
}

// Probe is one scheduled probe, or a run of missed ones.
type Probe struct {
	ID, CapabilityID, Seller string
	Route
	DrawnAt time.Time
	Draws   int
	State   string
	// Outcome is "paid", or why the probe was not.
	Outcome, Inconclusive string
	// Entry is the hash of its result, the paid one if it has two. Correction is the reason why that no longer counts.
	Entry, Correction string
	// Verdict is nil if nothing has been judged, or if the result is withheld.
	Verdict *Note `db:"-"`
}

// Unpaid is nil if the probe was paid.
func (p Probe) Unpaid() *Note {
	if p.Outcome == "paid" {
		return nil
	}
	return new(p.NotPaid(p.Outcome))
}

// readProbes reads the probes that a clause selects. It may name the tables p and c, for probes and capabilities.
func readProbes(ctx context.Context, q postgres.Querier, clause string, args ...any) ([]Probe, error) {
	all, err := postgres.All[Probe](ctx, q, `
		SELECT p.id, p.capability_id, c.seller, c.method, c.url, p.drawn_at, p.draws, p.state, coalesce(p.outcome, 'running') AS outcome,
		       coalesce(p.inconclusive, '') AS inconclusive, coalesce(e.hash, '') AS entry, coalesce(k.reason, '') AS correction
		FROM probes p JOIN capabilities c ON c.id = p.capability_id
		LEFT JOIN LATERAL (SELECT hash FROM entries WHERE probe_id = p.id ORDER BY tier DESC LIMIT 1) e ON true
		LEFT JOIN corrections k ON k.entry = e.hash `+clause, args...)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(all, entriesPerRead) {
		if err := addVerdicts(ctx, q, some); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func addVerdicts(ctx context.Context, q postgres.Querier, probes []Probe) error {
	hashes := make([]string, len(probes))
	for i, p := range probes {
		hashes[i] = p.Entry
	}
	documents, err := evidence.GetAll(ctx, q, hashes)
	if err != nil {
		return err
	}
	for i, p := range probes {
		verdict := judge.Verdict{Inconclusive: p.Inconclusive}
		if document := documents[p.Entry]; document != nil {
			if err := json.Unmarshal(document, &verdict.Paid); err != nil {
				return err
			}
		}
		if code := verdict.Reason(); code != "" {
			probes[i].Verdict = new(p.Judged(code))
		}
	}
	return nil
}
