package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scoring"
)

var (
	//go:embed official.mjs
	officialScript string
	//go:embed bootstrap.py
	scipyScript string
)

func (b *bench) check() {
	w := b.newWorld(newMarket(0, 0), 100_000, 5)
	defer w.close()
	w.seedStandings()
	paths := w.checks()
	cached := w.start("check", spec{Roles: apiRole})
	cold := w.start("cold", spec{Roles: apiRole}, "TEPPI_API_CHECK_CACHE=0s")
	body := fetch(cold.Origin + paths[0])
	fields := gjson.GetManyBytes(body, "signature", "composite", "payee.listed")
	if fields[0].Str == "" || fields[1].Num == 0 || fields[2].Num == 0 {
		check(fmt.Errorf("a check is not signed and graded: %s", body))
	}
	w.exec(`CREATE TABLE baseline (key integer PRIMARY KEY, body bytea)`)
	w.exec(`INSERT INTO baseline (key, body) SELECT generate_series(0, $1::int - 1), $2`, len(paths), body)
	w.exec(`VACUUM ANALYZE baseline`)
	w.exec(`CHECKPOINT`)

	// The cache starts empty, and the run lasts as long as its answers do.
	bare := w.start("echo", spec{Body: string(body)})
	ask := zipf(paths)
	// Both instances make their first snapshot meanwhile, which would slow the baseline.
	b.load(bare.Origin, clients, sized(b, 15, time.Duration(5))*time.Second, ask)
	before := b.load(bare.Origin, clients, sized(b, 15, time.Duration(5))*time.Second, ask)
	ours := b.load(cached.Origin, clients, time.Minute, ask)
	before.add(b.load(bare.Origin, clients, before.elapsed, ask))
	r := versus(ours.rate(), before.rate(), "", 0.6)
	p99 := ms(quantile(ours.served, 0.99))
	r.Target, r.Met = r.Target+", and p99 under 10 ms", new(*r.Met && p99 < 10)
	r.Figures["p99_ms"] = p99
	r.Figures["baseline_p99_ms"] = ms(quantile(before.served, 0.99))
	r.Figures["body_bytes"] = float64(len(body))
	b.rows["check_vs_echo"] = r

	selecting := w.start("select", spec{Database: w.Config.DatabaseURL})
	var teppi, baseline tally
	for range sized(b, 6, 2) {
		baseline.add(b.load(selecting.Origin, clients, 4*time.Second, ask))
		teppi.add(b.load(cold.Origin, clients, 4*time.Second, ask))
	}
	r = versus(teppi.rate(), baseline.rate(), "", 0.55)
	r.Figures["p99_ms"] = ms(quantile(teppi.served, 0.99))
	b.rows["cold_check_vs_postgres"] = r
}

func (b *bench) probe() {
	const fastest = 450 // probes a second
	window := sized(b, 40, time.Duration(20)) * time.Second
	size := fastest * int((warmUp + window).Seconds())
	w := b.newWorld(newMarket(0, 0), size, size+5)
	defer w.close()
	official := func() (rate float64, skipped string) {
		node := exec.CommandContext(b, "node", "--input-type=module", "--eval", officialScript, w.market.sellers.URL+"/quote",
			fmt.Sprint(window.Seconds()/4))
		node.Dir = tools.Path("test/interop")
		return baseline(node, "@x402/fetch is not installed: it needs node, and `npm ci` in test/interop")
	}
	before, skipped := official()

	// A probe ends by queueing its card. The mode "cards" measures the issuing.
	w.exec(`INSERT INTO river_queue (name, paused_at, updated_at) VALUES ($1, now(), now())`, jobs.CardQueue)
	worker := w.start("probe", spec{Roles: workerRole})
	ours := w.probeRate(window)
	worker.stop()
	after, _ := official()
	b.rows["probe_vs_official_client"] = versus(ours, (before+after)/2, skipped, 0.4)
	floor := w.floorRate(window / 4)
	b.rows["probe_vs_floor"] = row{Ratio: round(ours / floor), Teppi: round(ours), Baseline: round(floor)}
}

const (
	// warmUp outlasts the wait for the first settlements.
	warmUp = 15 * time.Second
	// inHand is the least backlog, which fills every place of three workers.
	inHand = 200
)

// probeRate counts whole probes: paid, settled, judged right and appended. It takes
// the slower of the two ends, so that no backlog is counted as speed.
func (w *world) probeRate(window time.Duration) float64 {
	const paid, judged = `SELECT count(*) FROM receipts`, `SELECT count(*) FROM entries WHERE correctness = 1 AND settlement_tx IS NOT NULL`
	undrawn := w.ids
	// Draws come as fast as probes take them, with two of the dispatcher's seconds in hand.
	feed := func(d time.Duration) {
		for began, paidBefore := time.Now(), w.number(paid); time.Since(began) < d; w.sleep(time.Second / 2) {
			done := w.number(paid)
			pace := (done - paidBefore) / (time.Since(began).Seconds() + 0.1)
			more := min(max(0, int(done+2*pace)+inHand-(len(w.ids)-len(undrawn))), len(undrawn))
			w.exec(`UPDATE capabilities SET next_draw_at = now() WHERE id = ANY ($1)`, undrawn[:more])
			undrawn = undrawn[more:]
		}
	}
	feed(warmUp)
	began := time.Now()
	opened := w.number(paid)
	ended := w.number(judged)
	feed(window)
	opened, ended = w.number(paid)-opened, w.number(judged)-ended
	w.noFailures()
	if ended == 0 {
		check(errors.New("no probe was settled and judged"))
	}
	w.say("in %s, %.0f were paid and %.0f judged", window, opened, ended)
	return min(opened, ended) / time.Since(began).Seconds()
}

func (b *bench) score() {
	now, d := time.Now(), sized(b, 10, time.Duration(4))*time.Second
	inputs := make([]scoring.Input, 200)
	for i := range inputs {
		inputs[i] = scoring.Input{CapabilityID: fmt.Sprint("cap_", i), Tier: scoring.Outcome, AsOf: now, ClassMedianMS: 150,
			Samples: history(i, 60, now)}
	}
	python := exec.CommandContext(b, "python3", "-c", scipyScript, fmt.Sprint(d.Seconds()))
	python.Stdin = bytes.NewReader(encode(inputs))
	python.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
	scipy, skipped := baseline(python, "scipy is not installed for the python3 on PATH")

	runtime.GC()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	began, cards := time.Now(), 0
	for ; time.Since(began) < d; cards++ {
		must(scoring.Score(inputs[cards%len(inputs)]))
	}
	b.rows["score_vs_scipy"] = versus(float64(cards)/time.Since(began).Seconds(), scipy, skipped, 12)
}

// baseline runs a script that prints its rate, or nothing if its library is missing.
func baseline(script *exec.Cmd, missing string) (rate float64, skipped string) {
	script.Stderr = os.Stderr
	out, err := script.Output()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) || err == nil && len(out) == 0 {
		return 0, missing
	}
	check(err)
	return must(strconv.ParseFloat(strings.TrimSpace(string(out)), 64)), ""
}
