package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/wallets"
)

// cards issues a card for every capability, and then lets a day pass, in
// which one capability in a hundred gains an entry.
func (b *bench) cards() {
	size := sized(b, 100_000, 5000)
	now := time.Now()
	w := b.newWorld(newMarket(0, 0), size, 5)
	defer w.close()
	w.withoutIndexes("entries", func() { w.seedEntries(w.ids, 0, 60, now) })
	w.exec(`VACUUM ANALYZE entries, evidence, unpublished`)
	w.exec(`CHECKPOINT`)
	b.say("issuing")
	review := func(name string, ahead time.Duration) (figures map[string]float64) {
		const issued = `SELECT count(*) FROM cards WHERE sample_count >= 60 AND composite IS NOT NULL`
		before := w.number(issued)
		worker := w.start(name, spec{Roles: workerRole, Driven: true, Ahead: ahead})
		began := time.Now()
		w.chore(jobs.Review{})
		w.awaitJobs()
		figures = map[string]float64{"seconds": round(time.Since(began).Seconds()), "peak_mb": megabytes(worker.measure().PeakMemory)}
		figures["worker_cpu_seconds"], figures["cards"] = round(worker.stop().Seconds()), w.number(issued)-before
		return figures
	}
	all := review("cards", 0)
	b.rows["issue_cards"] = row{Figures: all, Target: "100,000 in under 300 s and 512 MB",
		Met: new(all["cards"] == float64(size) && all["seconds"] < 300*float64(size)/100_000 && all["peak_mb"] < 512)}

	w.seedEntries(w.ids[:size/100], 60, 61, now.Add(day))
	w.exec(`DELETE FROM river_job`)
	w.exec(`VACUUM ANALYZE`)
	read := w.entriesRead()
	upkeep := review("upkeep", day)
	upkeep["changed"], upkeep["entries_read"] = float64(size/100), w.entriesRead()-read
	b.rows["upkeep"] = row{Figures: upkeep, Target: "only the changed capabilities are read and issued",
		Met: new(upkeep["cards"] == upkeep["changed"] && upkeep["entries_read"] < 3*61*upkeep["changed"])}
}

// entriesRead is Postgres's own count, which a connection adds to as it closes.
func (w *world) entriesRead() float64 {
	w.DB.Reset()
	w.sleep(time.Second)
	return w.number(`SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'entries'`)
}

// withoutIndexes builds a table's indexes after a load, which is quicker than during it.
func (w *world) withoutIndexes(table string, load func()) {
	ready := func(is bool) {
		w.exec(`UPDATE pg_index SET indisready = $2 WHERE indrelid = $1::text::regclass`, table, is)
		w.DB.Reset()
	}
	ready(false)
	load()
	ready(true)
	w.unchecked(func(tx pgx.Tx) { must(tx.Exec(w, `REINDEX TABLE `+table)) })
}

func (w *world) chore(args river.JobArgs) int64 {
	return must(w.Queue.Insert(w, args, &river.InsertOpts{Queue: jobs.ChoreQueue})).Job.ID
}

// growth times one of each operation in a small world and in one ten times its
// size, by turns.
func (b *bench) growth() {
	var operations [2]map[string]func() time.Duration
	for i, scale := range []int{1, 10} {
		w := b.newWorld(newMarket(0, 0), scale*sized(b, 10_000, 1000), scale*sized(b, 2000, 400))
		defer w.close()
		operations[i] = w.operations()
	}
	r := row{Target: "each grows less than twofold", Met: new(true), Figures: map[string]float64{}}
	for _, name := range slices.Sorted(maps.Keys(operations[0])) {
		var small, large []time.Duration
		for range sized(b, 300, 100) {
			small = append(small, operations[0][name]())
			large = append(large, operations[1][name]())
		}
		grown := float64(quantile(large, 0.5)) / float64(quantile(small, 0.5))
		r.Figures[name] = round(grown)
		r.Figures[name+"_small_ms"] = ms(quantile(small, 0.5))
		r.Figures[name+"_large_ms"] = ms(quantile(large, 0.5))
		*r.Met = *r.Met && grown < 2
	}
	b.rows["growth"] = r
}

