package solanatest_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

type config struct {
	Commitment     string `json:"commitment,omitempty"`
	Preflight      string `json:"preflightCommitment,omitempty"`
	SkipPreflight  bool   `json:"skipPreflight,omitempty"`
	Encoding       string `json:"encoding,omitempty"`
	Before         string `json:"before,omitempty"`
	Until          string `json:"until,omitempty"`
	Limit          int    `json:"limit,omitempty"`
	MinContextSlot uint64 `json:"minContextSlot,omitempty"`
	MaxVersion     int    `json:"maxSupportedTransactionVersion,omitempty"`
}

type inContext[T any] struct{ Value T }

type amount struct{ Amount string }

type status struct{ Signature, ConfirmationStatus string }

type transaction struct {
	BlockTime   int64
	Transaction [2]string
	Meta        struct {
		Err               json.RawMessage
		Fee               int
		PostTokenBalances []struct{ UITokenAmount amount }
	}
}

type client struct {
	*rpc.Client
	t *testing.T
}

func call[T any](c client, method string, params ...any) (result T) {
	c.t.Helper()
	if err := c.CallContext(c.t.Context(), &result, method, params...); err != nil {
		c.t.Fatalf("%s: %v", method, err)
	}
	return result
}

func (c client) refuses(code int, method string, params ...any) {
	c.t.Helper()
	err := c.CallContext(c.t.Context(), nil, method, params...)
	if refusal, ok := errors.AsType[rpc.Error](err); !ok || refusal.ErrorCode() != code {
		c.t.Errorf("%s gave %v, want error %d", method, err, code)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTheNodeModelsFinalityExpiryAndHistory(t *testing.T) {
	t.Parallel()
	now := clock.NewManual(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	node := solanatest.Start(t, solanatest.Options{Mainnet: true, Clock: now, BlockEvery: time.Second})
	connection, err := rpc.DialHTTP(node.URL)
	equal(t, "dialling", err, nil)
	c := client{connection, t}
	confirmed, whole := config{Commitment: "confirmed"}, config{Encoding: "base64", MaxVersion: 1}
	alice, bob := node.Account("alice"), node.Account("bob")
	source := node.TokenAccount(alice.Address)
	balance := func(at config) string {
		return call[inContext[amount]](c, "getTokenAccountBalance", source, at).Value.Amount
	}
	history := func(o config) []status { return call[[]status](c, "getSignaturesForAddress", source, o) }
	node.Mint(100, alice.Address, bob.Address)
	c.refuses(-32602, "getTokenAccountBalance", source)
	node.Finalize()

	node.Hold(true)
	paid := node.Send(alice, bob.Address, 30)
	equal(t, "processed", balance(config{Commitment: "processed"}), "70")
	equal(t, "confirmed, while held", balance(confirmed), "100")
	equal(t, "status", call[inContext[[]status]](c, "getSignatureStatuses", []string{paid}).Value[0].ConfirmationStatus, "processed")
	node.Hold(false)
	equal(t, "confirmed", balance(confirmed), "70")
	node.Advance(31)
	equal(t, "finalized, 31 blocks on", balance(config{}), "100")
	failed := node.Send(alice, bob.Address, 71)
	equal(t, "finalized, 32 blocks on", balance(config{}), "70")
	node.Finalize()

	c.refuses(-32015, "getTransaction", paid, config{Encoding: "base64"})
	landed := call[transaction](c, "getTransaction", failed, whole)
	equal(t, "error", string(landed.Meta.Err), `{"InstructionError":[0,{"Custom":1}]}`)
	equal(t, "fee", landed.Meta.Fee, 10000)
	equal(t, "token balances", len(landed.Meta.PostTokenBalances), 2)
	equal(t, "time", landed.BlockTime, now.Now().Unix())
	again := call[transaction](c, "getTransaction", paid, whole).Transaction[0]
	c.refuses(-32002, "sendTransaction", again, config{Encoding: "base64", Preflight: "confirmed"})
	equal(t, "a repeat's id", call[string](c, "sendTransaction", again, config{Encoding: "base64", SkipPreflight: true}), paid)
	equal(t, "after the repeat", node.Balance(alice.Address), 70)
	equal(t, "newest", history(config{Limit: 1})[0].Signature, failed)
	equal(t, "before", history(config{Before: failed})[0].Signature, paid)
	equal(t, "until", len(history(config{Until: paid})), 1)

	head := node.Head()
	node.Lag(1)
	c.refuses(-32016, "getSignaturesForAddress", source, config{MinContextSlot: head.Slot})
	node.Lag(0)
	node.Prune(head.Slot)
	equal(t, "pruned history", len(history(config{})), 1)
	equal(t, "a pruned transaction", call[*transaction](c, "getTransaction", paid, whole), nil)
	equal(t, "first block", call[uint64](c, "getFirstAvailableBlock"), head.Slot)
	c.refuses(-32001, "getBlockTime", head.Slot-1)

	blockhash := call[inContext[struct{ Blockhash string }]](c, "getLatestBlockhash", confirmed).Value.Blockhash
	now.Advance(150 * time.Second)
	equal(t, "valid after 150 blocks", call[inContext[bool]](c, "isBlockhashValid", blockhash, confirmed).Value, true)
	now.Advance(time.Second)
	equal(t, "valid after 151 blocks", call[inContext[bool]](c, "isBlockhashValid", blockhash, confirmed).Value, false)

	var genesis string
	var accounts inContext[[]*struct{ Space, RentEpoch uint64 }]
	batch := []rpc.BatchElem{
		{Method: "getGenesisHash", Result: &genesis},
		{Method: "getMultipleAccounts", Args: []any{[]string{source, alice.Address}}, Result: &accounts},
	}
	equal(t, "the batch", errors.Join(c.BatchCall(batch), batch[0].Error, batch[1].Error), nil)
	equal(t, "network", "solana:"+genesis[:32], "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp")
	equal(t, "a token account's size", accounts.Value[0].Space, 165)
	equal(t, "an account with no SOL", accounts.Value[1], nil)
}
