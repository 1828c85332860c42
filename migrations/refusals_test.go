package migrations_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func address(digit string) string { return "'0x" + strings.Repeat(digit, 40) + "'" }
func hash(digit string) string    { return "'sha256:" + strings.Repeat(digit, 64) + "'" }

// receipt is opened some time after the fixture's first one.
func receipt(probe, wallet, seller, payee, after string, listed, quote int) string {
	return fmt.Sprintf(`INSERT INTO receipts VALUES (md5(random()::text), '%s', %s, '%s', 'eip155:8453', %s, 'nonce', %d, %d,
		timestamptz '2026-03-01T00:00:00Z' + interval '%s', now(), 0);`, probe, address(wallet), seller, address(payee), listed, quote, after)
}

func entry(probe, tier, correctness, honesty, transaction string) string {
	return fmt.Sprintf(`INSERT INTO entries (hash, id, probe_id, capability_id, tier, at, contributor, correctness, honesty, settlement_tx)
		VALUES (%s, 'e2', '%s', 'cap', '%s_VERIFIED', now(), 'c', %s, %s, %s);`, hash("2"), probe, tier, correctness, honesty, transaction)
}

func card(tier, asOf, transaction string) string {
	return fmt.Sprintf(`INSERT INTO cards (hash, capability_id, tier, as_of, band, sample_count, settlement_tx)
		VALUES (%s, 'cap', '%s_VERIFIED', '%s', 'A', 1, %s);`, hash("3"), tier, asOf, transaction)
}

// following is a withdrawal that follows the fixture's card.
func following(tier string) string {
	return fmt.Sprintf(`INSERT INTO cards (hash, capability_id, tier, as_of, sample_count, follows)
		SELECT %s, 'cap', '%s_VERIFIED', now(), 0, min(sequence) FROM cards;`, hash("3"), tier)
}

func leaf(position int, digit string) string {
	return fmt.Sprintf(`INSERT INTO log (position, kind, hash, nodes) VALUES (%d, 'entry', %s, '');`, position, hash(digit))
}

func settlement(probe string, amount int) string {
	return fmt.Sprintf(`INSERT INTO settlements VALUES ('%s', %d, '0xtx', 1, '0xblock', now());`, probe, amount)
}

func refund(probe string, logIndex int) string {
	return fmt.Sprintf(`INSERT INTO refunds (probe_id, network, transaction, log_index, amount, block_number)
		VALUES ('%s', 'eip155:8453', '0x%s', %d, 10, 2);`, probe, strings.Repeat("a", 64), logIndex)
}

var fixture = `
	INSERT INTO sellers (seller) VALUES ('a.example');
	INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
		VALUES ('cap', 'GET', 'u', 'o', '/', false, 'a.example', 'n', now(), now());
	INSERT INTO probes (id, capability_id, drawn_at, state) VALUES ('p1', 'cap', now(), 'drawn'), ('p2', 'cap', now(), 'drawn');
	INSERT INTO wallets (address, contributor) VALUES (` + address("1") + `, 'w1'), (` + address("2") + `, 'w2');
	INSERT INTO evidence (key, zstd) SELECT decode(repeat(digit::text, 64), 'hex'), '' FROM generate_series(1, 4) digit;` +
	receipt("p1", "1", "a.example", "a", "0", 100, 100) + settlement("p1", 100) + `
	INSERT INTO entries (hash, id, probe_id, capability_id, tier, at, contributor, honesty, settlement_tx)
		VALUES (` + hash("1") + `, 'e1', 'p1', 'cap', 'OUTCOME_VERIFIED', '2026-03-01T00:00:00Z', 'w1', 1, '0xtx');
	INSERT INTO cards (hash, capability_id, tier, as_of, band, sample_count)
		VALUES (` + hash("4") + `, 'cap', 'LIVENESS_VERIFIED', now(), 'A', 1);
	INSERT INTO counter_probes (hash, answers, capability_id, filed_at) VALUES (` + hash("4") + `, ` + hash("1") + `, 'cap', now());`

