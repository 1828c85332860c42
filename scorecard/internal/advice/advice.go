// Package advice works out what an endpoint's newest probe results tell a buyer, long
// before there are enough of them for a grade.
//
// A defect makes clients refuse to pay, so only a persistent fault that is the
// seller's own raises one. Everything else is a warning.
package advice

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard/internal/byrail"
	"github.com/teppi/teppi/scoring"
)

const (
	// inFull is how many of the newest entries of each kind are read whole.
	inFull = 5
	// lastCalls is how many paid calls are counted.
	lastCalls = 30
)

// Entry is an entry as the entries table sums it up.
type Entry struct {
	Hash string
	Tier scoring.Tier
	scoring.Sample
	Delivered    *bool
	SettlementTx *string
	Trigger      judge.Trigger
	// PaidOn and PaidBy are a paid call's network and method, and PayTo is who was paid, if anything settled.
	PaidOn, PaidBy, PayTo string
	// NoAccount is the payee of a call that failed because that payee had no token account.
	NoAccount  string
	ShareTaken *float64
	// Terms are those of an unpaid request, once Quotes.Recall or ReadOffers has set them.
	Terms byrail.Terms `db:"-"`
	// Whole is nil unless the entry has been read, and if it is withheld.
	Whole *judge.Entry
}

// Wanted returns the entries that Update looks into.
func Wanted(entries []Entry) (wanted []*Entry) {
	var handshakes, calls, unjudged int
	quoting := byrail.Quoting(resultsOf(entries))
	for i, e := range slices.Backward(entries) {
		seen := &calls
		switch {
		case e.Tier == scoring.Liveness:
			seen = &handshakes
		case e.Honesty == nil:
			seen = &unjudged
		}
		*seen++
		if *seen <= inFull || slices.Contains(quoting, i) {
			wanted = append(wanted, &entries[i])
		}
	}
	return wanted
}

// recent is what the rules look at. Every list has the newest first.
type recent struct {
	capability catalog.Capability
	// These are read whole. Of the paid entries, calls have a value for honesty and unjudged have none.
	handshakes, calls, unjudged []judge.Entry
	// paid are the last paid calls, seen or not, and attempts those of them that were seen.
	paid, attempts []Entry
	// judged are the last calls that passed or failed. No other kind of call can push a failure out of them.
	judged      []Entry
	everSettled bool
	// since is where the window for defects begins.
	since time.Time
	byrail.Assessment
	// quoted are the unpaid requests of Quotes that were read whole, and at which an offer was chosen.
	quoted []judge.Entry
}

// newest returns the last entries that match, the newest first.
func newest(entries []Entry, matches func(Entry) bool) (found []Entry) {
	for _, e := range slices.Backward(entries) {
		if len(found) < lastCalls && matches(e) {
			found = append(found, e)
		}
	}
	return found
}

// Update queues the advice that follows from an endpoint's probe results, which are in
// time order, with the Wanted ones and the offers read.
func Update(batch *pgx.Batch, c catalog.Capability, entries []Entry) {
	r := recent{
		capability:  c,
		paid:        newest(entries, func(e Entry) bool { return e.Honesty != nil || e.Unseen }),
		attempts:    newest(entries, func(e Entry) bool { return e.Honesty != nil }),
		judged:      newest(entries, func(e Entry) bool { return e.Delivered != nil }),
		everSettled: slices.ContainsFunc(entries, func(e Entry) bool { return e.SettlementTx != nil }),
	}
	results := resultsOf(entries)
	r.since = byrail.Since(results)
	r.Assessment = byrail.Assess(results)
	for _, q := range r.Quotes {
		if e := entries[q.Result].Whole; e != nil && e.Offer != nil {
			r.quoted = append(r.quoted, *e)
		}
	}
	for _, e := range Wanted(entries) {
		switch {
		case e.Whole == nil:
		case e.Tier == scoring.Liveness:
			r.handshakes = append(r.handshakes, *e.Whole)
		case e.Honesty == nil:
			r.unjudged = append(r.unjudged, *e.Whole)
		default:
			r.calls = append(r.calls, *e.Whole)
		}
	}
	r.queue(batch, quotesOf(entries, results))
}
