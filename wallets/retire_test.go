package wallets_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
	"github.com/teppi/teppi/wallets/internal/keyring"
)

func retiring(o *wallets.Options) { o.Wallets.Policy = config.RetireBeforePublish }

// judged appends a free and a paid entry for a probe.
func (w *world) judged(probe, capability string) {
	for _, tier := range []string{`"LIVENESS_VERIFIED"`, `"DELIVERY_VERIFIED"`} {
		var e judge.Entry
		w.ok(json.Unmarshal(fmt.Appendf(nil, `{"id": %q, "capability_id": %q, "tier": %s}`, probe+tier, capability, tier), &e))
		e.Observed = judge.Observation{ProbeID: probe, Handshake: []judge.Exchange{{RequestHash: "sha256:0"}}}
		var batch pgx.Batch
		w.ok(record.Queue(&batch, e))
		w.ok(w.DB.SendBatch(w.Context(), &batch).Close())
	}
}

func (w *world) held() int64 {
	return w.count(`SELECT count(*) FROM unpublished JOIN wallets ON address = held_by WHERE retired_at IS NULL`)
}

func TestAWalletServesADayAndIsRetiredSweptAndReplaced(t *testing.T) {
	w := newWorld(t, 6, retiring, funding(10*dollar))
	funder := w.fillFunder(0, dollar)
	w.fund(10 * cent)
	w.pass(time.Minute)
	w.tend()

	w.refuses(w.want("a", cent), "")
	first := w.open(w.want("a", cent))
	w.cash(first)
	w.pass(day - time.Minute)
	must(w.pool.Resolve(t.Context(), first.probe, ""))
	w.judged(first.probe, "a")
	w.judged(w.order(w.want("a", cent)).ProbeID, "a")
	w.expect("held entries, of two with a wallet and two without", w.held(), 2)

	last := w.open(w.want("b", cent))
	if last.From != first.From {
		t.Fatal("a second wallet began its day while the first could pay")
	}
	w.pass(2 * time.Minute)
	w.tend()
	w.expect("held while a receipt is open", w.held(), 2)
	w.expect("wallets, with the replacement", w.count(`SELECT count(*) FROM wallets`), 7)
	_, err := w.DB.Exec(t.Context(), `UPDATE wallets SET retired_at = now()`)
	if err == nil || !strings.Contains(err.Error(), "open receipt") {
		t.Errorf("retiring by hand: %v", err)
	}
	w.pass(2 * time.Hour)
	next := w.open(w.want("c", cent))
	if next.From == first.From {
		t.Error("a wallet paid after its day")
	}

	must(w.pool.Resolve(t.Context(), last.probe, ""))
	w.tend()
	w.expect("held once it is retired", w.held(), 0)
	_, err = w.DB.Exec(t.Context(), `UPDATE wallets SET retired_at = NULL`)
	if err == nil || !strings.Contains(err.Error(), "cannot return") {
		t.Errorf("bringing it back: %v", err)
	}
	w.pass(day)
	must(w.pool.Resolve(t.Context(), next.probe, ""))
	w.tendFor(2, day)
	w.booksEqualChain()
	w.expect("left in the retired wallet", w.balance(first.From), 0)
	w.expect("swept back", w.count(`SELECT amount FROM transfers WHERE kind = 'sweep' AND payee = lower($1)`, funder.Hex()), 9*cent)
	w.expect("the replacement's top-ups", w.count(`SELECT count(*) FROM transfers JOIN wallets ON address = payee WHERE derivation = 6`), 1)
}

func TestChangingPolicyDropsTheWalletsThatArePublic(t *testing.T) {
	w := newWorld(t, 5)
	w.mint(dollar)
	public := w.open(w.want("a", cent))
	w.pass(2 * time.Hour)
	must(w.pool.Resolve(t.Context(), public.probe, ""))
	w.judged(public.probe, "a")
	w.expect("held under plain rotation", w.held(), 0)
	w.refuses(w.want("b", cent), "")

	retiring(&w.Options)
	w.restart()
	w.refuses(w.want("b", cent), "no_wallet")
	w.tend()
	if now := w.inService(); len(now) != 5 || slices.Contains(now, public.From) {
		t.Errorf("in service: %v", now)
	}
}

