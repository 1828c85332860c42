package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	mathrand "math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

const day = 24 * time.Hour

var (
	apiRole    = []daemon.Role{daemon.API}
	workerRole = []daemon.Role{daemon.Worker}
)

// world is one installation, with a market and a catalog of made-up sellers.
type world struct {
	*bench
	*install.Installation
	market   *market
	env      []string
	ids      []string
	children []*child
}

// newWorld has one capability for each seller, and none is due to be drawn.
func (b *bench) newWorld(m *market, capabilities, wallets int) *world {
	name := "bench_" + strings.ToLower(rand.Text())
	b.administer("CREATE DATABASE " + name)
	w := b.openWorld(name, m, wallets)
	w.fill(capabilities)
	return w
}

// administer runs a statement outside every world's database, and returns how many rows it had.
func (b *bench) administer(sql string, args ...any) int64 {
	admin := must(pgx.Connect(b, b.cluster.URL("postgres")))
	defer admin.Close(b)
	return must(admin.Exec(b, sql, args...)).RowsAffected()
}

// openWorld makes up the keys from the database's name, so that a database can be opened again.
func (b *bench) openWorld(name string, m *market, wallets int) *world {
	w := &world{bench: b, market: m, env: []string{
		"DATABASE_URL=" + b.cluster.URL(name), "TEPPI_DATA_DIR=" + filepath.Join(b.dir, name), "TEPPI_API_LISTEN=127.0.0.1:0",
		"TEPPI_RPC_BASE_SEPOLIA=" + m.node.URL,
		"TEPPI_PROBE_WATCH_EVERY=0s",
		"TEPPI_BUDGET_PER_DAY=100000", "TEPPI_PROBE_ALLOW_ADDRESSES=127.0.0.1/32", fmt.Sprint("TEPPI_WALLETS_SIZE=", wallets),
	}}
	for _, secret := range []secrets.Name{secrets.WalletSeed, secrets.CardKey, secrets.CheckKey} {
		w.env = append(w.env, fmt.Sprintf("%s=%x", secret.Variable(), sha256.Sum256([]byte(name+secret.Variable()))))
	}
	w.Installation = open(b, w.env, clock.System{})
	return w
}

func (w *world) fill(capabilities int) {
	must(w.Networks(w))
	must(w.Wallets(w))
	// With the rates on record, the first worker leaves the far-off draws where they are.
	must(catalog.Reschedule(w, w.DB, catalog.Timing{Now: time.Now(), Rates: w.Rates()}))
	w.exec(`
		INSERT INTO balances (wallet, network, amount, checked_at)
		SELECT address, $1, 10e6, now() - random() * interval '1 day' FROM wallets`, rail.Network)

	var urls []string
	for i := range capabilities {
		urls = append(urls, w.market.url(i))
		w.ids = append(w.ids, must(capability.Parse("GET", urls[i])).ID())
	}
	w.exec(`
		WITH listed AS (SELECT id, url, n, format('s%s.localhost', n - 1) AS seller
			FROM unnest($1::text[], $2::text[]) WITH ORDINALITY l (id, url, n)),
		     sold AS (INSERT INTO sellers (seller) SELECT seller FROM listed)
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, listed_class, pay, price, added_at, next_draw_at)
		SELECT id, 'GET', url, left(url, -6), '/quote', false, seller, seller, 'class' || n % 20, true, 1000,
			now() - interval '1 year', now() + interval '1 year'
		FROM listed`, w.ids, urls)
	w.exec(`VACUUM ANALYZE capabilities, sellers, wallets, balances`)
}

func (w *world) close() {
	for _, c := range w.children {
		c.stop()
	}
	check(w.Close())
	w.market.close()
}

func (w *world) start(name string, s spec, env ...string) *child {
	c := w.bench.start(name, s, append(w.env[:len(w.env):len(w.env)], env...)...)
	w.children = append(w.children, c)
	return c
}

