package wallets_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	cent   = 10_000
	dollar = 100 * cent
	day    = 24 * time.Hour
)

var network = evm.Rail.Network

func dollars(units int64) config.Dollars { return config.Dollars{Amount: money.Units(units)} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a pool on its own database and chain, behind a provider that can fail.
type world struct {
	*testing.T
	wallets.Options
	pool   *wallets.Pool
	clock  *clock.Manual
	chain  *evm.Chain
	rpc    *faulty.RPC
	probes atomic.Int64
	waited time.Time
}

func newWorld(t *testing.T, size int, change ...func(*wallets.Options)) *world {
	t.Parallel()
	w := &world{T: t, clock: clock.NewManual(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))}
	w.chain = must(evm.Start(evm.Options{Dir: t.TempDir(), Clock: w.clock}))
	t.Cleanup(func() { w.ok(w.chain.Close()) })
	w.rpc = faulty.NewRPC(t, w.chain.URL())
	w.Options = wallets.Options{
		DB: pgtest.New(t), Seed: bytes.Repeat([]byte{7}, 32), Clock: w.clock, Log: slog.New(slog.DiscardHandler),
		Budget:  config.Budget{PerDay: dollars(100 * dollar), PerSellerPerDay: dollars(100 * dollar), PerCall: dollars(5 * cent)},
		Wallets: config.Wallets{Size: size}, Funding: config.Default().Funding,
	}
	for _, c := range change {
		c(&w.Options)
	}
	w.restart()
	return w
}

// process is another daemon on the same database.
func (w *world) process() *wallets.Pool {
	o := w.Options
	o.Chains = pay.Readers{network: must(connect.Open(evm.Rail, []string{w.rpc.URL}, w.clock))}
	w.Cleanup(o.Chains.Close)
	return must(wallets.New(w.Context(), o))
}

func (w *world) restart() { w.pool = w.process() }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) count(sql string, args ...any) int64 {
	w.Helper()
	return pgtest.Value[int64](w.T, w.DB, sql, args...)
}

func (w *world) expect(what string, got, want int64) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (w *world) inService() (addresses []common.Address) {
	for _, s := range must(w.pool.Status(w.Context())) {
		if !s.Retired {
			addresses = append(addresses, s.Address)
		}
	}
	return addresses
}

// mint funds every wallet directly.
func (w *world) mint(each int64) []common.Address {
	w.ok(w.chain.Mint(big.NewInt(each), w.inService()...))
	return w.inService()
}

func (w *world) balance(address common.Address) int64 { return must(w.chain.Balance(address)).Int64() }

// pass seals what was sent, moves the clock, and leaves a final block.
func (w *world) pass(d time.Duration) {
	w.ok(w.chain.Seal())
	w.clock.Advance(d)
	w.ok(w.chain.Seal())
	w.ok(w.chain.Finalize())
}

// wait moves the clock, with only as many blocks as keep the chain from looking frozen.
func (w *world) wait(d time.Duration) {
	if w.clock.Advance(d); w.clock.Now().Sub(w.waited) > pay.LongestLag/2 {
		w.waited = w.clock.Now()
		w.ok(errors.Join(w.chain.Seal(), w.chain.Finalize()))
	}
}

func (w *world) tend() { w.Helper(); w.ok(w.pool.Tend(w.Context())) }

// want is for a capability, drawn once a day, that has a seller and a payee of its own.
func (w *world) want(name string, quote int64) wallets.Want { return w.wantOf(name, name, quote, 1) }

func (w *world) wantOf(seller, name string, quote int64, drawsPerDay float64) wallets.Want {
	pgtest.Exec(w.T, w.DB, `
		WITH seller AS (INSERT INTO sellers (seller) VALUES ($2) ON CONFLICT DO NOTHING)
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
		VALUES ($1, 'GET', $1, $2, '/', false, $2, $1, now(), now()) ON CONFLICT DO NOTHING`, name, seller)
	return wallets.Want{
		CapabilityID: name, DrawsPerDay: drawsPerDay, Seller: seller, Network: network,
		PayTo: common.BytesToAddress(crypto.Keccak256([]byte(seller))), Quote: money.Units(quote),
	}
}

type payment struct {
	eip3009.Signed
	probe string
}

func (w *world) order(want wallets.Want) wallets.Order {
	id := fmt.Sprint("probe", w.probes.Add(1))
	must(w.DB.Exec(w.Context(), `INSERT INTO probes (id, capability_id, drawn_at, state, outcome) VALUES ($1, $2, $3, 'answered', 'paid')`,
		id, want.CapabilityID, w.clock.Now()))
	return wallets.Order{Want: want, ProbeID: id, Listed: want.Quote, Validity: 10 * time.Minute, Version: 2}
}

func (w *world) openIn(pool *wallets.Pool, want wallets.Want) (payment, error) {
	order := w.order(want)
	signed, err := pool.Open(w.Context(), order, func(pgx.Tx, string) error { return nil })
	var carried struct {
		Signature     hexutil.Bytes
		Authorization struct {
			From, To    common.Address
			Value       money.Amount
			ValidAfter  int64 `json:",string"`
			ValidBefore int64 `json:",string"`
			Nonce       common.Hash
		}
	}
	if signed.Payload != nil {
		err = errors.Join(err, json.Unmarshal(signed.Payload, &carried))
	}
	a := carried.Authorization
	return payment{eip3009.Signed{
		From: a.From, To: a.To, Amount: a.Value, ValidAfter: a.ValidAfter, ValidBefore: a.ValidBefore, Nonce: a.Nonce,
		Signature: carried.Signature,
	}, order.ProbeID}, err
}

func (w *world) open(want wallets.Want) payment {
	w.Helper()
	p, err := w.openIn(w.pool, want)
	w.ok(err)
	return p
}

func (p payment) authorization() evm.Authorization {
	return evm.Authorization{
		From: p.From, To: p.To, Value: p.Amount.Big(), Nonce: p.Nonce, Signature: p.Signature,
		ValidAfter: big.NewInt(p.ValidAfter), ValidBefore: big.NewInt(p.ValidBefore),
	}
}

// cash does what a seller does with a payment.
func (w *world) cash(p payment) common.Hash { return must(w.chain.Settle(p.authorization())) }

// refuses checks both the decision and the payment itself. "" is no refusal, and opens nothing.
func (w *world) refuses(want wallets.Want, why wallets.Refusal) {
	w.Helper()
	errs := []error{w.pool.CanPay(w.Context(), want)}
	if why != "" {
		signed, err := w.openIn(w.pool, want)
		if errs = append(errs, err); signed.Signature != nil {
			w.Error("a refused payment was signed")
		}
	}
	for _, err := range errs {
		if got, _ := errors.AsType[wallets.Refusal](err); got != why || why == "" && err != nil {
			w.Fatalf("got %v, want %s", err, cmp.Or(why, "no refusal"))
		}
	}
}
