package chain_test

import (
	"context"
	"fmt"
	"log"
	"math/big"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

const price = 1000

// The tests take turns on one chain.
var (
	now    = clock.NewManual(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	world  *evm.Chain
	payers []evm.Account
	payee  = evm.NamedAccount("payee").Address
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "teppi-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if world, err = evm.Start(evm.Options{Dir: dir, Clock: now}); err != nil {
		log.Fatal(err)
	}
	defer world.Close()
	for i := range 60 {
		payers = append(payers, evm.NamedAccount(fmt.Sprint("payer ", i)))
	}
	if err := world.Mint(big.NewInt(1e9), addresses(payers)...); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func addresses(accounts []evm.Account) (all []common.Address) {
	for _, a := range accounts {
		all = append(all, a.Address)
	}
	return all
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waits is the tests' clock, which notes how long it is asked to wait.
type waits struct {
	clock.Clock
	mu    sync.Mutex
	asked []time.Duration
}

func (w *waits) Wait(_ context.Context, d time.Duration) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = append(w.asked, d)
	now.Advance(d)
	return nil
}

type setup struct {
	*chain.Reader
	t         *testing.T
	providers []*faulty.RPC
	clock     *waits
}

const key = "k3y-0f-the-operat0r"

// newSetup opens a reader on this many sound providers.
func newSetup(t *testing.T, providers int) *setup {
	s := &setup{t: t, clock: &waits{Clock: now}}
	var urls []string
	for range providers {
		p := faulty.NewRPC(t, world.URL())
		s.providers, urls = append(s.providers, p), append(urls, p.URL+"/v2/"+key+"?token="+key+"-2")
	}
	var err error
	s.Reader, err = chain.Open(evm.Rail, urls, s.clock)
	check(t, err)
	t.Cleanup(s.Close)
	s.pass(time.Minute)
	check(t, s.Verify(t.Context()))
	return s
}

// pass lets time go by, and leaves a final block.
func (s *setup) pass(d time.Duration) {
	now.Set(world.NextTime().Add(d))
	check(s.t, world.Seal())
	check(s.t, world.Finalize())
}

func (s *setup) head() uint64 {
	n, err := world.Client().BlockNumber(s.t.Context())
	check(s.t, err)
	return n
}

type payment struct {
	chain.Authorization
	signed evm.Authorization
	tx     string
}

// sign makes an authorization that lasts five minutes. Call it on a final head.
func (s *setup) sign(payer evm.Account, amount int64) *payment {
	until := now.Now().Add(5 * time.Minute)
	signed, err := payer.Authorize(payee, big.NewInt(amount), until)
	check(s.t, err)
	return &payment{
		Authorization: chain.Authorization{
			Payer: payer.Address, Nonce: signed.Nonce, SignedAt: now.Now(), ValidBefore: until, StartBlock: s.head(),
		},
		signed: signed,
	}
}

// cash settles the payments in one transaction.
func (s *setup) cash(payments ...*payment) {
	var all []evm.Authorization
	for _, p := range payments {
		all = append(all, p.signed)
	}
	tx, err := world.Settle(all...)
	check(s.t, err)
	for _, p := range payments {
		p.tx = tx.Hex()
	}
}

func (s *setup) paid() *payment {
	p := s.sign(payers[0], price)
	s.cash(p)
	return p
}

// expect asks about a payment, and holds a settled one against the chain itself.
func (s *setup) expect(p *payment, hint string, want pay.State) {
	s.t.Helper()
	got, err := s.Find(s.t.Context(), p.Authorization, hint)
	if err != nil || got.State != want {
		s.t.Errorf("got state %d and error %v, want state %d", got.State, err, want)
		return
	}
	if want != pay.Settled {
		return
	}
	receipt, err := world.Client().TransactionReceipt(s.t.Context(), common.HexToHash(p.tx))
	if err != nil || got.Transaction != receipt.TxHash || got.BlockHash != receipt.BlockHash ||
		got.BlockNumber != receipt.BlockNumber.Uint64() || got.To != payee || got.Amount.Big().Cmp(p.signed.Value) != 0 {
		s.t.Errorf("got %+v for %s units in %s (%v)", got, p.signed.Value, p.tx, err)
	}
}

func (s *setup) expectUnknown(p *payment, hint string) error {
	s.t.Helper()
	got, err := s.Find(s.t.Context(), p.Authorization, hint)
	if err == nil || got.State != pay.Pending {
		s.t.Fatalf("got state %d and error %v, want no decision and an error", got.State, err)
	}
	return err
}
