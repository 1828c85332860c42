// Package advice works out what an endpoint's newest probe results tell a buyer, long
// before there are enough of them for a grade.
//
// A defect makes clients refuse to pay, so only a persistent fault that is the
// seller's own raises one. Everything else is a warning.
package advice

import (
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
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
	// Whole is nil unless the entry has been read, and if it is withheld.
	Whole *judge.Entry
}

// Wanted returns the entries that Update looks into.
func Wanted(entries []Entry) (wanted []*Entry) {
	var handshakes, calls, unjudged int
	for i, e := range slices.Backward(entries) {
		seen := &calls
		switch {
		case e.Tier == scoring.Liveness:
			seen = &handshakes
		case e.Honesty == nil:
			seen = &unjudged
		}
		*seen++
		if *seen <= inFull {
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
	// since is where the window for defects begins, and alarm what the calls within it show.
	since time.Time
	alarm alarm.State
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
// time order, with the Wanted ones read.
func Update(batch *pgx.Batch, c catalog.Capability, entries []Entry) {
	r := recent{
		capability:  c,
		paid:        newest(entries, func(e Entry) bool { return e.Honesty != nil || e.Unseen }),
		attempts:    newest(entries, func(e Entry) bool { return e.Honesty != nil }),
		judged:      newest(entries, func(e Entry) bool { return e.Delivered != nil }),
		everSettled: slices.ContainsFunc(entries, func(e Entry) bool { return e.SettlementTx != nil }),
	}
	r.since, r.alarm = runAlarm(entries)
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
	var payTo, asset, amount *string
	if quoted := r.quoted(); len(quoted) > 0 {
		payTo, asset, amount = &quoted[0].Offer.PayTo, &quoted[0].Offer.Asset, quoted[0].Quote
	}
	defects := r.defects()
	// While a seller is down, the last offer that it made stands.
	batch.Queue(`
		INSERT INTO advice AS a (capability_id, defects, warnings, pay_to, asset, amount) VALUES ($1, $2, $3, lower($4), $5, $6::text::numeric)
		ON CONFLICT (capability_id) DO UPDATE SET defects = $2, warnings = $3, pay_to = coalesce(EXCLUDED.pay_to, a.pay_to),
			asset = coalesce($5, a.asset), amount = coalesce(EXCLUDED.amount, a.amount)`,
		c.ID, defects, r.warnings(defects), payTo, asset, amount)
}

// quoted returns the unpaid requests that had an offer. A change that only one extra probe has seen is left out until another confirms it.
func (r recent) quoted() []judge.Entry {
	quoted := slices.DeleteFunc(slices.Clone(r.handshakes), func(e judge.Entry) bool { return e.Offer == nil })
	var confirmed []judge.Entry
	for i, e := range quoted {
		alike := func(j int) bool {
			return j >= 0 && j < len(quoted) && strings.EqualFold(quoted[j].Offer.PayTo, e.Offer.PayTo) && *quoted[j].Quote == *e.Quote
		}
		if e.Trigger.Graded() || len(quoted) == 1 || alike(i-1) || alike(i+1) || e.Trigger == judge.AfterImport {
			confirmed = append(confirmed, e)
		}
	}
	return confirmed
}
