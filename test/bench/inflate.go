package main

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
)

//go:embed inflate.sql
var inflateScript string

// aged is a world with a year of history. Its tables are unlogged, so it is for measuring reads.
type aged struct {
	*world
	// probed is an endpoint with one real probe, whose scorecard verifies. veteran has a year of results, and real scorecards.
	probed, veteran string
}

// newAged has 50,000 endpoints, 5 million paid calls and 50,000 retired wallets, or a tenth of each if the run is quick.
// It takes the database of an earlier run, if --keep has kept one.
func (b *bench) newAged() aged {
	const servingWallets = 2000
	size := sized(b, 50_000, 5000)
	name := fmt.Sprint("year_", size)
	m := newMarket(0, 0)
	if b.administer(`SELECT FROM pg_database WHERE datname = $1`, name) > 0 {
		a := aged{world: b.openWorld(name, m, servingWallets)}
		// This is the last that inflating writes, and a crash empties an unlogged table.
		if a.number(`SELECT count(*) FROM pg_tables WHERE tablename = 'inflated'`) > 0 &&
			a.DB.QueryRow(b, `SELECT probed, veteran FROM inflated`).Scan(&a.probed, &a.veteran) == nil {
			return a
		}
		check(a.Close())
		b.administer(`DROP DATABASE ` + name)
	}
	b.administer(`CREATE DATABASE ` + name)
	a := aged{world: b.openWorld(name, m, servingWallets)}
	a.fill(1)
	a.probed = a.ids[0]
	a.inflate(size)
	a.exec(`CREATE UNLOGGED TABLE inflated AS SELECT $1::text AS probed, $2::text AS veteran`, a.probed, a.veteran)
	return a
}

func (a *aged) inflate(size int) {
	began := time.Now()
	template := a.probeOnce()
	a.loosen()
	load := func() { a.unchecked(func(tx pgx.Tx) { a.runScript(tx, size, template) }) }
	for _, table := range []string{"probes", "receipts", "settlements", "entries"} {
		inner := load
		load = func() {
			a.withoutIndexes(table, func() {
				inner()
				a.say("indexing %s", table)
			})
		}
	}
	load()
	a.say("inflating the log")
	a.withoutIndexes("log", a.logEntries)
	a.exec(`VACUUM ANALYZE`)
	a.say("deriving what triggers would have")
	a.exec(`SELECT count(weigh_payee(pay_to, capability_id)) FROM demand`)
	a.issueCards()
	a.exec(`VACUUM ANALYZE payee_records, log_stretches, cards, evidence, unpublished, river_job`)
	a.say("inflated to %.1f GB in %s", a.number(`SELECT pg_database_size(current_database()) / 1e9`), time.Since(began).Round(time.Second))
}

// probeOnce pays the world's one endpoint, and returns the published result.
func (a *aged) probeOnce() []byte {
	worker := a.start("first", spec{Roles: workerRole})
	defer worker.stop()
	a.draw(a.ids, 1e6)
	a.await(`SELECT 1 - count(*) FROM published WHERE settlement_tx IS NOT NULL`)
	return must(evidence.Get(a, a.DB, must(postgres.Value[string](a, a.DB, `SELECT hash FROM published WHERE settlement_tx IS NOT NULL`))))
}

// loosen drops what only writers need and what would take most of the time: the write-ahead log of the large tables,
// the foreign keys, which an unlogged table can't be the target of, and the exclusion constraints on reusing a wallet.
func (a *aged) loosen() {
	for _, drop := range must(postgres.Column[string](a, a.DB, `
		SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
		WHERE contype = 'f' OR contype = 'x' AND starts_with(conname, 'wallet_')`)) {
		a.exec(drop)
	}
	for _, table := range []string{"probes", "receipts", "settlements", "entries", "log"} {
		a.exec(`ALTER TABLE ` + table + ` SET UNLOGGED`)
	}
}

