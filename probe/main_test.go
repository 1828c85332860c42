package probe_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// describe writes a paid entry as a row of the judging table: the tier, then
// liveness, schema, correctness and honesty, with - for null.
func describe(e judge.Entry) string {
	words := []string{string(e.Tier[0])}
	for _, v := range []*float64{e.Liveness, e.SchemaConformance, e.Correctness, e.Honesty} {
		if v == nil {
			words = append(words, "-")
		} else {
			words = append(words, fmt.Sprint(*v))
		}
	}
	if words = append(words, e.Reasons[0]); e.LatencyMS != nil {
		words = append(words, "timed")
	}
	if e.Settlement != nil {
		words = append(words, "took "+e.Settlement.Amount)
	}
	return strings.Join(append(words, e.Warnings...), " ")
}

// story tells what became of each draw: its paid entry, or why it has none.
func story(r *rig.Rig, c catalog.Capability) string {
	_, paid := r.Entries(c)
	var lines []string
	for _, d := range r.Draws(c) {
		line := strings.TrimSpace(d.Outcome + " " + d.Inconclusive)
		if len(paid) > 0 && paid[0].Observed.ProbeID == d.ProbeID {
			line, paid = describe(paid[0]), paid[1:]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func wantStory(t *testing.T, r *rig.Rig, c catalog.Capability, want string) {
	t.Helper()
	if got := story(r, c); got != want {
		t.Errorf("%s\n got: %s\nwant: %s", c.Name, got, want)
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
			SELECT count(*) FROM settlements s JOIN receipts USING (probe_id) JOIN entries e ON e.probe_id = s.probe_id AND e.settlement_tx = s.transaction
			WHERE s.transaction = $1 AND wallet = lower($2) AND amount = $3`, tr.Tx.Hex(), tr.From.Hex(), tr.Amount.Int64()); n != 1 {
			t.Errorf("the transfer %+v is in %d entries", tr, n)
		}
	}
	for _, sum := range []string{`SELECT coalesce(sum(amount), 0)::text FROM settlements`, `SELECT coalesce(sum(amount), 0)::text FROM spend WHERE seller = ''`} {
		if got := pgtest.Value[string](t, r.DB, sum); got != total.String() {
			t.Errorf("%s gives %s, and the chain %s", sum, got, total)
		}
	}
}