func (w *world) exec(sql string, args ...any) { must(w.DB.Exec(w, sql, args...)) }

func (w *world) number(sql string, args ...any) float64 {
	return must(postgres.Value[float64](w, w.DB, sql, args...))
}

// await waits until a query counts nothing. A job that fails ends the run.
func (w *world) await(sql string, args ...any) {
	for began := time.Now(); w.number(sql, args...) > 0; w.sleep(min(time.Since(began)/100+time.Millisecond, time.Second)) {
		w.noFailures()
	}
}

func (w *world) noFailures() {
	failed := river.NewJobListParams().States(rivertype.JobStateRetryable, rivertype.JobStateDiscarded).First(1)
	for _, job := range must(w.Queue.JobList(w, failed)).Jobs {
		check(fmt.Errorf("a job failed: %s: %v", job.Kind, job.Errors))
	}
}

func (w *world) awaitJobs() {
	w.await(`SELECT count(*) FROM (SELECT FROM river_job WHERE state IN ('available', 'running', 'scheduled', 'retryable') LIMIT 1) j`)
}

// draw makes capabilities due from now on, at random, so many a second.
func (w *world) draw(ids []string, perSecond float64) {
	w.exec(`UPDATE capabilities SET next_draw_at = now() + random() * $2 * interval '1 second' WHERE id = ANY ($1)`, ids,
		float64(len(ids))/perSecond)
}

// unchecked writes made-up rows, without the triggers and foreign keys.
func (w *world) unchecked(write func(pgx.Tx)) {
	check(pgx.BeginFunc(w, w.DB, func(tx pgx.Tx) error {
		must(tx.Exec(w, `SET LOCAL session_replication_role = replica; SET LOCAL maintenance_work_mem = '512MB'`))
		write(tx)
		return nil
	}))
}

// history makes up the samples of one capability: one a day, and a price that
// varies for one capability in ten.
func history(i, samples int, end time.Time) []scoring.Sample {
	all := make([]scoring.Sample, samples)
	for n := range all {
		all[n] = sample(i, n, end.Add(time.Duration(n-samples)*day))
	}
	return all
}

func sample(i, n int, at time.Time) scoring.Sample {
	random := mathrand.New(mathrand.NewPCG(uint64(i), uint64(n)))
	right, price := new(min(1, float64(random.IntN(25)))), 1.0
	if i%10 == 0 {
		price -= random.Float64() / 5
	}
	return scoring.Sample{
		ID: fmt.Sprintf("ent_%03d_%012d", n, i), At: at.Truncate(time.Second).UTC(), Contributor: fmt.Sprintf("w_%016x", random.IntN(2000)),
		Correctness: right, Honesty: right, SchemaConformance: right, Liveness: new(1.0), PriceStability: &price,
		LatencyMS: new(100 + 80*random.ExpFloat64()),
	}
}

// figures makes up those of 500 rated cards, as JSON.
func (w *world) figures() (figures []string) {
	for i := range 500 {
		now := time.Now()
		figures = append(figures, string(encode(must(scoring.Score(scoring.Input{
			CapabilityID: w.ids[0], Tier: scoring.Outcome, AsOf: now, ClassMedianMS: 250, Samples: history(i, 60, now),
		})))))
	}
	return figures
}

