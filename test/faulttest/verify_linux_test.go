package faulttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/scorecard/verify"
)

// The promises.
const (
	moneyKept    = "money is never paid twice or lost track of"
	noBlame      = "our failure is never a seller's bad grade"
	onlyOnProof  = "we accuse and credit only on proof"
	recomputable = "every published figure can be recomputed"
)

// breachesShown is how many breaches of each promise are spelt out.
const breachesShown = 20

// trial takes its facts from the sellers and the chains wherever it can, and not from the database.
type trial struct {
	*world
	// onChain has each transfer by its transaction, since none here makes two.
	onChain map[string]transfer
	// stored has the hash of each sale's answer, judged the probe result that cites it, and entries all other results.
	stored   map[*sale]string
	judged   map[*sale]judge.Entry
	entries  []judge.Entry
	breaches map[string]int
}

func (t *trial) breach(promise, format string, args ...any) {
	t.t.Helper()
	if t.breaches[promise]++; t.breaches[promise] <= breachesShown {
		t.t.Errorf(format, args...)
	}
}

func (w *world) verify() {
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	t := &trial{world: w, onChain: map[string]transfer{}, breaches: map[string]int{}}
	for _, moved := range w.transfers() {
		t.onChain[moved.Transaction] = moved
	}
	t.readEvidence()
	t.noSecondPayment()
	t.noCapExceeded()
	t.noRotationRuleBroken()
	t.booksEqualTheChains()
	t.auditAgrees()
	t.noStoredResponseLost()
	t.noSellerBlamed()
	t.resultsAreTrue()
	t.nothingMisdated()
	t.cardsVerify()
	t.report()
}

func (t *trial) readEvidence() {
	byID, byAnswer := map[string]*sale{}, map[string]*sale{}
	for _, s := range t.sales {
		byID[s.id] = s
	}
	t.stored, t.judged = map[*sale]string{}, map[*sale]judge.Entry{}
	for _, hash := range column[string](t.world, `SELECT hash_text(key) FROM evidence`) {
		data, err := evidence.Get(t.t.Context(), t.postgres.pool, hash)
		t.check(err)
		var e judge.Entry
		if response, err := transcript.ParseResponse(data); err == nil && response.Header.Get(saleHeader) != "" {
			byAnswer[hash] = byID[response.Header.Get(saleHeader)]
			t.stored[byAnswer[hash]] = hash
		} else if json.Unmarshal(data, &e) == nil && e.Schema == judge.EntrySchema {
			t.entries = append(t.entries, e)
		}
	}
	t.entries = slices.DeleteFunc(t.entries, func(e judge.Entry) bool {
		s := byAnswer[*cmp.Or(e.ResponseHash, new(""))]
		if s != nil {
			t.judged[s] = e
		}
		return s != nil
	})
}

// Each seller is drawn once a round at most, and the clock stands still within one.
func (t *trial) noSecondPayment() {
	seen := map[string]bool{}
	for _, s := range t.sales {
		draw := fmt.Sprint(s.seller.name, " at ", s.drawnAt)
		if seen[draw] {
			t.breach(moneyKept, "second payment: the draw of %s was paid again, by %s", draw, s.rail.name)
		}
		seen[draw] = true
	}
}

func (t *trial) noCapExceeded() {
	days, sellerDays := map[string]int64{}, map[string]int64{}
	for _, s := range t.sales {
		if s.amount > perCall {
			t.breach(moneyKept, "cap exceeded: %d in one call to %s", s.amount, s.seller.name)
		}
		day := s.drawnAt.Format(time.DateOnly)
		days[day] += t.onChain[s.charge].Amount
		sellerDays[s.seller.name+" on "+day] += t.onChain[s.charge].Amount
	}
	for limit, sums := range map[int64]map[string]int64{perDay(len(t.sellers)): days, perSeller: sellerDays} {
		for scope, sum := range sums {
			if sum > limit {
				t.breach(moneyKept, "cap exceeded: %s came to %d, against %d", scope, sum, limit)
			}
		}
	}
	for day, sum := range days {
		counted := column[int64](t.world, `SELECT coalesce(sum(amount), 0)::bigint FROM spend WHERE seller = '' AND day::text = $1`, day)[0]
		if counted != sum {
			t.breach(moneyKept, "books differ: the budget of %s counts %d, and the chains %d", day, counted, sum)
		}
	}
}

