package main

import (
	"bytes"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/wallets"
)

func inspectOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inspectWith points the commands at a database and a provider.
func inspectWith(t *testing.T, database, rpc string) {
	path := filepath.Join(t.TempDir(), "teppi.toml")
	inspectOK(t, os.WriteFile(path, nil, 0o600))
	t.Setenv("TEPPI_CONFIG", path)
	t.Setenv("DATABASE_URL", database)
	t.Setenv("TEPPI_RPC_BASE_SEPOLIA", rpc)
}

// withBucket points the commands at a store that has the objects which are not nil.
func withBucket(t *testing.T, object func(path string) []byte) *evidence.Bucket {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data := object(r.URL.Path); data != nil {
			http.ServeContent(w, r, "", time.Now(), bytes.NewReader(data))
			return
		}
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}))
	t.Cleanup(store.Close)
	t.Setenv("TEPPI_EVIDENCE_ENDPOINT", store.URL)
	for _, key := range []string{"REGION", "BUCKET", "ACCESS_KEY", "SECRET_KEY"} {
		t.Setenv("TEPPI_EVIDENCE_"+key, "empty")
	}
	return must(evidence.OpenBucket(must(config.Load(os.DevNull, os.Environ())).Evidence))
}

func expectDifferences(t *testing.T, subject string, want ...audit.Kind) {
	t.Helper()
	report := teppiJSON[audit.Report](t, min(len(want), 1), "audit")
	var got []audit.Kind
	for _, d := range report.Differences {
		got = append(got, d.Kind)
	}
	if !slices.Equal(got, want) || len(want) > 0 && !strings.Contains(report.Differences[0].Subject, subject) {
		t.Errorf("got %+v, want %v about %q", report.Differences, want, subject)
	}
}

