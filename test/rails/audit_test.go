package rails

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/pay/solanarail"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/solanatest"
	"github.com/teppi/teppi/wallets"
)

const sweptWallets = 6

// leaked is a wallet of ours whose key a thief has.
type leaked struct {
	key     ed25519.PrivateKey
	address string
}

func leak(key pay.Key) leaked {
	return leaked{key: ed25519.NewKeyFromSeed(key[:]), address: solanarail.Address(key)}
}

// sweptWorld is an installation on Solana that has made one payment, and has then retired and closed all its wallets.
type sweptWorld struct {
	*world
	probeID       string
	funder, payer leaked
	idle          []leaked
	thief         solanatest.Account
}

func sweptOnSolana(t *testing.T) sweptWorld {
	w := sweptWorld{world: onSolana(t, sweptWallets, false)}
	c := w.add("solana-v2")
	w.Probe(c)
	w.probeID = w.Draws(c)[0].ProbeID
	w.Config.Funding.PerDay.Amount = money.Amount{}
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true}))
	w.pass()
	must(w.pool.Status(t.Context()))

	seed := must(w.Secrets.Load(secrets.WalletSeed))
	w.funder, w.thief = leak(must(solanarail.FundingKey(seed))), w.node.Account("thief")
	w.node.Mint(0, w.thief.Address)
	for _, n := range must(postgres.Column[int](t.Context(), w.DB, `SELECT derivation FROM wallets WHERE retired_at IS NOT NULL`)) {
		wallet := leak(must(solanarail.ProbeKey(seed, n)))
		if wallet.address == w.node.TransfersTo(w.market["solana-v2"].SolanaPayee)[0].From {
			w.payer = wallet
		} else {
			w.idle = append(w.idle, wallet)
		}
	}
	return w
}

// pass makes all blocks final, and returns a time after them.
func (w sweptWorld) pass() time.Time {
	w.Clock.Advance(time.Minute)
	w.node.Head()
	w.Clock.Advance(time.Minute)
	return w.Clock.Now()
}

// auditThrough audits through a provider of its own, and counts the transactions that it read.
func (w sweptWorld) auditThrough(t *testing.T, o audit.Options, rule faulty.Rule) (report audit.Report, read int) {
	provider := faulty.NewRPC(t, w.node.URL)
	provider.Set(nil, rule)
	reader := must(connect.Open(w.Chains[w.node.Network].Rail, []string{provider.URL}, &faulty.Hurried{Clock: w.Clock}))
	defer reader.Close()
	o.DB, o.Chains = w.DB, pay.Readers{w.node.Network: reader}
	// The retired wallets make one group, which has too many payments and so is halved.
	o.Limits = audit.Limits{Wallets: sweptWallets, Payments: sweptWallets + 2}
	report = must(audit.Run(t.Context(), o))
	return report, len(slices.DeleteFunc(provider.Calls(), func(method string) bool { return method != "getTransaction" }))
}

// historyOf applies a rule to the lists of one wallet's transactions.
func (w sweptWorld) historyOf(wallet leaked, rule faulty.Rule) faulty.Rule {
	account := []byte(w.node.TokenAccount(wallet.address))
	return faulty.Only("getSignaturesForAddress", func(c faulty.Call, node faulty.Node) faulty.Reply {
		if bytes.Contains(c.Params[0], account) {
			return rule(c, node)
		}
		return node(c)
	})
}

// interrupt leaves an audit that has read the retired wallets, and has failed at the funding wallet.
// It returns the options that resume it, and those for the period that begins now.
func (w sweptWorld) interrupt(t *testing.T) (resumed, period audit.Options) {
	t.Helper()
	period.Since, resumed.Folder = w.pass(), filepath.Join(t.TempDir(), "audit")
	report, _ := w.auditThrough(t, resumed, w.historyOf(w.funder, faulty.Always(faulty.Refuse(-32603, "internal error"))))
	if len(report.Unchecked) != 1 {
		t.Fatalf("the failing audit gave %+v", report)
	}
	w.pass()
	return resumed, period
}

// expectReported audits with each of the options, and wants exactly one difference that names the transaction.
func (w sweptWorld) expectReported(t *testing.T, kind audit.Kind, transaction string, all ...audit.Options) {
	t.Helper()
	w.pass()
	for i, o := range all {
		report, _ := w.auditThrough(t, o, nil)
		found := slices.DeleteFunc(report.Differences, func(d audit.Difference) bool { return !strings.Contains(d.Says, transaction) })
		if len(found) != 1 || found[0].Kind != kind || len(report.Unchecked) > 0 {
			t.Errorf("audit %d found %+v, and could not check %q", i+1, found, report.Unchecked)
		}
	}
}

func noted(r audit.Report, words string) bool {
	return strings.Contains(strings.Join(r.Notes, "\n"), words)
}

