package faulttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// verify takes its facts from the sellers and the chain wherever it can, and not
// from the database that is on trial.
func (w *world) verify() {
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	if open := column[string](w, `SELECT id || ' ' || state FROM probes WHERE state <> 'done' UNION ALL SELECT hash
		FROM unpublished`); len(open) > 0 {
		w.t.Errorf("unfinished: %v", open)
	}
	w.noSecondPayment()
	w.noCapExceeded()
	w.noRotationRuleBroken()
	entries, answers := w.readEvidence()
	w.noStoredResponseLost(entries, answers)
	w.noSellerBlamed(entries)
	w.noPausedCallJudged(entries, answers)
	w.nothingMisdated()
	w.booksEqualTheChain()

	byKind := map[string]int{}
	for f, times := range w.deck.struck {
		byKind[f.kind] += times
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		w.t.Logf("%4d × %s", byKind[kind], kind)
	}
	w.t.Logf("%d faults, %d draws: %s", w.struck(), w.count("probes"),
		strings.Join(column[string](w, `SELECT count(*) || ' ' || concat_ws(', ', outcome, inconclusive) FROM probes
			GROUP BY outcome, inconclusive ORDER BY count(*) DESC`), "; "))
}

// Each seller is drawn once a round, and the clock stands still within one.
func (w *world) noSecondPayment() {
	seen, sent := map[string]bool{}, map[string]int{}
	for _, s := range w.sales {
		draw := fmt.Sprint(s.seller, " at ", s.signedAt)
		if seen[draw] {
			w.t.Errorf("second payment: the draw of %s was paid again", draw)
		}
		seen[draw] = true
		sent[s.seller]++
	}
	// A payment that is sent again after it was cashed never reaches the sale.
	for _, name := range column[string](w, `SELECT name FROM capabilities`) {
		if got := w.Market.Record(name).Paid; got != sent[name] {
			w.t.Errorf("second payment: %s was sent %d payments, of which %d were good", name, got, sent[name])
		}
	}
}

func (w *world) noCapExceeded() {
	days, sellerDays := map[string]int64{}, map[string]int64{}
	for _, s := range w.sales {
		if s.amount > perCall {
			w.t.Errorf("cap exceeded: %d in one call to %s", s.amount, s.seller)
		}
		cashed, err := w.Chain.Spent(s.payer, s.nonce)
		if w.check(err); cashed {
			day := s.signedAt.Format(time.DateOnly)
			days[day] += s.amount
			sellerDays[s.seller+" on "+day] += s.amount
		}
	}
	for limit, sums := range map[int64]map[string]int64{perDay(w.sellers): days, perSeller: sellerDays} {
		for scope, sum := range sums {
			if sum > limit {
				w.t.Errorf("cap exceeded: %s came to %d, against %d", scope, sum, limit)
			}
		}
	}
}

func (w *world) noRotationRuleBroken() {
	for i, a := range w.sales {
		for _, b := range w.sales[:i] {
			gap := a.signedAt.Sub(b.signedAt).Abs()
			if a.payer == b.payer && (gap < 90*time.Minute || a.seller == b.seller && gap < 14*24*time.Hour) {
				w.t.Errorf("rotation rule broken: %s paid %s and %s, %s apart", a.payer, b.seller, a.seller, gap)
			}
		}
	}
}

// readEvidence returns every entry, and the hash of each stored answer by its payment's nonce.
func (w *world) readEvidence() (entries []judge.Entry, answers map[string]string) {
	answers = map[string]string{}
	for _, hash := range column[string](w, `SELECT hash FROM evidence`) {
		data, err := evidence.Get(w.t.Context(), w.postgres.pool, hash)
		w.check(err)
		var e judge.Entry
		if response, err := transcript.ParseResponse(data); err == nil && response.Header.Get(saleHeader) != "" {
			answers[response.Header.Get(saleHeader)] = hash
		} else if json.Unmarshal(data, &e) == nil && e.Schema == judge.EntrySchema {
			entries = append(entries, e)
		}
	}
	return entries, answers
}

func (w *world) noStoredResponseLost(entries []judge.Entry, answers map[string]string) {
	judged := map[string]bool{}
	for _, e := range entries {
		if e.ResponseHash != nil {
			judged[*e.ResponseHash] = true
		}
	}
	for _, s := range w.sales {
		hash, stored := answers[s.nonce.Hex()]
		if s.prompt && (stored || s.survived) && !judged[hash] {
			w.t.Errorf("response lost: no entry judges the answer of %s at %s (stored: %t, its daemon survived: %t)", s.seller, s.signedAt, stored,
				s.survived)
		}
	}
}

func (w *world) noSellerBlamed(entries []judge.Entry) {
	thiefID, caught := column[string](w, `SELECT id FROM capabilities WHERE name = $1`, thief)[0], 0
	for _, e := range entries {
		values := []*float64{e.Correctness, e.Honesty, e.SchemaConformance, e.Liveness, e.PriceStability}
		blamed := slices.ContainsFunc(values, func(v *float64) bool { return v != nil && *v < 1 }) || !*cmp.Or(e.Delivered, new(true)) ||
			slices.ContainsFunc(e.Defects, func(d judge.Defect) bool { return d.SellersFault })
		if e.CapabilityID == thiefID && slices.Contains(e.Reasons, judge.BreaksSchema) && blamed {
			caught++
		} else if blamed {
			w.t.Errorf("seller blamed: probe %s, for %v", e.Observed.ProbeID, e.Reasons)
		}
	}
	if caught == 0 {
		w.t.Error("the thief was never blamed either, so this shows nothing")
	}
}

func (w *world) booksEqualTheChain() {
	balance := func(address common.Address) int64 {
		held, err := w.Chain.Balance(address)
		w.check(err)
		return held.Int64()
	}
	var spent int64
	for _, wallet := range w.wallets {
		booked := column[int64](w, `SELECT coalesce(sum(amount), 0)::bigint FROM settlements JOIN receipts USING (probe_id)
			WHERE wallet = lower($1)`, wallet.Hex())[0]
		if left := walletFunds - balance(wallet); left != booked {
			w.t.Errorf("books differ: %d left wallet %s, and %d is booked", left, wallet, booked)
		}
		spent += walletFunds - balance(wallet)
	}
	if budgeted := column[int64](w, `SELECT sum(amount)::bigint FROM spend WHERE seller = ''`)[0]; budgeted != spent {
		w.t.Errorf("books differ: the budgets count %d, and the chain %d", budgeted, spent)
	}
	in := w.open()
	defer in.Close()
	report, err := audit.Run(w.t.Context(), audit.Options{DB: in.DB, Chains: in.Chains})
	w.check(err)
	for _, d := range report.Differences {
		w.t.Errorf("audit: %s %s: %s", d.Kind, d.Subject, d.Says)
	}
	if len(report.Unchecked) > 0 || report.Networks[0].OnChain.Big().Int64() != spent {
		w.t.Errorf("the audit saw %+v, and left out %v", report.Networks, report.Unchecked)
	}
	w.t.Logf("%d receipts, %d payments sent, %d charged, %d atomic units", w.count("receipts"), len(w.sales),
		w.count("settlements WHERE amount > 0"), spent)
}