func (w *world) operations() map[string]func() time.Duration {
	w.seedStandings()
	// Each wallet has paid ten sellers, one a day.
	w.unchecked(func(tx pgx.Tx) {
		must(tx.Exec(w, `
			INSERT INTO receipts (payload_hash, probe_id, wallet, seller, network, pay_to, nonce,
				listed, quote, opened_at, valid_before, start_block)
			SELECT address || n, address || n, address, format('s%s.localhost', s), $1, '0x' || lpad(to_hex(s), 40, '0'), '',
				1000, 1000, at, at, 0
			FROM wallets, generate_series(1, 10) n, LATERAL (SELECT (derivation * 10 + n) % $2 AS s, now() - n * interval '1 day' AS at) paid`,
			rail.Network, len(w.ids)))
	})
	w.exec(`UPDATE wallets SET last_used_at = now() - interval '1 day'`)
	w.exec(`
		INSERT INTO demand (capability_id, network, pay_to, quote, draws_per_day, asked_at)
		SELECT id, $1, '', 1000, random() + 0.1, now() FROM capabilities`, rail.Network)
	w.exec(`INSERT INTO river_queue (name, paused_at, updated_at) VALUES ($1, now(), now())`, jobs.ProbeQueue)
	w.exec(`VACUUM ANALYZE`)
	origin := w.start("growth", spec{Roles: slices.Concat(apiRole, workerRole), Driven: true}, "TEPPI_API_CHECK_CACHE=0s").Origin
	pool := must(w.Wallets(w))
	order := rand.Perm(len(w.ids))
	paths := w.checks()
	next := func() (i int) {
		i, order = order[0], order[1:]
		return i
	}
	timed := func(work func()) time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
	// A list is walked page by page, and begun again at its end.
	list := func(query string) func() time.Duration {
		cursor := ""
		return func() time.Duration {
			var page []byte
			took := timed(func() { page = fetch(origin + "/v1/capabilities?limit=50&" + query + "&cursor=" + cursor) })
			cursor = gjson.GetBytes(page, "next").Str
			if !gjson.GetBytes(page, "items.0").Exists() {
				check(fmt.Errorf("the list is empty: %s", page))
			}
			return took
		}
	}
	return map[string]func() time.Duration{
		"check": func() time.Duration { return timed(func() { fetch(origin + uniform(paths)()) }) },
		"list":  list("sort=id"), "ranked_list": list("tier=OUTCOME_VERIFIED"), "class_list": list("tier=OUTCOME_VERIFIED&class=class7"),
		"lease": func() time.Duration {
			i := next()
			price := money.Units(1000)
			o := wallets.Order{ProbeID: w.ids[i], Listed: price, Version: 2, Want: wallets.Want{
				CapabilityID: w.ids[i], DrawsPerDay: 1,
				Seller: fmt.Sprintf("s%d.localhost", i), Network: rail.Network, PayTo: common.BytesToAddress(word(uint64(i)).Bytes()), Quote: price,
			}}
			w.exec(`INSERT INTO probes (id, capability_id, drawn_at, state) VALUES ($1, $1, now(), 'drawn')`, o.ProbeID)
			return timed(func() {
				check(pool.CanPay(w, o.Want))
				must(pool.Open(w, o, func(pgx.Tx, string) error { return nil }))
			})
		},
		"draw": func() time.Duration {
			id := w.ids[next()]
			w.exec(`UPDATE capabilities SET next_draw_at = now() WHERE id = $1`, id)
			job := w.chore(jobs.Dispatch{})
			w.await(`SELECT count(*) FROM river_job WHERE id = $1 AND state <> 'completed'`, job)
			took := must(postgres.Column[time.Duration](w, w.DB, `
				SELECT finalized_at - attempted_at FROM river_job, probes p WHERE river_job.id = $1 AND p.capability_id = $2`, job, id))
			if len(took) == 0 {
				check(errors.New("a scheduled probe that was due was not dispatched"))
			}
			return took[0]
		},
	}
}

// workers compares three processes with one, when each probe waits two seconds.
func (b *bench) workers() {
	const places = 30
	rate := func(processes int) float64 {
		w := b.newWorld(newMarket(time.Second, 0), 6000, 6005)
		defer w.close()
		for i := range processes {
			w.start(fmt.Sprint("worker", i), spec{Roles: workerRole}, fmt.Sprint("TEPPI_PROBE_WORKERS=", places))
		}
		return w.probeRate(sized(b, 40, time.Duration(20)) * time.Second)
	}
	b.rows["three_workers_vs_one"] = versus(rate(3), rate(1), "", 2.5)
}