func TestAuditSkipsAndResumesOnSolana(t *testing.T) {
	w := sweptOnSolana(t)

	t.Run("a period leaves out the wallets that were closed before it", func(t *testing.T) {
		o := audit.Options{Since: w.pass()}
		w.pass()
		unreadable := w.historyOf(w.payer, faulty.Always(faulty.Refuse(-32603, "internal error")))
		report, _ := w.auditThrough(t, o, unreadable)
		clean := len(report.Differences)+len(report.Unchecked) == 0
		if !clean || report.Networks[0].Skipped != sweptWallets || !noted(report, "6 retired wallets") {
			t.Errorf("got %+v", report)
		}
		o.AllWallets = true
		if report, _ := w.auditThrough(t, o, unreadable); report.Networks[0].Skipped != 0 || len(report.Unchecked) != 1 {
			t.Errorf("with all wallets: got %+v", report)
		}
	})
	t.Run("it resumes after an error", func(t *testing.T) {
		o, _ := w.interrupt(t)
		whole, all := w.auditThrough(t, audit.Options{}, nil)
		if len(whole.Differences)+len(whole.Unchecked)+len(whole.Notes) > 0 || whole.Networks[0].Outflows != 2*sweptWallets+1 {
			t.Fatalf("a fresh audit gave %+v", whole)
		}
		var progress []string
		o.Progress = func(line string) { progress = append(progress, line) }
		report, read := w.auditThrough(t, o, nil)
		whole.Networks[0].Skipped, whole.Notes = sweptWallets, report.Notes
		if !bytes.Equal(must(json.Marshal(report)), must(json.Marshal(whole))) || read >= all || !noted(report, "earlier, unfinished audit") {
			t.Errorf("after %d of %d transactions: got %+v, want %+v", read, all, report, whole)
		}
		if !strings.Contains(strings.Join(progress, "\n"), "wallets on solana-devnet") {
			t.Errorf("its progress was %q", progress)
		}
		if _, err := os.Stat(o.Folder); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("a complete audit kept its progress: %v", err)
		}
	})
	t.Run("a finished part is read again after an edit", func(t *testing.T) {
		resumed, _ := w.interrupt(t)
		const edit = `SET LOCAL session_replication_role = replica; UPDATE settlements SET amount = amount`
		pgtest.Exec(t, w.DB, edit+` + 1`)
		defer pgtest.Exec(t, w.DB, edit+` - 1`)
		w.expectReported(t, audit.PaymentDiffers, pgtest.Value[string](t, w.DB, `SELECT transaction FROM settlements`), resumed)
	})
	t.Run("a refund to a closed wallet is on record, and was never made", func(t *testing.T) {
		resumed, period := w.interrupt(t)
		invented := strings.Repeat("2", 88)
		pgtest.Exec(t, w.DB, `
			INSERT INTO refunds (probe_id, network, transaction, log_index, amount, block_number) VALUES ($1, $2, $3, 1, 1, $4)`,
			w.probeID, w.node.Network, invented, w.node.Head().Slot)
		defer pgtest.Exec(t, w.DB, `SET LOCAL session_replication_role = replica; DELETE FROM refunds`)
		w.expectReported(t, audit.RefundDiffers, invented, resumed, period)
	})
	t.Run("the funding wallet pays a closed wallet, which passes it on and is closed again", func(t *testing.T) {
		resumed, period := w.interrupt(t)
		victim := w.idle[0]
		w.node.Mint(0, victim.address)
		paid := w.node.Steal(w.funder.key, victim.address, cent)
		passedOn := w.node.Steal(victim.key, w.thief.Address, cent)
		w.node.CloseAccount(victim.key)
		w.expectReported(t, audit.UnrecordedOutflow, paid, resumed, period)
		period.AllWallets = true
		w.expectReported(t, audit.UnrecordedOutflow, passedOn, period)
	})
	t.Run("a closed wallet is filled and robbed", func(t *testing.T) {
		resumed, period := w.interrupt(t)
		victim := w.idle[1]
		w.node.Mint(cent, victim.address)
		w.expectReported(t, audit.UnrecordedOutflow, w.node.Steal(victim.key, w.thief.Address, cent), resumed, period)
	})
	t.Run("a wallet is robbed of what the earlier run saw in it, and closed", func(t *testing.T) {
		victim := w.idle[2]
		w.node.Mint(cent, victim.address)
		resumed, _ := w.interrupt(t)
		theft := w.node.Steal(victim.key, w.thief.Address, cent)
		w.node.CloseAccount(victim.key)
		w.expectReported(t, audit.UnrecordedOutflow, theft, resumed)
	})
	t.Run("a wallet is robbed of a late refund, and closed", func(t *testing.T) {
		w.node.Mint(0, w.payer.address)
		w.node.Send(w.node.Account("solana-v2"), w.payer.address, cent)
		w.pass()
		if booked := must(w.pool.Refunds(t.Context(), w.probeID)); len(booked) != 1 {
			t.Fatalf("the refunds are %+v", booked)
		}
		resumed, period := w.interrupt(t)
		theft := w.node.Steal(w.payer.key, w.thief.Address, cent)
		w.node.CloseAccount(w.payer.key)
		w.expectReported(t, audit.UnrecordedOutflow, theft, resumed, period)
	})
	t.Run("the node does not list a theft that came after the earlier run", func(t *testing.T) {
		victim := w.idle[3]
		w.node.Mint(cent, victim.address)
		resumed, _ := w.interrupt(t)
		theft := w.node.Steal(victim.key, w.thief.Address, cent)
		w.pass()
		if report, _ := w.auditThrough(t, resumed, w.historyOf(victim, faulty.Always(faulty.Answer("[]")))); len(report.Unchecked) != 1 {
			t.Errorf("got %+v", report)
		}
		w.expectReported(t, audit.UnrecordedOutflow, theft, resumed)
	})
	t.Run("a thief takes over a token account before emptying it", func(t *testing.T) {
		victim := w.idle[4]
		w.node.Mint(cent, victim.address)
		resumed, period := w.interrupt(t)
		w.expectReported(t, audit.UnrecordedOutflow, w.node.TakeOver(victim.key, w.thief, cent), resumed, period, audit.Options{})
	})
}