func TestRefusals(t *testing.T) {
	second := receipt("p2", "2", "a.example", "a", "0", 100, 100)
	type rule struct{ name, sql, refusedBy string }
	rules := []rule{
		{"settled at the quote", second + settlement("p2", 100), ""},
		{"settled above the quote", second + settlement("p2", 101), "settled_within_quote"},
		{"settled twice", settlement("p1", 1), "settlements_pkey"},
		{"quote over a tenth above the listed price", receipt("p2", "2", "a.example", "a", "0", 100, 111), "quote_within_listed"},
		{"second receipt for a probe", receipt("p1", "2", "a.example", "a", "0", 100, 100), "one_receipt_a_probe"},

		{name: "two refunds in one transaction", sql: refund("p1", 0) + refund("p1", 1)},
		{name: "one transfer repays two payments", sql: second + settlement("p2", 100) + refund("p1", 0) + refund("p2", 0),
			refusedBy: "one_refund_a_transfer"},
		{name: "refund of an undecided payment", sql: second + refund("p2", 0), refusedBy: "refunds_probe_id_fkey"},

		{"wallet rested 90 minutes", receipt("p2", "1", "b.example", "b", "90 min", 1, 1), ""},
		{"wallet not quite rested", receipt("p2", "1", "b.example", "b", "89 min 59 sec", 1, 1), "wallet_rests"},
		{"wallet used just before", receipt("p2", "1", "b.example", "b", "-1 min", 1, 1), "wallet_rests"},
		{"same seller after 14 days", receipt("p2", "1", "a.example", "a", "336 hours", 1, 1), ""},
		{"same seller within 14 days", receipt("p2", "1", "a.example", "b", "335 hours 59 min", 1, 1), "wallet_new_to_seller"},
		{"same payee within 14 days", receipt("p2", "1", "b.example", "a", "335 hours 59 min", 1, 1), "wallet_new_to_payee"},
		{"payee in another letter case", receipt("p2", "1", "b.example", "A", "1 day", 1, 1), "receipts_pay_to_check"},
		{"retired wallet", "UPDATE wallets SET retired_at = now();" + second, "wallet_in_service"},

		{"free entry", entry("p1", "LIVENESS", "NULL", "NULL", "NULL"), ""},
		{"honesty on the free tier", entry("p1", "LIVENESS", "NULL", "1", "NULL"), "free_tier_is_unpaid"},
		{"correctness on the free tier", entry("p1", "LIVENESS", "1", "1", "NULL"), "free_tier_is_unpaid"},
		{"correctness alone on the free tier", entry("p1", "LIVENESS", "1", "NULL", "NULL"), "correctness_needs_a_payment"},
		{"correctness on the delivery tier", entry("p1", "DELIVERY", "1", "1", "NULL"), "correctness_needs_a_schema"},
		{"honesty before the chain has spoken", second + entry("p2", "OUTCOME", "1", "1", "NULL"), "honesty_needs_the_chain"},
		{"a stranger's transaction", second + settlement("p2", 100) + entry("p2", "OUTCOME", "1", "1", "'0xother'"), "transaction_is_ours"},
		{"another probe's transaction", entry("p2", "OUTCOME", "NULL", "NULL", "'0xtx'"), "transaction_is_ours"},

		{"paid card with a payment", card("OUTCOME", "2026-03-02", "'0xtx'"), ""},
		{"paid card with no payment", card("OUTCOME", "2026-03-02", "NULL"), "paid_card_needs_a_payment"},
		{"paid card with an invented payment", card("OUTCOME", "2026-03-02", "'0xother'"), "paid_card_needs_a_payment"},
		{"paid card on another tier's payment", card("DELIVERY", "2026-03-02", "'0xtx'"), "paid_card_needs_a_payment"},
		{"paid card whose payment left the window", card("OUTCOME", "2026-08-28", "'0xtx'"), "paid_card_needs_a_payment"},

		{"card follows the last", following("LIVENESS"), ""},
		{"two cards follow one", following("LIVENESS") + following("LIVENESS"), "cards_never_fork"},
		{"card follows one of another tier", following("OUTCOME"), "follows_its_own_kind"},

		{"two documents logged", leaf(0, "1") + leaf(1, "2"), ""},
		{"one document logged twice", leaf(0, "1") + leaf(1, "1"), "logged_once"},
		{"a leaf with no document", leaf(0, "5"), "cites_stored_evidence"},
		{"a leaf whose hash is no hash", leaf(0, "G"), "cites_stored_evidence"},
		{"an entry with no document", strings.Replace(entry("p1", "LIVENESS", "NULL", "NULL", "NULL"), hash("2"), hash("5"), 1),
			"cites_stored_evidence"},
		{"a card with no document", strings.Replace(following("LIVENESS"), hash("3"), hash("5"), 1), "cites_stored_evidence"},
		{"one payload in two receipts", strings.Replace(second, "md5(random()::text)", "(SELECT payload_hash FROM receipts)", 1),
			"one_receipt_a_payload"},
		{"two paid entries of one probe", entry("p1", "DELIVERY", "NULL", "1", "'0xtx'"), "one_entry_of_each_kind"},

		{"bytes dropped with a reason", "UPDATE evidence SET zstd = NULL, gone = 'why'", ""},
		{"bytes dropped with no reason", "UPDATE evidence SET zstd = NULL", "bytes_or_a_reason"},
		{"bytes withheld and still kept", "UPDATE evidence SET gone = 'why'", "bytes_or_a_reason"},
		{"checkpoint grows", "INSERT INTO checkpoint VALUES (true, 2, ''); UPDATE checkpoint SET size = 3", ""},
		{"checkpoint shrinks", "INSERT INTO checkpoint VALUES (true, 2, ''); UPDATE checkpoint SET size = 1", "append_only"},
	}
	for table, column := range map[string]string{
		"entries": "contributor", "cards": "band", "counter_probes": "filed_at",
		"refunds": "amount", "receipts": "quote", "settlements": "amount", "log": "kind", "evidence": "key",
		"corrections": "reason", "origin_proofs": "seen_at", "class_medians": "median_ms", "signing_keys": "public_key",
	} {
		rules = append(rules,
			rule{"update " + table, fmt.Sprintf("UPDATE %s SET %s = %[2]s", table, column), "append_only"},
			rule{"delete from " + table, "DELETE FROM " + table, "append_only"},
			rule{"truncate " + table, "TRUNCATE " + table + " CASCADE", "append_only"})
	}

	db := pgtest.New(t)
	pgtest.Exec(t, db, fixture)
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			tx, err := db.Begin(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = tx.Rollback(t.Context()) }()
			_, err = tx.Exec(t.Context(), r.sql)
			refusal := new(pgconn.PgError)
			if errors.As(err, &refusal) != (r.refusedBy != "") || refusal.ConstraintName != r.refusedBy {
				t.Errorf("got %v (constraint %q), want refusal by %q", err, refusal.ConstraintName, r.refusedBy)
			}
		})
	}
}