// A wallet has an address on each network, and the rules hold for both together.
func (t *trial) noRotationRuleBroken() {
	for i, a := range t.sales {
		for _, b := range t.sales[:i] {
			gap := a.drawnAt.Sub(b.drawnAt).Abs()
			if (gap < 90*time.Minute || a.seller == b.seller && gap < 14*24*time.Hour) && t.wallets[a.payer] == t.wallets[b.payer] {
				t.breach(moneyKept, "rotation rule broken: %s paid %s and %s, %s apart", a.payer, b.seller.name, a.seller.name, gap)
			}
		}
	}
}

// differences holds every payment, refund and top-up in the books against every transfer on the chains.
func (w *world) differences() (found []string) {
	var booked []transfer
	var err error
	w.postgres.use(func(db *pgxpool.Pool) {
		booked, err = postgres.All[transfer](w.t.Context(), db, `
			SELECT network, transaction, address_on(wallet, network) AS payer, pay_to AS payee, amount::bigint
			FROM settlements JOIN receipts USING (probe_id) WHERE transaction IS NOT NULL
			UNION ALL
			SELECT f.network, transaction, pay_to, address_on(wallet, f.network), amount::bigint FROM refunds f JOIN receipts USING (probe_id)
			UNION ALL
			SELECT network, transaction, address_on(payer, network), address_on(payee, network), amount::bigint
			FROM transfers WHERE state = 'settled'`)
	})
	w.check(err)
	surplus := map[transfer]int{}
	for _, t := range booked {
		surplus[t]++
	}
	for _, t := range w.transfers() {
		if surplus[t]--; surplus[t] < 0 {
			found = append(found, fmt.Sprintf("only the chain has %v", t))
		}
	}
	for t, n := range surplus {
		if n > 0 {
			found = append(found, fmt.Sprintf("only the books have %v", t))
		}
	}
	return append(found, column[string](w, `
		SELECT 'probe ' || id || ' is still ' || state FROM probes WHERE state <> 'done'
		UNION ALL SELECT 'top-up ' || id || ' is still open' FROM transfers WHERE state = 'open'`)...)
}

func (t *trial) booksEqualTheChains() {
	for _, d := range t.differences() {
		t.breach(moneyKept, "books differ: %s", d)
	}
}

func (t *trial) auditAgrees() {
	in := t.open()
	defer in.Close()
	report, err := audit.Run(t.t.Context(), audit.Options{DB: in.DB, Chains: in.Chains})
	t.check(err)
	for _, d := range report.Differences {
		t.breach(moneyKept, "audit: %s %s: %s", d.Kind, d.Subject, d.Says)
	}
	var sent, audited int64
	for _, moved := range t.onChain {
		if !slices.ContainsFunc(t.sellers, func(s *seller) bool { return s.payee(moved.Network) == moved.Payer }) {
			sent += moved.Amount
		}
	}
	for _, books := range report.Networks {
		audited += books.OnChain.Big().Int64()
	}
	if len(report.Unchecked) > 0 || audited != sent {
		t.breach(moneyKept, "audit: it saw %d of %d, and left out %v", audited, sent, report.Unchecked)
	}
}

func (t *trial) noStoredResponseLost() {
	// A call that was inconclusive and cost nothing has no result, so its row must cite the answer.
	inconclusive := strings.Join(column[string](t.world, `
		SELECT observation::text FROM probes WHERE inconclusive <> $1 AND observation IS NOT NULL`, judge.AnswerLost), "")
	for _, s := range t.sales {
		hash, stored := t.stored[s]
		_, judged := t.judged[s]
		judged = judged || stored && t.onChain[s.charge].Amount == 0 && strings.Contains(inconclusive, hash)
		if !judged && s.prompt && (stored || s.survived) {
			t.breach(noBlame, "response lost: nothing judges the answer of %s at %s, by %s (stored: %t, its daemon survived: %t)",
				s.seller.name, s.drawnAt, s.rail.name, stored, s.survived)
		}
	}
}

func below(v *float64) bool { return v != nil && *v < 1 }

