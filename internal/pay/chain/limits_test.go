package chain_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

// Sixty payments are signed at once, and then settled: a third by the transaction that
// their seller names, a third by a false one, and a sixth by none. The rest are never cashed.
func TestPayingAndSettlingThroughEachProvider(t *testing.T) {
	providers := maps.Clone(faulty.Providers)
	providers["no logs or old state"] = func(p *faulty.RPC, _ clock.Clock) { p.Set(faulty.NoLogSearch, faulty.Pruned(3)) }
	providers["only receipts"] = func(p *faulty.RPC, clk clock.Clock) {
		p.Set(faulty.NoLogSearch, faulty.All(faulty.FiveASecond(clk), faulty.NoMulticall, faulty.NoBlockReceipts))
	}
	for name, provider := range providers {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, 1)
			provider(s.providers[0], now)
			var all []*payment
			_, err := s.Balances(t.Context(), addresses(payers)...)
			check(t, err)
			for _, payer := range payers {
				_, err := s.Standing(t.Context(), payer.Address, false)
				check(t, err)
				all = append(all, s.sign(payer, price))
			}
			for _, p := range all[:50] {
				s.cash(p)
			}
			s.pass(10 * time.Minute)
			for range 110 {
				check(t, world.Seal())
			}
			s.pass(time.Minute)
			for _, p := range all {
				s.Expect(p.Authorization)
			}
			for i, p := range all {
				switch {
				case i < 20:
					s.expect(p, p.tx, pay.Settled)
				case i < 40:
					s.expect(p, all[0].tx, pay.Settled)
				case i < 50:
					s.expect(p, "", pay.Settled)
				default:
					s.expect(p, all[0].tx, pay.NotCharged)
				}
			}
			var waited time.Duration
			for _, d := range s.clock.asked {
				waited += d
			}
			t.Logf("%d calls, %d of them refused, and %s of waiting", len(s.providers[0].Calls()), s.Health()[0].RateLimited, waited)
			// The whole market makes 60 payments in this time.
			if waited > 375*time.Second {
				t.Errorf("the provider's limits held 60 payments up for %s", waited)
			}
		})
	}
}

// Callers that wait side by side need the machine's clock.
func TestABurstQueuesAtARateLimit(t *testing.T) {
	p := faulty.NewRPC(t, world.URL())
	p.Set(nil, faulty.FiveASecond(clock.System{}))
	r, err := chain.Open(evm.Rail, []string{p.URL}, clock.System{})
	check(t, err)
	defer r.Close()
	var burst errgroup.Group
	for _, payer := range payers[:20] {
		burst.Go(func() error {
			_, err := r.Balances(t.Context(), payer.Address)
			return err
		})
	}
	check(t, burst.Wait())
	if r.Health()[0].RateLimited == 0 {
		t.Error("the burst met no limit")
	}
}

func TestARefusedLogSearchPausesNothingElse(t *testing.T) {
	s := newSetup(t, 1)
	s.providers[0].Set(faulty.NoLogSearch, nil)
	all := []*payment{s.sign(payers[0], 1), s.sign(payers[1], 2), s.sign(payers[2], 3)}
	s.cash(all...)
	s.pass(time.Minute)
	for _, p := range all {
		s.expect(p, "", pay.Settled)
	}
	searches := slices.DeleteFunc(s.providers[0].Calls(), func(method string) bool { return method != "eth_getLogs" })
	if len(s.clock.asked) > 0 || len(searches) != 1 || s.Health()[0].State != "ok" {
		t.Errorf("waited %v, searched %d times, and health is %+v", s.clock.asked, len(searches), s.Health())
	}
}

// The node runs the call with the real Multicall3 in place of the sandbox's stand-in.
func TestBalancesThroughTheRealMulticall3(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/x402/chain/accounts.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/x402/chain is absent")
	}
	check(t, err)
	type account struct {
		Code hexutil.Bytes `json:"code"`
	}
	var accounts map[common.Address]account
	check(t, json.Unmarshal(data, &accounts))
	maps.DeleteFunc(accounts, func(a common.Address, _ account) bool { return !strings.HasPrefix(a.Hex(), "0xcA11") })
	override, err := json.Marshal(accounts)
	check(t, err)
	s := newSetup(t, 1)
	s.providers[0].Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
		c.Params = append(c.Params, override)
		return node(c)
	})
	wallets := slices.Repeat(append(addresses(payers[:4]), evm.NamedAccount("empty").Address), 100)
	before := len(s.providers[0].Calls())
	got, err := s.Balances(t.Context(), wallets...)
	check(t, err)
	for i, wallet := range wallets {
		if held, err := world.Balance(wallet); err != nil || got[i].Big().Cmp(held) != 0 {
			t.Fatalf("wallet %d: got %s, want %s (%v)", i, got[i], held, err)
		}
	}
	if calls := len(s.providers[0].Calls()) - before; calls != 2 || len(accounts) != 1 {
		t.Errorf("%d calls for 500 wallets, with %d contracts replaced", calls, len(accounts))
	}
}

func TestOneRefusalDoesNotSlowAProviderForGood(t *testing.T) {
	s := newSetup(t, 1)
	s.providers[0].Set(faulty.Status(429, ""), nil)
	_, refusal := s.Head(t.Context())
	s.providers[0].Set(nil, nil)
	before := now.Now()
	for range 400 {
		_, err := s.Head(t.Context())
		check(t, err)
	}
	if waited := now.Now().Sub(before); refusal == nil || waited < time.Minute || waited > 70*time.Second {
		t.Errorf("after %v, calls were held up for %s", refusal, waited)
	}
}