func TestAuditNamesEachDifference(t *testing.T) {
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Size, c.Funding.PerDay.Amount = 12, money.Units(100e6) }})
	began := r.Clock.Now().Add(-time.Minute)
	honest, refuser := r.Add(r.Seller("honest"), catalog.Addition{}), r.Add(r.Seller("refuser"), catalog.Addition{})
	r.Probe(honest, refuser)
	r.Probe(honest, refuser)
	r.Run(2 * time.Hour)
	provider := faulty.NewRPC(t, r.Chain.URL())
	inspectWith(t, r.Config.DatabaseURL, provider.URL)
	bucket := withBucket(t, func(string) []byte { return nil })

	// A sweep is an outflow with no receipt, and no difference.
	pool, err := r.Wallets(t.Context())
	inspectOK(t, err)
	funders, err := pool.Funders(t.Context())
	inspectOK(t, err)
	inspectOK(t, r.Chain.SendGas(big.NewInt(1e18), funders[0].Address))
	_, err = pool.Retire(t.Context(),
		pgtest.Value[common.Address](t, r.DB, `SELECT decode(substr(min(address), 3), 'hex') FROM wallets WHERE last_used_at = 'epoch'`))
	inspectOK(t, err)
	_, err = pool.Sweep(t.Context(), wallets.SweepOptions{})
	inspectOK(t, err)
	inspectOK(t, r.Tick())
	const paid, swept = 2*sellers.DefaultPrice + 5000, 10e6
	expectBooks := func(onChain, recorded, inFlight int64) {
		t.Helper()
		report := teppiJSON[audit.Report](t, 0, "audit")
		b := report.Networks[0]
		got := []int64{b.OnChain.Big().Int64(), b.Recorded.Big().Int64(), b.InFlight.Big().Int64()}
		if !slices.Equal(got, []int64{onChain, recorded, inFlight}) || report.Receipts != 4 || report.Evidence < 20 {
			t.Errorf("got %+v", report)
		}
	}
	expectBooks(paid+swept, paid, swept)
	r.Run(time.Minute)
	expectBooks(paid+swept, paid+swept, 0)

	probe := func(order string) string {
		return pgtest.Value[string](t, r.DB, `SELECT probe_id FROM receipts JOIN settlements USING (probe_id) ORDER BY `+order+` LIMIT 1`)
	}
	first, second, free := probe("quote DESC, opened_at"), probe("quote DESC, opened_at DESC"), probe("amount")
	entry := pgtest.Value[string](t, r.DB, `SELECT hash FROM entries WHERE attempt = $1`, first)
	answer := *rig.GetJSON[struct {
		ResponseHash *string `json:"response_hash"`
	}](r, "/v1/evidence/"+entry).ResponseHash
	inspectOK(t, r.Daemon.Stop())
	names := strings.NewReplacer("FIRST", "'"+first+"'", "SECOND", "'"+second+"'", "FREE", "'"+free+"'", "ENTRY", "'"+entry+"'", "ANSWER",
		"'"+answer+"'")
	pgtest.Exec(t, r.DB,
		`ALTER TABLE receipts DROP CONSTRAINT wallet_rests, DROP CONSTRAINT wallet_new_to_seller, DROP CONSTRAINT wallet_new_to_payee`)

	// The probe that was not charged left no mark on the chain, so its receipt can be bent freely.
	asFirst := func(set, after string) string {
		return `UPDATE receipts r SET wallet = f.wallet, ` + set + ` opened_at = f.opened_at + interval '` + after + `'
			FROM receipts f WHERE f.probe_id = FIRST AND r.probe_id = FREE`
	}
	type kinds = []audit.Kind
	tests := []struct {
		name, table, sql, subject string
		want                      kinds
	}{
		{"another payee", "receipts", `UPDATE receipts SET pay_to = wallet WHERE probe_id = FIRST`, first, kinds{audit.PaymentDiffers}},
		{"another block", "settlements", `UPDATE settlements SET block_number = block_number + 1 WHERE probe_id = FIRST`, first,
			kinds{audit.PaymentDiffers}},
		{"one unit less", "settlements", `UPDATE settlements SET amount = amount - 1 WHERE probe_id = FIRST`, first,
			kinds{audit.PaymentDiffers, audit.SpendDiffers, audit.SpendDiffers, audit.EntryDiffers}},
		{"released though charged", "settlements", `UPDATE settlements SET amount = 0, transaction = NULL WHERE probe_id = FIRST`, first,
			kinds{audit.ChargedButReleased, audit.SpendDiffers, audit.SpendDiffers, audit.EntryDiffers}},
		{"booked though never charged", "settlements", `UPDATE settlements SET transaction = '0x1' WHERE probe_id = FREE`, free,
			kinds{audit.MissingOnChain, audit.EntryMissing}},
		{"a sweep of another sum", "transfers", `UPDATE transfers SET amount = amount + 1`, "sweep", kinds{audit.PaymentDiffers}},
		{"a sweep not on record", "transfers", `DELETE FROM transfers`, "0x", kinds{audit.UnrecordedOutflow}},
		{"the budget's count", "spend", `UPDATE spend SET amount = amount + 1 WHERE seller LIKE 'honest%'`, "honest", kinds{audit.SpendDiffers}},
		{"rested", "receipts", asFirst("", "90 minutes"), "", nil},
		{"not rested", "receipts", asFirst("", "89 minutes 59 seconds"), free, kinds{audit.RestBroken}},
		{"the same seller", "receipts", asFirst("seller = f.seller,", "335 hours"), free, kinds{audit.SellerRepeated}},
		{"the same payee", "receipts", asFirst("pay_to = f.pay_to,", "335 hours"), free, kinds{audit.SellerRepeated}},
		{"the same seller, in time", "receipts", asFirst("seller = f.seller,", "336 hours"), "", nil},
		{"retired before", "wallets", `UPDATE wallets SET retired_at = 'epoch' FROM receipts WHERE wallet = address AND probe_id = FIRST`,
			first, kinds{audit.OutOfService}},
		{"not retired yet", "wallets",
			`UPDATE wallets SET serves_until = opened_at + interval '1 day' FROM receipts WHERE wallet = address AND probe_id = FIRST`, first,
			kinds{audit.PublishedEarly}},
		{"other bytes", "evidence",
			`UPDATE evidence SET zstd = (SELECT zstd FROM evidence WHERE key = hash_key(ENTRY)) WHERE key = hash_key(ANSWER)`, answer,
			kinds{audit.EvidenceDamaged}},
		{"cut bytes", "evidence", `UPDATE evidence SET zstd = substr(zstd, 1, 20) WHERE key = hash_key(ENTRY)`, entry,
			kinds{audit.EvidenceDamaged}},
		{"no bytes", "evidence", `DELETE FROM evidence WHERE key = hash_key(ANSWER)`, answer, kinds{audit.EvidenceMissing}},
		{"lost from the bucket", "evidence", `UPDATE evidence SET zstd = NULL, place = 'bucket' WHERE key = hash_key(ANSWER)`, answer,
			kinds{audit.EvidenceDamaged}},
		{"withheld bytes", "evidence", `UPDATE evidence SET zstd = NULL, gone = 'personal data' WHERE key = hash_key(ANSWER)`, "", nil},
		{"another value", "entries", `UPDATE entries SET honesty = 0 WHERE hash = ENTRY`, entry, kinds{audit.EntryDiffers}},
		{"no entry", "entries", `DELETE FROM entries WHERE attempt = SECOND`, second, kinds{audit.EntryMissing}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			columns := pgtest.Value[string](t, r.DB, `
				SELECT string_agg(column_name, ', ') FROM information_schema.columns
				WHERE table_name = $1 AND table_schema = 'public' AND is_generated = 'NEVER'`, tt.table)
			const untriggered = `SET LOCAL session_replication_role = replica;`
			pgtest.Exec(t, r.DB, untriggered+`CREATE TABLE backup AS TABLE `+tt.table+`;`+names.Replace(tt.sql))
			defer pgtest.Exec(t, r.DB, untriggered+`DELETE FROM `+tt.table+`;
				INSERT INTO `+tt.table+` (`+columns+`) OVERRIDING SYSTEM VALUE SELECT `+columns+` FROM backup; DROP TABLE backup`)
			expectDifferences(t, tt.subject, tt.want...)
			// An audit of the period, in two groups of wallets, finds the same.
			o := audit.Options{DB: r.DB, Chains: r.Chains, Since: began, Limits: audit.Limits{Wallets: 7, Payments: 1, Blocks: 1e6}}
			var got kinds
			for _, d := range must(audit.Run(bucket.Context(t.Context()), o)).Differences {
				got = append(got, d.Kind)
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("for a period: got %v, want %v", got, tt.want)
			}
		})
	}

	t.Run("a chain that can't be read is no clean audit", func(t *testing.T) {
		provider.Set(faulty.HangUp, nil)
		defer provider.Set(nil, nil)
		if report := teppiJSON[audit.Report](t, 2, "audit"); len(report.Unchecked) != 1 || report.Evidence == 0 {
			t.Errorf("got %+v", report)
		}
		t.Setenv("TEPPI_RPC_BASE_SEPOLIA", "")
		if got := teppi(t, "audit"); got.exit != 2 || !strings.Contains(got.stdout, "no URL under [rpc]") {
			t.Errorf("got %+v", got)
		}
	})

	t.Run("theft", func(t *testing.T) {
		// The key of this wallet has got out.
		victim := evm.NamedAccount("victim")
		pgtest.Exec(t, r.DB, `INSERT INTO wallets (address, contributor) VALUES (lower($1), 'w_victim')`, victim.Address.Hex())
		inspectOK(t, r.Chain.Mint(big.NewInt(100), victim.Address))
		inspectOK(t, r.Chain.SendGas(big.NewInt(1e18), victim.Address))
		plain, err := contracts.Token.ABI.Pack("transfer", evm.Guest.Address, big.NewInt(1))
		inspectOK(t, err)
		_, err = r.Chain.Transact(victim, evm.Call{To: &evm.Rail.Token, Data: plain})
		inspectOK(t, err)
		inspectOK(t, r.MoveTo(r.Clock.Now().AddDate(0, 0, 3)))
		signed, err := victim.Authorize(evm.Guest.Address, big.NewInt(2), r.Clock.Now().Add(time.Hour))
		inspectOK(t, err)
		tx, err := r.Chain.Settle(signed)
		inspectOK(t, err)
		inspectOK(t, r.Tick())
		expectDifferences(t, strings.ToLower(victim.Address.Hex()), audit.UnrecordedOutflow, audit.UnrecordedOutflow)

		got := teppi(t, "audit", "--since", r.Clock.Now().Format(time.DateOnly))
		if got.exit != 1 || !strings.Contains(got.stdout, tx.Hex()) || !strings.Contains(got.stdout, "Differences: 1.") {
			t.Errorf("got %+v", got)
		}
		if !strings.Contains(got.stdout, "were not checked") || !strings.Contains(got.stdout, "checked: 0. Pieces of evidence checked: 0.") {
			t.Errorf("it read before the period, or does not say that it did not: %+v", got)
		}
		if got := teppi(t, "audit", "--since", "last week"); got.exit != 1 || !strings.Contains(got.stderr, "2026-03-01") {
			t.Errorf("got %+v", got)
		}
	})
}
