package faulttest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// report prints what was done, and the breaches of each promise.
func (t *trial) report() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	byKind := map[string]int{}
	for f, times := range t.deck.struck {
		byKind[f.kind] += times
	}
	fmt.Fprintln(table, "\nFault\tTimes")
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		fmt.Fprintf(table, "%s\t%d\n", kind, byKind[kind])
	}
	fmt.Fprintf(table, "in all\t%d\n", t.deck.total())

	fmt.Fprintln(table, "\nRail\tReceipts\tOf follow-ups\tReceived\tCharged\tRefunded\tDollars charged")
	for _, r := range allRails {
		var received, charged, refunded, sum int64
		for _, s := range t.sales {
			if s.rail == r {
				received++
				charged += min(1, t.onChain[s.charge].Amount)
				refunded += min(1, t.onChain[s.refund].Amount)
				sum += t.onChain[s.charge].Amount
			}
		}
		const receipts = `receipts JOIN probes ON id = probe_id WHERE method = $1`
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%.6f\n", r.name, t.count(receipts, r.method),
			t.count(receipts+` AND trigger = 'follow_up'`, r.method), received, charged, refunded, float64(sum)/1e6)
	}

	fmt.Fprintln(table, "\nNetwork\tTop-ups\tExpired")
	for _, network := range networks {
		const topUps = `transfers WHERE network = $1 AND state = $2`
		fmt.Fprintf(table, "%s\t%d\t%d\n", network, t.count(topUps, network, "settled"), t.count(topUps, network, "expired"))
	}

	fmt.Fprintln(table, "\nOutcome\tProbes")
	for _, row := range column[string](t.world, `
		SELECT concat_ws(', ', outcome, inconclusive) || E'\t' || count(*) FROM probes GROUP BY outcome, inconclusive ORDER BY count(*) DESC`) {
		fmt.Fprintln(table, row)
	}

	fmt.Fprintln(table, "\nPromise\tBreaches")
	for _, promise := range []string{moneyKept, noBlame, onlyOnProof, recomputable} {
		fmt.Fprintf(table, "%s\t%d\n", promise, t.breaches[promise])
	}
	t.check(table.Flush())
	t.t.Log(text.String())
}