func TestRetiringByHandWaitsForTheChain(t *testing.T) {
	w := newWorld(t, 5)
	funder := w.fillFunder(0, 0)
	w.mint(2 * cent)
	paid := w.open(w.want("a", cent))
	if _, err := w.pool.Retire(t.Context(), paid.From, funder); !errors.Is(err, wallets.ErrUnknownWallet) {
		t.Errorf("got %v", err)
	}
	if waiting := must(w.pool.Retire(t.Context(), paid.From)); len(waiting) != 1 {
		t.Errorf("waiting: %v", waiting)
	}
	// A sweep now would bounce the seller's payment.
	w.hasObstacle(must(w.pool.Sweep(t.Context(), wallets.SweepOptions{})), "has not decided")
	w.ok(w.chain.Seal())
	w.cash(paid)
	w.pass(time.Hour)
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{}))
	w.pass(time.Minute)
	w.tend()
	w.expect("swept, with funding off", w.balance(funder), cent)
	w.booksEqualChain()
}

func TestDustIsLeftUntilTheOperatorSweeps(t *testing.T) {
	w := newWorld(t, 5, funding(dollar))
	funder := w.fillFunder(0, 0)
	must(w.pool.Retire(t.Context(), w.mint(1)[0]))
	w.tendFor(2, day)
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 0)
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{}))
	w.pass(time.Minute)
	w.expect("swept", w.balance(funder), 1)
}

func TestTheSeedAloneRecoversEverything(t *testing.T) {
	imported := evm.NamedAccount("imported")
	w := newWorld(t, 5, funding(10*dollar), func(o *wallets.Options) { o.FundingKeys = [][]byte{crypto.FromECDSA(imported.Key)} })
	w.fillFunder(0, 3*dollar)
	w.fillFunder(1, 3*dollar)
	// Three generations leave a run of empty wallets longer than the pool.
	for range 2 {
		w.fund(10 * cent)
		w.pass(time.Minute)
		must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true}))
		w.pass(time.Minute)
	}
	w.fund(10 * cent)
	w.pass(time.Minute)
	far := must(must(keyring.New(w.Seed)).Addresses(450, 1))[0]
	w.ok(w.chain.Mint(big.NewInt(7), far))
	inImported := w.balance(imported.Address)

	w.DB, w.FundingKeys, w.Funding.PerDay = pgtest.New(t), nil, dollars(0)
	w.restart()
	owner := common.Address{0xaa}
	for _, lost := range []common.Address{{}, evm.Rail.Token, w.inService()[0]} {
		w.hasObstacle(must(w.pool.Sweep(t.Context(), wallets.SweepOptions{Recover: true, To: &lost})), "name a wallet of yours")
	}
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{Recover: true, To: &owner}))
	w.pass(time.Minute)
	w.expect("recovered, with what the imported wallet had handed out", w.balance(owner), 6*dollar-inImported)
	w.expect("still in the imported wallet", w.balance(imported.Address), inImported)

	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{Recover: true, Scan: 451, To: &owner}))
	w.pass(time.Minute)
	w.expect("left in a wallet that was funded by hand, far out", w.balance(far), 0)
}

func TestRecoveryNeverReturnsToAWalletThatWasUsed(t *testing.T) {
	w := newWorld(t, 5, funding(10*dollar))
	funder := w.fillFunder(0, 3*dollar)
	var used []common.Address
	use := func() {
		w.fund(10 * cent)
		w.pass(time.Minute)
		for _, address := range w.inService() {
			if slices.Contains(used, address) {
				t.Errorf("%s serves again", address)
			}
			used = append(used, address)
		}
	}
	// The second generation is empty, and unknown to the next database.
	for range 2 {
		use()
		must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true}))
		w.pass(time.Minute)
	}
	for range 2 {
		w.DB = pgtest.New(t)
		w.restart()
		must(w.pool.Sweep(t.Context(), wallets.SweepOptions{Recover: true}))
		w.pass(time.Minute)
		w.expect("recovered", w.balance(funder), 3*dollar)
		use()
	}
}

func TestRecoveryLooksAsFarAsTheFundingWalletHasWorked(t *testing.T) {
	w := newWorld(t, 5)
	keys := must(keyring.New(w.Seed))
	funder := evm.Account{Key: keys.Funding, Address: w.fillFunder(0, 0)}
	signer, client := types.LatestSignerForChainID(big.NewInt(evm.Rail.ChainID)), w.chain.Client()
	for nonce := range uint64(210) {
		w.ok(client.SendTransaction(t.Context(), types.MustSignNewTx(funder.Key, signer, &types.DynamicFeeTx{
			Nonce: nonce, To: &funder.Address, Gas: 21000, GasFeeCap: big.NewInt(2e9), GasTipCap: big.NewInt(1),
		})))
		if nonce%50 == 0 {
			w.ok(w.chain.Seal())
		}
	}
	w.ok(w.chain.Seal())
	w.ok(w.chain.Mint(big.NewInt(cent), must(keys.Addresses(209, 1))...))
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{Recover: true}))
	w.pass(time.Minute)
	w.expect("recovered", w.balance(funder.Address), cent)
}
