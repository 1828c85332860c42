package rails

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/reconcile"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/permit2"
	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestALostPermitIsFoundInATransactionThatIsOnRecord(t *testing.T) {
	t.Parallel()
	w := &world{T: t}
	w.start(rig.Options{Code: official.Permit2Code(t)}, 6, func(*config.Config) {})
	// The chain is read from the day on which the first endpoint was added.
	w.Add(w.Seller("honest"), catalog.Addition{})
	type member struct {
		Target   common.Address
		CallData []byte
	}
	var batch []member
	var permits []permit2.Signed
	lower := func(a common.Address) string { return strings.ToLower(a.Hex()) }
	terms := pay.Terms{Method: rails.Permit2, Payee: lower(evm.NamedAccount("payee").Address), Amount: money.Units(cent)}
	for _, name := range []string{"on record", "lost"} {
		wallet := evm.NamedAccount(name)
		pgtest.Exec(t, w.DB, `INSERT INTO wallets (address, contributor, derivation, serves_until, retired_at) VALUES ($1, $2, $3, $4, $4)`,
			lower(wallet.Address), name, 6+len(batch), w.Clock.Now())
		w.ok(w.Chain.Mint(big.NewInt(cent), wallet.Address))
		s := must(permit2.Sign(wallet.Key, evm.Rail, terms, new(big.Int), terms.Amount, w.Clock.Now()))
		permits, batch = append(permits, s), append(batch, member{official.ExactProxy, s.SettleData()})
	}
	multicall := common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")
	mined := must(w.Chain.Transact(evm.Settler, evm.Call{To: &multicall, Data: must(contracts.Batcher.ABI.Pack("tryAggregate", true, batch))}))
	pgtest.Exec(t, w.DB, `
		INSERT INTO lost_transfers (network, payer, nonce, kind, payee, sellers, amount, gas, transaction, block_number, mined_at, method)
		VALUES ($1, $2, $3, 'payment', $4, '{}', $5, 0, $6, $7, $8, 'permit2')`, evm.Rail.Network, lower(permits[0].From),
		permits[0].Nonce.Hex(), terms.Payee, cent, mined.TxHash.Hex(), mined.BlockNumber.Int64(), w.Clock.Now())

	// The second run must find nothing more.
	for _, want := range []int{1, 0} {
		o := reconcile.Options{Reason: "A disk failed.", Progress: func(string) {}}
		if _, err := reconcile.Run(t.Context(), w.Installation, o); !errors.As(err, new(reconcile.TooEarly)) {
			t.Fatalf("lost signatures were not waited out: %v", err)
		}
		w.ok(w.MoveTo(w.Clock.Now().Add(time.Hour)))
		lost := must(reconcile.Run(t.Context(), w.Installation, o)).Lost
		if len(lost) != want || want > 0 && lost[0].From != lower(permits[1].From) {
			t.Errorf("found %+v, want %d payments", lost, want)
		}
	}
	w.expectSound()
}