// seedStandings gives every capability what a check or a list reads of a rated card.
func (w *world) seedStandings() {
	w.unchecked(func(tx pgx.Tx) {
		must(tx.Exec(w, `
			WITH c AS (SELECT id, origin, class, encode(sha256(id::bytea), 'hex') AS digits, (row_number() OVER () - 1) % 500 + 1 AS n
				FROM capabilities),
			f AS MATERIALIZED (SELECT n, f, f ->> 'band' AS band, (f ->> 'composite')::float8 AS composite
				FROM unnest($1::text[]::json[]) WITH ORDINALITY f (f, n)),
			s AS (INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, p95_ms, figures, review_at, card_class)
				SELECT id, 'OUTCOME_VERIFIED', 'sha256:' || digits, true, band, composite, 250, f, 'infinity', class FROM c JOIN f USING (n)),
			a AS (INSERT INTO advice (capability_id, defects, warnings, pay_to, asset, amount, passed, paid_payees, rails)
				SELECT id, '[]', '[]', pay_to, $2, 1000, true, ARRAY[pay_to], jsonb_build_array(jsonb_build_object(
					'network', $3::text, 'method', 'eip3009', 'asset', $2::text, 'decimals', 6, 'pay_to', pay_to, 'atomic', '1000',
					'calls', 60, 'passed', 60, 'defects', '[]'::jsonb))
				FROM c, concat('0x', left(digits, 40)) pay_to)
			INSERT INTO payees (address, origins, listed, graded, with_defects, best_band, best_tier)
			SELECT '0x' || left(digits, 40), 1, 1, 1, 0, band, 'OUTCOME_VERIFIED' FROM c JOIN f USING (n)`,
			w.figures(), rail.Token.Hex(), rail.Network))
	})
	w.exec(`VACUUM ANALYZE standings, advice, payees`)
}

// seedEntries writes paid entries from..to of these capabilities, in order of
// time as a live record has them. The last is unpublished. Only the newest five,
// which the issuer reads whole, have their bytes.
func (w *world) seedEntries(ids []string, from, to int, end time.Time) {
	packer := must(zstd.NewWriter(nil))
	w.unchecked(func(tx pgx.Tx) {
		for n := from; n < to; n++ {
			var entries, documents, unpublished [][]any
			for i, id := range ids {
				s := sample(i, n, end.Add(time.Duration(n+1-to)*day))
				hash, transaction := digest.Of([]byte(s.ID)), "0x"+digest.Of([]byte(id + s.ID))[7:]
				if n >= to-5 {
					x := []judge.Exchange{{RequestHash: hash, ResponseHash: hash, ElapsedMS: *s.LatencyMS, Ending: judge.Complete}}
					paid := &judge.Settlement{Network: rail.Network, Transaction: transaction, PayTo: transaction[:42], Asset: rail.Token.Hex(),
						Amount: "1000"}
					document := encode(judge.Entry{
						Schema: judge.EntrySchema, Sample: s, CapabilityID: id, Tier: scoring.Outcome,
						RequestHash: &hash, ResponseHash: &hash, HandshakeRequestHash: &hash, HandshakeResponseHash: &hash,
						Reasons: []string{judge.Passed}, Delivered: new(true), AnswerFingerprint: hash, Quote: &paid.Amount, Settlement: paid,
						Offer:    &judge.Offer{Network: paid.Network, Asset: paid.Asset, PayTo: paid.PayTo},
						Observed: judge.Observation{Handshake: x, Purchase: &judge.Purchase{Attempt: &judge.Attempt{Exchanges: x, Settlement: paid}}},
					})
					key := sha256.Sum256(document)
					hash = digest.Of(document)
					documents = append(documents, []any{key[:], packer.EncodeAll(document, nil), n < to-1, "resident"})
				}
				entries = append(entries, []any{hash, s.ID, s.ID, id, string(scoring.Outcome), s.At, s.Contributor,
					s.Correctness, s.Honesty, s.SchemaConformance, s.Liveness, s.PriceStability, s.LatencyMS, *s.Correctness == 1, transaction})
				if n == to-1 {
					unpublished = append(unpublished, []any{hash, id, []string{}})
				}
			}
			fill := func(table, columns string, rows [][]any) {
				must(tx.CopyFrom(w, pgx.Identifier{table}, strings.Fields(columns), pgx.CopyFromRows(rows)))
			}
			fill("evidence", "key zstd public place", documents)
			fill("unpublished", "hash capability_id cites", unpublished)
			fill("entries", `hash id probe_id capability_id tier at contributor
				correctness honesty schema_conformance liveness price_stability latency_ms delivered settlement_tx`, entries)
		}
	})
}
