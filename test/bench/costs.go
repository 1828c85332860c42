package main

import (
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

// The whole market, each capability paid twice a week.
const (
	marketSize   = 48_000
	probesPerDay = marketSize * 2 / 7.0
)

// rpc counts every call, the chores' too, at the market's own pace and with the
// finality of a rollup, once payments are settling as fast as they are made.
func (b *bench) rpc() {
	lag := sized(b, 16*time.Minute, time.Minute)
	window := sized(b, 10*time.Minute, 3*time.Minute)
	w := b.newWorld(newMarket(0, lag), 1000, 1000)
	defer w.close()
	w.draw(w.ids, probesPerDay/day.Seconds())
	w.start("rpc", spec{Roles: workerRole})
	w.sleep(lag + sized(b, 3*time.Minute, time.Minute))
	count := func() (calls, paid, settled float64) {
		return float64(w.market.calls.Load()), w.number(`SELECT count(*) FROM receipts`), w.number(`SELECT count(transaction) FROM settlements`)
	}
	calls0, paid0, settled0 := count()
	w.sleep(window)
	calls, paid, settled := count()
	w.noFailures()
	// Calls go to both ends of a probe, and chance makes the two counts differ.
	each := (calls - calls0) / ((paid - paid0 + settled - settled0) / 2)
	b.rows["rpc_calls"] = row{Target: "at most 2 for a settled probe", Met: new(each <= 2 && settled > settled0), Figures: map[string]float64{
		"calls": calls - calls0, "paid": paid - paid0, "settled": settled - settled0, "per_settled_probe": round(each),
	}}
}

// storage probes the same capabilities round after round, and weighs the later
// half, when cards are as long as a window at two probes a week makes them.
func (b *bench) storage() {
	size, rounds := 100, sized(b, 64, 8)
	w := b.newWorld(newMarket(0, 0), size, size*rounds+5)
	defer w.close()
	w.start("storage", spec{Roles: workerRole}, "TEPPI_PROBE_PACE=0s")
	weigh := func(rounds int) map[string]float64 {
		for range rounds {
			w.draw(w.ids, 1e6)
			w.await(`SELECT (SELECT count(*) FROM capabilities WHERE next_draw_at <= now()) + count(*) FROM probes WHERE state <> 'done'`)
			w.await(`SELECT count(*) FROM unpublished`)
		}
		sizes := map[string]float64{"bodies": w.number(`SELECT sum(length(zstd)) FROM evidence WHERE place = 'database'`)}
		const tables = `SELECT relname::text FROM pg_stat_user_tables WHERE relname NOT LIKE 'river%'`
		for _, table := range must(postgres.Column[string](w, w.DB, tables)) {
			// As a steady state would, this leaves out the space of dead rows.
			w.exec(`VACUUM FULL ` + table)
			sizes[table] = w.number(`SELECT pg_total_relation_size($1::text)`, table)
		}
		sizes["card_documents"] = w.number(`SELECT sum(length(zstd)) FROM cards JOIN evidence USING (hash)`)
		sizes["entry_documents"] = w.number(`SELECT sum(length(zstd)) FROM entries JOIN evidence USING (hash)`)
		sizes["evidence"] -= sizes["bodies"] + sizes["card_documents"] + sizes["entry_documents"]
		return sizes
	}
	const settled = `SELECT count(transaction) FROM settlements`
	before := weigh(rounds / 2)
	earlier := w.number(settled)
	after, probes := weigh(rounds/2), w.number(settled)-earlier
	figures, total := map[string]float64{"probes_weighed": probes}, 0.0
	for part := range after {
		each := (after[part] - before[part]) / probes
		total += each
		if each >= 20 {
			figures["bytes_"+part] = round(each)
		}
	}
	figures["beyond_bodies_bytes"] = round(total - figures["bytes_bodies"])
	figures["year_at_48000_gb"] = round(total * probesPerDay * 365 / 1e9)
	b.rows["stored_per_probe"] = row{Figures: figures}
}
