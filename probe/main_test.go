package probe_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scoring"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// values are what a paid entry adds to a grade, each as a number or "null".
type values struct{ liveness, schema, correctness, honesty string }

// The rows of the method's table of verdicts, for a seller that has a schema and keeps any money.
var (
	allGood      = values{liveness: "1", schema: "1", correctness: "1", honesty: "1"}
	wrongOutput  = values{liveness: "1", schema: "1", correctness: "0", honesty: "0"}
	failedCall   = values{liveness: "1", schema: "0", correctness: "0", honesty: "0"}
	sellerDown   = values{liveness: "0", schema: "0", correctness: "0", honesty: "0"}
	keptOurMoney = values{liveness: "1", schema: "null", correctness: "null", honesty: "0"}
	noValues     = values{liveness: "null", schema: "null", correctness: "null", honesty: "null"}
)

// result is what became of one draw.
type result struct {
	// A draw with no paid entry has only these two: "paid" or why it was not, and why it was not judged.
	outcome, inconclusive string

	reason string
	values values
	// noSchema means that the entry is in the delivery tier, and timed that it has a latency.
	noSchema, timed bool
	charged         string
	warning         string
}

func resultOf(e judge.Entry) result {
	text := func(v *float64) string {
		if v == nil {
			return "null"
		}
		return fmt.Sprint(*v)
	}
	got := result{
		reason: e.Reasons[0], values: values{text(e.Liveness), text(e.SchemaConformance), text(e.Correctness), text(e.Honesty)},
		noSchema: e.Tier == scoring.Delivery, timed: e.LatencyMS != nil, warning: strings.Join(e.Warnings, " "),
	}
	if e.Settlement != nil {
		got.charged = e.Settlement.Amount
	}
	return got
}

func wantResults(t *testing.T, r *rig.Rig, c catalog.Capability, want ...result) {
	t.Helper()
	_, paid := r.Entries(c)
	var got []result
	for _, d := range r.Draws(c) {
		if len(paid) == 0 || paid[0].Observed.ProbeID != d.ProbeID {
			got = append(got, result{outcome: d.Outcome, inconclusive: d.Inconclusive})
			continue
		}
		got = append(got, resultOf(paid[0]))
		paid = paid[1:]
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s\n got: %+v\nwant: %+v", c.Name, got, want)
	}
}

// checkBooks holds every settlement, and the day's spend, against the chain's own logs.
func checkBooks(t *testing.T, r *rig.Rig) {
	t.Helper()
	ours := map[string]bool{}
	for _, address := range r.WalletAddresses() {
		ours[address.Hex()] = true
	}
	transfers, err := r.Chain.Transfers()
	if err != nil {
		t.Fatal(err)
	}
	total := new(big.Int)
	for _, tr := range transfers {
		if !ours[tr.From.Hex()] {
			continue
		}
		total.Add(total, tr.Amount)
		if n := pgtest.Value[int](t, r.DB, `
			SELECT count(*) FROM settlements s JOIN receipts USING (probe_id) JOIN entries e ON e.probe_id = s.probe_id
				AND e.settlement_tx = s.transaction
			WHERE s.transaction = $1 AND wallet = lower($2) AND amount = $3`, tr.Tx.Hex(), tr.From.Hex(), tr.Amount.Int64()); n != 1 {
			t.Errorf("the transfer %+v is in %d entries", tr, n)
		}
	}
	for _, sum := range []string{`SELECT coalesce(sum(amount), 0)::text FROM settlements`,
		`SELECT coalesce(sum(amount), 0)::text FROM spend WHERE seller = ''`} {
		if got := pgtest.Value[string](t, r.DB, sum); got != total.String() {
			t.Errorf("%s gives %s, and the chain %s", sum, got, total)
		}
	}
}
