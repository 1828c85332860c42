package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard/verify"
)

// generous delivers, and then sends a tenth of the price back.
var generous = sellers.Seller{Name: "generous", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
	if c.Charge() {
		c.Refund(sellers.DefaultPrice / 10)
		c.Deliver()
	}
}}}

// smallParts splits even the audit of a test into several groups of wallets, and each of those by blocks.
var smallParts = audit.Limits{Wallets: 15, Payments: 2, Blocks: 500}

func auditThrough(t *testing.T, r *rig.Rig, setUp func(*faulty.RPC, clock.Clock)) audit.Report {
	t.Helper()
	report, _ := auditWith(t, r, audit.Options{}, setUp)
	return report
}

// auditWith also returns how many calls the audit made.
func auditWith(t *testing.T, r *rig.Rig, o audit.Options, setUp func(*faulty.RPC, clock.Clock)) (audit.Report, int) {
	t.Helper()
	provider, hurried := faulty.NewRPC(t, r.Chain.URL()), &faulty.Hurried{Clock: r.Clock}
	setUp(provider, hurried)
	chains := pay.Readers{evm.Rail.Network: must(connect.Open(evm.Rail, []string{provider.URL}, hurried))}
	defer chains.Close()
	o.DB, o.Chains = r.DB, chains
	report := must(audit.Run(t.Context(), o))
	t.Logf("%d calls and %s of waiting: %+v", len(provider.Calls()), hurried.Waited(), report.Networks)
	return report, len(provider.Calls())
}