func TestSpendIsReleasedOnlyByASettlement(t *testing.T) {
	db := pgtest.New(t)
	pgtest.Exec(t, db, fixture+receipt("p2", "2", "b.example", "b", "1 hour", 70, 70))
	const spend = `SELECT string_agg(seller || '=' || amount, ' ' ORDER BY seller) FROM spend`
	if got := pgtest.Value[string](t, db, spend); got != "=170 a.example=100 b.example=70" {
		t.Errorf("while reserved: %s", got)
	}
	pgtest.Exec(t, db, `INSERT INTO settlements VALUES ('p2', 0, NULL, 1, '0xblock', now())`)
	if got := pgtest.Value[string](t, db, spend); got != "=100 a.example=100 b.example=0" {
		t.Errorf("once released: %s", got)
	}
}

func TestProcessesMayMigrateAtOnce(t *testing.T) {
	db := pgtest.New(t)
	pgtest.Exec(t, db, `DROP SCHEMA public, assay_host, assay_grader CASCADE; CREATE SCHEMA public`)
	var group errgroup.Group
	for range 3 {
		group.Go(func() error { return migrations.Up(t.Context(), db) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if n := pgtest.Value[int](t, db, `SELECT count(*) FROM instance`); n != 1 {
		t.Errorf("instance has %d rows", n)
	}
}
