package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// soak runs the API and the workers in one process. Each minute has steady load,
// then a flood from four times as many connections as may be in flight, and then
// a pause in which the process is looked at. Paid probes run throughout.
func (b *bench) soak() {
	const probesPerSecond = 8
	minutes := sized(b, 20, 3)
	probes := probesPerSecond * 60 * minutes
	w := b.newWorld(newMarket(50*time.Millisecond, 0), 48_000, probes+5)
	defer w.close()
	w.seedStandings()
	w.unchecked(func(tx pgx.Tx) {
		must(tx.Exec(w, `
			WITH a AS (DELETE FROM advice WHERE capability_id = ANY ($1))
			DELETE FROM standings WHERE capability_id = ANY ($1)`, w.ids[:probes]))
	})
	w.draw(w.ids[:probes], probesPerSecond)
	teppi := w.start("soak", spec{Roles: slices.Concat(apiRole, workerRole)}, "PGAPPNAME=soak")
	checks := w.checks()
	lists := []string{"/v1/capabilities", "/v1/capabilities?tier=OUTCOME_VERIFIED", "/v1/policy/payouts", "/v1/log/checkpoint"}
	pick := zipf(slices.Concat(checks[:1000], lists, checks[1000:]))
	steady := func() string {
		time.Sleep(10 * time.Millisecond)
		return pick()
	}

	// The cache of checks grows until every endpoint has been asked about, which would otherwise take hours.
	for _, path := range checks {
		fetch(teppi.Origin + path)
	}

	var measured []vitals
	var connections []float64
	var calm, flood tally
	for minute := range minutes {
		t := b.load(teppi.Origin, 8, 50*time.Second, steady)
		f := b.load(teppi.Origin, 4*w.Config.API.MaxInFlight, 5*time.Second, uniform(lists[:2]))
		b.sleep(5 * time.Second)
		v := teppi.measure()
		held := w.number(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'soak'`)
		b.say("minute %d: %.0f/s, p99 %g ms; flood served %d, shed %d; heap %g MB, %d goroutines, %d files, %.0f connections; %.0f jobs kept",
			minute+1, t.rate(), ms(quantile(t.served, 0.99)), len(f.served), f.shed, megabytes(v.Heap), v.Goroutines, v.Files, held,
			w.number(`SELECT count(*) FROM river_job`))
		measured = append(measured, v)
		connections = append(connections, held)
		calm.add(t)
		flood.add(f)
	}
	w.noFailures()
	figures := map[string]float64{
		"minutes": float64(minutes), "steady_per_second": round(calm.rate()), "steady_p99_ms": ms(quantile(calm.served, 0.99)),
		"steady_shed":  float64(calm.shed),
		"flood_served": float64(len(flood.served)), "flood_shed": float64(flood.shed), "peak_mb": megabytes(teppi.PeakMemory),
		"probes_drawn": w.number(`SELECT count(*) FROM probes`), "probes_settled": w.number(`SELECT count(transaction) FROM settlements`),
	}
	for _, minute := range []int{1, minutes / 2, minutes - 1} {
		v, at := measured[minute], fmt.Sprintf("_at_%02d", minute+1)
		figures["heap_mb"+at] = megabytes(v.Heap)
		figures["goroutines"+at] = float64(v.Goroutines)
		figures["open_files"+at], figures["db_connections"+at] = float64(v.Files), connections[minute]
	}
	half, end := measured[minutes/2], measured[minutes-1]
	b.rows["soak"] = row{Figures: figures,
		Target: "only the flood is shed, and neither heap nor goroutines nor files grow by half in the later half",
		Met: new(calm.shed == 0 && flood.shed > 0 && 2*end.Heap < 3*half.Heap && 2*end.Goroutines < 3*half.Goroutines &&
			2*end.Files < 3*half.Files)}
}