func TestAuditAndVerifyThroughEachProvider(t *testing.T) {
	r := rig.New(t, rig.Options{Start: time.Now().AddDate(0, 0, -2), Config: func(c *config.Config) { c.Wallets.Size = 12 }})
	c, refuser := r.Add(generous, catalog.Addition{}), r.Add(r.Seller("refuser"), catalog.Addition{})
	r.Probe(c, refuser)
	r.Probe(c, refuser)
	r.Run(2 * time.Hour)
	pool := must(r.Wallets(t.Context()))
	inspectOK(t, pool.Tend(t.Context()))
	if got := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM refunds`); got != 2 {
		t.Fatalf("upkeep booked %d refunds, want 2", got)
	}
	t.Run("verify", func(t *testing.T) { testRefundsAreVerified(t, r, c) })
	t.Run("the books show refunds", func(t *testing.T) { testRefundsInTheBooks(t, r) })

	// The key of this wallet will get out.
	victim := evm.NamedAccount("victim")
	pgtest.Exec(t, r.DB, `INSERT INTO wallets (address, contributor) VALUES (lower($1), 'w_victim')`, victim.Address.Hex())
	inspectOK(t, r.Chain.Mint(big.NewInt(100), victim.Address))
	for range 1200 {
		inspectOK(t, r.Chain.Seal())
	}
	inspectOK(t, r.Chain.Finalize())

	providers := maps.Clone(faulty.Providers)
	providers["sound"] = func(*faulty.RPC, clock.Clock) {}
	providers["pruned"] = func(p *faulty.RPC, _ clock.Clock) { p.Set(nil, faulty.Pruned(3)) }
	providers["only receipts"] = func(p *faulty.RPC, _ clock.Clock) {
		p.Set(faulty.NoLogSearch, faulty.All(faulty.NoMulticall, faulty.NoBlockReceipts))
	}
	providers["logs from a node that lags"] = func(p *faulty.RPC, _ clock.Clock) {
		p.Set(nil, faulty.Only("eth_getLogs", faulty.Lagging(3)))
	}
	providers["fails now and then"] = func(p *faulty.RPC, _ clock.Clock) {
		p.Set(nil, faulty.All(faulty.TenBlockLogs, func(c faulty.Call, node faulty.Node) faulty.Reply {
			if len(p.Calls())%41 == 0 {
				return faulty.Refuse(-32603, "internal error")
			}
			return node(c)
		}))
	}
	for name, provider := range providers {
		t.Run("clean books through "+name, func(t *testing.T) {
			report := auditThrough(t, r, provider)
			if len(report.Differences)+len(report.Unchecked) > 0 {
				t.Fatalf("got %+v", report)
			}
			if b := report.Networks[0]; b.Outflows != 3 || b.OnChain.Cmp(b.Recorded) != 0 || b.Refunded.String() != "2000" {
				t.Errorf("got %+v", b)
			}
		})
	}

	theft := must(r.Chain.Settle(must(victim.Authorize(evm.Guest.Address, big.NewInt(100), r.Chain.NextTime().Add(time.Hour)))))
	inspectOK(t, r.Chain.Finalize())
	for name, provider := range providers {
		t.Run("theft through "+name, func(t *testing.T) {
			report := auditThrough(t, r, provider)
			if d := report.Differences; len(d) != 1 || d[0].Kind != audit.UnrecordedOutflow || !strings.Contains(d[0].Says, theft.Hex()) {
				t.Errorf("got %+v", report)
			}
		})
	}
	for _, name := range []string{"sound", "pruned", "Base's public RPC"} {
		t.Run("theft in small parts through "+name, func(t *testing.T) {
			whole := auditThrough(t, r, providers[name])
			if parts, _ := auditWith(t, r, audit.Options{Limits: smallParts}, providers[name]); !sameFindings(parts, whole) {
				t.Errorf("got %+v, want %+v", parts, whole)
			}
		})
	}
	t.Run("no history at all is no clean audit", func(t *testing.T) {
		report := auditThrough(t, r, func(p *faulty.RPC, _ clock.Clock) { p.Set(faulty.NoLogSearch, faulty.Pruned(3)) })
		if len(report.Unchecked) != 1 || !strings.Contains(report.Unchecked[0], "missing trie node") || len(report.Differences) > 0 {
			t.Errorf("got %+v", report)
		}
	})
	t.Run("a wallet that holds too little is reported even so", func(t *testing.T) {
		// A top-up on record fills the wallet, and the thief empties it again.
		funder := evm.NamedAccount("funder")
		inspectOK(t, r.Chain.Mint(big.NewInt(70), funder.Address))
		topUp := must(funder.Authorize(victim.Address, big.NewInt(70), r.Chain.NextTime().Add(time.Hour)))
		transaction := must(r.Chain.Settle(topUp))
		pgtest.Exec(t, r.DB, `INSERT INTO funding_wallets (address, imported) VALUES (lower($1), true)`, funder.Address.Hex())
		pgtest.Exec(t, r.DB, `
			INSERT INTO transfers (kind, network, payer, payee, funder, amount, nonce, signature, capped, opened_at, valid_before,
			                       start_block, state, transaction, block_number)
			VALUES ('top_up', $1, lower($2), lower($3), lower($2), 70, $4, '', true, now(), now(), 9, 'settled', $5, $6)`,
			evm.Rail.Network, funder.Address.Hex(), victim.Address.Hex(), topUp.Nonce.Hex(), transaction.Hex(),
			must(r.Chain.Client().BlockNumber(t.Context())))
		must(r.Chain.Settle(must(victim.Authorize(evm.Guest.Address, big.NewInt(70), r.Chain.NextTime().Add(time.Hour)))))
		inspectOK(t, r.Chain.Finalize())
		for _, limits := range []audit.Limits{{}, smallParts} {
			report, _ := auditWith(t, r, audit.Options{Limits: limits}, func(p *faulty.RPC, _ clock.Clock) {
				p.Set(faulty.NoLogSearch, faulty.Pruned(3))
			})
			if d := report.Differences; len(d) != 1 || d[0].Kind != audit.UnrecordedOutflow || !strings.Contains(d[0].Says, "$0.00007 less") {
				t.Errorf("got %+v", report)
			}
		}
	})
}

func testRefundsInTheBooks(t *testing.T, r *rig.Rig) {
	inspectWith(t, r.Config.DatabaseURL, r.Chain.URL())
	for variable, value := range r.Env {
		t.Setenv(variable, value)
	}
	if got := teppi(t, "audit"); got.exit != 0 || !strings.Contains(got.stdout, "Sellers sent back $0.002 in 2 refunds.") {
		t.Errorf("got %+v", got)
	}
	if status := teppiJSON[walletsStatus](t, 0, "wallets", "status"); status.Refunds != 2 || status.Refunded.String() != "2000" {
		t.Errorf("the status shows %d refunds of %s", status.Refunds, status.Refunded)
	}
	const untriggered = `SET LOCAL session_replication_role = replica;`
	const first = ` WHERE block_number = (SELECT min(block_number) FROM refunds)`
	for _, sql := range []string{
		`UPDATE refunds SET amount = amount + 1` + first,
		`UPDATE refunds SET log_index = log_index + 1` + first,
		`UPDATE refunds SET probe_id = (SELECT probe_id FROM refunds ORDER BY block_number DESC LIMIT 1)` + first,
	} {
		pgtest.Exec(t, r.DB, untriggered+`CREATE TABLE backup AS TABLE refunds;`+sql)
		expectDifferences(t, "prb_", audit.RefundDiffers)
		const columns = "probe_id, network, transaction, log_index, amount, block_number"
		pgtest.Exec(t, r.DB, untriggered+`DELETE FROM refunds;
			INSERT INTO refunds (`+columns+`) SELECT `+columns+` FROM backup; DROP TABLE backup`)
	}

	// An entry is given its booked refund, and then one of another sum.
	hash := pgtest.Value[string](t, r.DB, `SELECT min(hash) FROM entries WHERE attempt IN (SELECT probe_id FROM refunds)`)
	var e judge.Entry
	inspectOK(t, json.Unmarshal(must(evidence.Get(t.Context(), r.DB, hash)), &e))
	refund := bookedRefund(t, r, e)
	for amount, want := range map[string][]audit.Kind{refund.Amount: nil, "1": {audit.EntryDiffers}} {
		refund.Amount = amount
		e.Observed.Purchase.Attempt.Refunds = []judge.Refund{refund}
		forged := must(evidence.Put(t.Context(), r.DB, must(json.Marshal(e))))
		const rename = untriggered + `UPDATE entries SET hash = '%s' WHERE hash = '%s'`
		pgtest.Exec(t, r.DB, fmt.Sprintf(rename, forged, hash))
		expectDifferences(t, forged, want...)
		pgtest.Exec(t, r.DB, fmt.Sprintf(rename, hash, forged))
	}
}

func bookedRefund(t *testing.T, r *rig.Rig, e judge.Entry) judge.Refund {
	return pgtest.Value[judge.Refund](t, r.DB, `
		SELECT json_build_object('transaction', transaction, 'log_index', log_index, 'amount', amount::text)
		FROM refunds WHERE probe_id = $1`, e.Observed.ProbeID)
}

func testRefundsAreVerified(t *testing.T, r *rig.Rig, c catalog.Capability) {
	for name, setUp := range faulty.Providers {
		provider := faulty.NewRPC(t, r.Chain.URL())
		setUp(provider, clock.System{})
		report := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: r.Daemon.Origin, RPC: []string{provider.URL}}))
		if failedChecks(report) != "" {
			t.Errorf("through %s: %+v", name, report)
		}
	}
	_, paid := r.Entries(c)
	slices.SortFunc(paid, func(a, b judge.Entry) int { return a.At.Compare(b.At) })
	hashOf := func(e judge.Entry) string {
		return pgtest.Value[string](t, r.DB, `SELECT hash FROM entries WHERE attempt = $1`, e.Observed.ProbeID)
	}
	own, other := bookedRefund(t, r, paid[0]), bookedRefund(t, r, paid[1])
	s := newStage(t, r)
	for _, tt := range []struct {
		name    string
		refunds []judge.Refund
		result  verify.Result
		says    string
	}{
		{name: "its own", refunds: []judge.Refund{own}, result: verify.Same},
		{name: "twice", refunds: []judge.Refund{own, own}, result: verify.Different, says: "the same refund"},
		{name: "another wallet's", refunds: []judge.Refund{other}, result: verify.Different, says: "shows 1000 from"},
		{name: "a greater sum", refunds: []judge.Refund{{Transaction: own.Transaction, LogIndex: own.LogIndex, Amount: "10000"}},
			result: verify.Different, says: "shows 1000 from"},
		{name: "the payment itself", refunds: []judge.Refund{{Transaction: paid[0].Settlement.Transaction, LogIndex: 1, Amount: "10000"}},
			result: verify.Different, says: "shows 10000 from"},
		{name: "invented", refunds: []judge.Refund{{Transaction: common.Hash{1}.Hex(), Amount: "1"}},
			result: verify.Incomplete, says: "names as a refund"},
	} {
		s.Store(newLiar(t, r, c).tell(func(l *liar) {
			e := l.entry(hashOf(paid[0]))
			e.Observed.Purchase.Attempt.Refunds = tt.refunds
			l.rejudge(hashOf(paid[0]), e.Observed)
		}))
		report := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: s.origin, RPC: []string{r.Chain.URL()}}))
		got := report.Checks[len(report.Checks)-1]
		if got.Result != tt.result || !strings.Contains(strings.Join(got.Problems, " "), tt.says) {
			t.Errorf("%s: got %+v", tt.name, got)
		}
	}
}