func (a *aged) runScript(tx pgx.Tx, size int, template []byte) {
	must(tx.Exec(a, `
		SET LOCAL work_mem = '256MB';
		CREATE TEMPORARY TABLE endpoints (i bigint, id text, origin text, path text, seller text, description text)`))
	must(tx.Exec(a, `
		CREATE TEMPORARY TABLE given AS SELECT $1::bigint AS size, $2::text AS network, $3::text AS asset, $4::jsonb AS template,
			$5::text[]::json[] AS figures, ended - interval '365 days' AS began, ended
		FROM date_trunc('second', now() - interval '20 minutes') ended`, size, rail.Network, rail.Token.Hex(), template, a.figures()))
	describe := zipf(madeUpWords())
	columns := strings.Fields("i id origin path seller description")
	must(tx.CopyFrom(a, pgx.Identifier{"endpoints"}, columns, pgx.CopyFromSlice(size, func(i int) ([]any, error) {
		// One seller has a hundredth of the market, and each of the others 25 endpoints.
		address, err := capability.Parse("GET", fmt.Sprint(a.market.url(1+max(i, size/100-1)/25), "/", i))
		if i == 0 {
			a.veteran = address.ID()
		}
		return []any{i, address.ID(), address.Origin(), address.Path(), address.Seller(), phrase(descriptionWords, describe)}, err
	})))
	for _, step := range strings.Split(inflateScript, "\n-- step: ")[1:] {
		name, sql, _ := strings.Cut(step, "\n")
		a.say("inflating %s", name)
		must(tx.Exec(a, sql))
	}
	check(evidence.Publish(a, tx, must(evidence.PutAll(a, tx, must(postgres.Column[[]byte](a, tx, `SELECT document FROM documents`))))...))
}

// logEntries gives each made-up result a leaf in the real Merkle tree, after those of the real probe.
func (a *aged) logEntries() {
	var frontier logdoc.Frontier
	for _, leaf := range must(postgres.All[logdoc.Leaf](a, a.DB, `
		SELECT position, kind, capability_id, tier::text, hash FROM log ORDER BY position + 0`)) {
		frontier.Append(leaf)
	}
	a.exec(`ANALYZE entries, unpublished`)
	entries := must(a.DB.Query(a, `SELECT hash, capability_id, tier::text, at FROM published WHERE capability_id <> $1 ORDER BY at`, a.probed))
	defer entries.Close()
	var starts []int64
	var times []time.Time
	next := func() ([]any, error) {
		if !entries.Next() {
			return nil, entries.Err()
		}
		leaf := logdoc.Leaf{Position: frontier.Size, Kind: logdoc.KindEntry}
		var at time.Time
		err := entries.Scan(&leaf.Hash, &leaf.CapabilityID, &leaf.Tier, &at)
		if leaf.Position%256 == 0 || starts == nil {
			starts, times = append(starts, leaf.Position/256*256), append(times, at)
		}
		var nodes []byte
		for _, node := range frontier.Append(leaf) {
			nodes = append(nodes, node[:]...)
		}
		return []any{leaf.Position, string(leaf.Kind), leaf.Hash, leaf.CapabilityID, string(leaf.Tier), nodes}, err
	}
	a.unchecked(func(tx pgx.Tx) {
		must(tx.CopyFrom(a, pgx.Identifier{"log"}, strings.Fields("position kind hash capability_id tier nodes"), pgx.CopyFromFunc(next)))
		must(tx.Exec(a, `DELETE FROM log_stretches`))
		must(tx.Exec(a, `INSERT INTO log_stretches (start, earliest) SELECT unnest($1::bigint[]), unnest($2::timestamptz[])`, starts, times))
	})
}

// issueCards releases the veteran's waiting results one at a time. The issuer signs a checkpoint over the whole log with each card.
func (a *aged) issueCards() {
	a.exec(`DELETE FROM river_job`)
	worker := a.start("issuer", spec{Roles: workerRole, Driven: true})
	defer worker.stop()
	for _, hash := range must(postgres.Column[string](a, a.DB, `SELECT hash FROM unpublished JOIN entries USING (hash) ORDER BY at`)) {
		a.exec(`UPDATE unpublished SET held_by = NULL WHERE hash = $1`, hash)
		must(a.Queue.Insert(a, jobs.Issue{CapabilityID: a.veteran}, nil))
		a.await(`SELECT count(*) FROM unpublished WHERE hash = $1`, hash)
	}
}