func blames(e judge.Entry) bool {
	return slices.ContainsFunc([]*float64{e.Correctness, e.Honesty, e.SchemaConformance, e.Liveness, e.PriceStability}, below) ||
		!*cmp.Or(e.Delivered, new(true)) || slices.ContainsFunc(e.Defects, func(d judge.Defect) bool { return d.SellersFault })
}

func (t *trial) noSellerBlamed() {
	for _, e := range t.entries {
		if blames(e) {
			t.breach(noBlame, "seller blamed: probe %s, for %v and %v, with no paid answer", e.Observed.ProbeID, e.Reasons, e.Defects)
		}
	}
	for s, e := range t.judged {
		if blames(e) && (!s.failed || s.refused) {
			t.breach(noBlame, "seller blamed: %s by %s, in probe %s, for %v", s.seller.name, s.rail.name, e.Observed.ProbeID, e.Reasons)
		}
		if s.paused && (e.Delivered != nil || e.LatencyMS != nil) {
			t.breach(noBlame, "pause judged: probe %s has the verdict %v", e.Observed.ProbeID, e.Reasons)
		}
	}
}

// resultsAreTrue holds what each result says of the money and the goods against what happened.
func (t *trial) resultsAreTrue() {
	for _, e := range t.entries {
		if *cmp.Or(e.Delivered, new(false)) {
			t.breach(onlyOnProof, "false credit: probe %s is delivered, with no paid answer", e.Observed.ProbeID)
		}
		if says := e.Settlement; says != nil && says.Amount != strconv.FormatInt(t.onChain[says.Transaction].Amount, 10) {
			t.breach(onlyOnProof, "false settlement: probe %s has %v, and the chain %v", e.Observed.ProbeID, says, t.onChain[says.Transaction])
		}
	}
	for s, e := range t.judged {
		charge, refund := t.onChain[s.charge], t.onChain[s.refund]
		says := cmp.Or(e.Settlement, &judge.Settlement{Amount: "0"})
		if says.Transaction != charge.Transaction || says.Amount != strconv.FormatInt(charge.Amount, 10) {
			t.breach(onlyOnProof, "false settlement: %s by %s took %d in %q, and its result says %s in %q",
				s.seller.name, s.rail.name, charge.Amount, charge.Transaction, says.Amount, says.Transaction)
		}
		if kept := s.failed && charge.Amount > refund.Amount; e.Delivered != nil && kept != below(e.Honesty) {
			t.breach(onlyOnProof, "false verdict: %s by %s has %v, and the chain %v and %v", s.seller.name, s.rail.name, e.Reasons, charge, refund)
		}
		if *cmp.Or(e.Delivered, new(false)) && (s.failed || s.refused) {
			t.breach(onlyOnProof, "false credit: %s by %s is delivered, in probe %s", s.seller.name, s.rail.name, e.Observed.ProbeID)
		}
	}
}

func (t *trial) nothingMisdated() {
	for _, what := range column[string](t.world, `
		SELECT 'card ' || hash FROM cards WHERE as_of > $1 UNION ALL SELECT 'probe ' || id FROM probes WHERE drawn_at > $1
		UNION ALL SELECT 'entry ' || hash FROM entries WHERE at > $1`, t.clock.Now()) {
		t.breach(recomputable, "dated in the future: %s", what)
	}
}

// cardsVerify recomputes each seller's scorecard from the public API and the chains, as a stranger would.
func (t *trial) cardsVerify() {
	for _, hash := range column[string](t.world, `SELECT hash FROM unpublished`) {
		t.breach(recomputable, "unpublished: %s", hash)
	}
	in := t.open()
	defer in.Close()
	d, err := daemon.Start(t.t.Context(), in, daemon.Options{Roles: []daemon.Role{daemon.API}})
	t.check(err)
	defer func() { t.check(d.Stop()) }()
	for _, id := range column[string](t.world, `SELECT id FROM capabilities`) {
		report, err := verify.Card(t.t.Context(), id, verify.Options{Origin: d.Origin, RPC: []string{t.Chain.URL(), t.solana.URL}})
		if err != nil || report.Result != verify.Same {
			t.breach(recomputable, "the scorecard of %s verifies as %q: %v %+v", id, report.Result, err, report.Checks)
		}
	}
}
