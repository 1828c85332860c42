package main

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/alarmsim"
)

// changesPerYear is how often each endpoint is assumed to show a free check something new.
const changesPerYear = 12

// storage probes the same capabilities round after round, and weighs the later
// half, when cards are as long as a window at two probes a week makes them.
func (b *bench) storage() {
	size, rounds, extraRounds := 100, sized(b, 64, 8), sized(b, 6, 2)
	// Follow-ups take only the wallets that the schedule can spare.
	w := b.newWorld(newMarket(0, 0), size, size*(rounds+extraRounds+3))
	defer w.close()
	w.start("storage", spec{Roles: workerRole}, "TEPPI_PROBE_PACE=0s")
	schedule := func() {
		for range rounds / 2 {
			w.draw(w.ids, 1e6)
			w.awaitProbes()
		}
	}
	schedule()
	parts, probes := w.growthFor(settledProbes, schedule)
	figures, total := map[string]float64{"probes_weighed": probes}, parts.total()
	for part, each := range parts {
		if each >= 20 {
			figures["bytes_"+part] = round(each)
		}
	}
	beyond := total - parts["bodies"]
	figures["beyond_bodies_bytes"] = round(beyond)
	figures["year_at_48000_gb"] = round(total * probesPerDay * 365 / 1e9)
	b.rows["stored_per_probe"] = row{Target: "at most 7,000 bytes beyond transcripts", Met: new(beyond <= 7000), Figures: figures}
	w.weighExtras(extraRounds, total*probesPerDay/marketSize*365)
}

const settledProbes = `SELECT count(transaction) FROM settlements`

// weighExtras compares a year of one endpoint's follow-ups and free checks with the bytes of its scheduled probes.
func (w *world) weighExtras(rounds int, scheduled float64) {
	ask := func(x catalog.Extra) {
		var batch pgx.Batch
		catalog.QueueExtraProbes(&batch, w.ids, x)
		check(w.DB.SendBatch(w, &batch).Close())
		w.awaitProbes()
	}
	followUp, followUps := w.growthFor(settledProbes, func() {
		for range rounds {
			ask(catalog.Extra{Trigger: judge.FollowUp, MayPay: true})
		}
	})

	// There are 8,760 a year, so a page more or less would swamp the figure. Their rows are counted instead.
	before := w.countRows()
	ask(catalog.Extra{Trigger: judge.FreeCheck, Times: rounds})
	quietRows := w.countRows() - before

	change, changes := w.growthFor(`SELECT count(*) FROM entries WHERE trigger = 'watch'`, func() {
		for range rounds {
			w.market.discount.Add(1)
			ask(catalog.Extra{Trigger: judge.FreeCheck})
			w.exec(`UPDATE extra_probes SET due_at = now()`) // the confirmations
			w.awaitProbes()
		}
	})

	simulated := alarmsim.Table(1000)
	extra := simulated[slices.IndexFunc(simulated, func(r alarmsim.Row) bool { return r.Key == "honest_2_spending" })].Measured / 100
	byFollowUps := extra * probesPerDay / marketSize * 365 * followUp.total() / scheduled
	byChanges := changesPerYear * change.total() / scheduled
	w.rows["stored_by_extra_probes"] = row{
		Target: "at most a fifth of a year's growth", Met: new(byFollowUps+byChanges <= 0.2 && quietRows == 0),
		Figures: map[string]float64{
			"follow_ups_weighed": followUps, "follow_up_bytes": round(followUp.total()), "follow_ups_per_scheduled_probe": round(extra),
			"changes_weighed": changes, "change_bytes": round(change.total()), "rows_from_checks_with_no_news": quietRows,
			"share_follow_ups": round(byFollowUps), "share_free_checks": round(byChanges), "share": round(byFollowUps + byChanges),
			"changes_a_year_within_a_fifth": round((0.2 - byFollowUps) * scheduled / change.total()),
		},
	}
}

// awaitProbes waits until every probe that is due has ended, and its results are published.
func (w *world) awaitProbes() {
	w.await(`
		SELECT (SELECT count(*) FROM capabilities WHERE next_draw_at <= now()) + (SELECT count(*) FROM extra_probes WHERE due_at <= now())
			+ (SELECT count(*) FROM probes WHERE state <> 'done') + (SELECT count(*) FROM unpublished)`)
}

// weights are bytes by table, with the compressed documents apart from the rest of the evidence table.
type weights map[string]float64

func (parts weights) total() (bytes float64) {
	for _, part := range parts {
		bytes += part
	}
	return bytes
}

// growthFor returns what some work adds to the database for each thing that a query counts, and how many of those it made.
func (w *world) growthFor(count string, work func()) (each weights, made float64) {
	before, earlier := w.weigh(), w.number(count)
	work()
	each, made = w.weigh(), w.number(count)-earlier
	for part := range each {
		each[part] = (each[part] - before[part]) / made
	}
	return each, made
}

func (w *world) weigh() weights {
	parts := weights{
		"bodies":          w.number(`SELECT sum(length(zstd)) FROM evidence WHERE place = 'database'`),
		"card_documents":  w.number(`SELECT sum(length(zstd)) FROM cards JOIN evidence ON key = hash_key(hash)`),
		"entry_documents": w.number(`SELECT sum(length(zstd)) FROM entries JOIN evidence ON key = hash_key(hash)`),
	}
	documents := parts.total()
	for _, table := range w.tables() {
		// As a steady state would, this leaves out the space of dead rows.
		w.exec(`VACUUM FULL ` + table)
		parts[table] = w.number(`SELECT pg_total_relation_size($1::text)`, table)
	}
	parts["evidence"] -= documents
	return parts
}

func (w *world) countRows() (rows float64) {
	for _, table := range w.tables() {
		rows += w.number(`SELECT count(*) FROM ` + table)
	}
	return rows
}

// tables leaves out the job queue, which keeps nothing for long.
func (w *world) tables() []string {
	return must(postgres.Column[string](w, w.DB, `SELECT relid::regclass::text FROM pg_stat_user_tables WHERE relname NOT LIKE 'river%'`))
}
