package evmrail

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// tipReads is how often a block is asked for by its tag, so that a node which lags behind the same URL as sound ones is not believed.
	tipReads = 10
	// A log search of this many calls, or over this many blocks, costs about as much as a bisection.
	cheapLogs    = 18
	recentBlocks = 10_000
)

func transferOf(f chain.Outflow) pay.Transfer {
	return pay.Transfer{
		From: spell(f.From), To: spell(f.To), Amount: f.Amount, ID: spellHash(f.Nonce),
		Transaction: f.Transaction.Hex(), Block: f.BlockNumber, Index: f.LogIndex,
	}
}

func transfersOf(flows []chain.Outflow) []pay.Transfer {
	all := make([]pay.Transfer, len(flows))
	for i, f := range flows {
		all[i] = transferOf(f)
	}
	return all
}

func (e *evm) Spent(ctx context.Context, payments ...pay.Payment) ([]pay.State, error) {
	head, err := e.reader.Highest(ctx, "latest", 0, tipReads)
	if err != nil {
		return nil, err
	}
	signed := make([]chain.Authorization, len(payments))
	for i, p := range payments {
		signed[i] = authorizationOf(p)
	}
	used, err := e.reader.Used(ctx, head, signed...)
	states := slices.Repeat([]pay.State{pay.NotCharged}, len(used))
	for i := range used {
		if used[i] {
			states[i] = pay.Settled
		}
	}
	return states, err
}

// Transfers makes up an ID for a transfer through a proxy that is none of the payments', since the chain logs none.
func (e *evm) Transfers(ctx context.Context, transaction string, payments ...pay.Payment) ([]pay.Transfer, bool, error) {
	flows, found, err := e.reader.Transfers(ctx, common.HexToHash(transaction))
	if err != nil {
		return nil, false, err
	}
	for _, p := range payments {
		if a := authorizationOf(p); a.Permit2 {
			if err := e.reader.NamePermit(ctx, a, flows); err != nil {
				return nil, false, err
			}
		}
	}
	all := transfersOf(flows)
	for i, f := range flows {
		if f.Proxied && all[i].ID == "" {
			all[i].Method, all[i].ID = rails.Permit2, crypto.Keccak256Hash(chain.Pack(f.Transaction[:], chain.NumberWord(f.LogIndex))).Hex()
		}
	}
	return all, found, nil
}

// Identify reads the whole receipt, which shows what a search of the logs for one wallet does not.
func (e *evm) Identify(ctx context.Context, t pay.Transfer) (pay.Transfer, error) {
	whole, _, err := e.Transfers(ctx, t.Transaction)
	if i := slices.IndexFunc(whole, func(w pay.Transfer) bool { return w.Index == t.Index }); i >= 0 {
		t = whole[i]
	}
	return t, err
}

func (e *evm) Mined(ctx context.Context, t pay.Transfer) (time.Time, money.Amount, error) {
	b, err := e.reader.Block(ctx, t.Block)
	if err != nil {
		return time.Time{}, money.Amount{}, err
	}
	receipt, _, err := e.reader.GasReceipt(ctx, common.HexToHash(t.Transaction))
	return b.At(), receipt.Wei(), err
}

func (e *evm) Survey(ctx context.Context, wallets []string, least uint64, headReads int) (pay.Survey, error) {
	final, err := e.reader.Current(ctx)
	if err != nil {
		return pay.Survey{}, err
	}
	head, err := e.reader.Highest(ctx, "latest", max(least, uint64(final.Number)), headReads)
	if err != nil {
		return pay.Survey{}, err
	}
	held, err := e.reader.BalancesAt(ctx, parseAll(wallets), head)
	survey := pay.Survey{Final: uint64(final.Number), Head: uint64(head.Number)}
	survey.Trace = func(ctx context.Context, q pay.Search) (pay.History, error) {
		h := pay.History{Closing: held[slices.Index(wallets, q.Wallet)], Done: uint64(final.Number)}
		holdings := map[common.Address]chain.Holding{common.HexToAddress(q.Wallet): {Opening: q.Opening, Closing: h.Closing}}
		trace := e.reader.Trace(holdings, q.After+1, head)
		trace.Budget = q.Requests
		err := follow(ctx, trace, q, uint64(head.Number))
		if errors.Is(err, chain.ErrNoHistory) {
			// A walk that always began again at the final block might never reach the head.
			h.Done, err = uint64(head.Number), trace.Walk(ctx)
		}
		h.Transfers, h.Through = transfersOf(trace.Flows()), trace.Through
		return h, err
	}
	return survey, err
}

// follow completes a trace from what the books know, and asks the chain only about what that leaves.
func follow(ctx context.Context, trace *chain.Trace, q pay.Search, head uint64) error {
	var undecided []chain.Authorization
	for _, b := range q.Known {
		if b.Open {
			undecided = append(undecided, authorizationOf(b.Payment))
			continue
		}
		trace.Add(chain.Outflow{
			From: common.HexToAddress(b.Payer), To: common.HexToAddress(b.Payee), Amount: b.Amount, Nonce: common.HexToHash(b.ID),
			Transaction: common.HexToHash(b.Transaction), BlockNumber: b.Block, LogIndex: b.Index,
		})
	}
	if *q.Requests <= 0 && (len(undecided) > 0 || len(trace.Surplus()) > 0) {
		return pay.ErrUnfinished
	}
	if len(undecided) > 0 {
		*q.Requests -= 2
	}
	// A payment that is not booked yet could hide a refund of the same sum.
	if err := trace.FindUses(ctx, undecided); err != nil {
		return err
	}
	if len(trace.Surplus()) == 0 {
		trace.Through = head
		return nil
	}
	if head-trace.Through <= recentBlocks {
		// Whatever stops this search, the balances still decide.
		_ = trace.SearchLogs(ctx, cheapLogs)
	}
	_, err := trace.Explain(ctx, 1)
	return err
}
